target_sources(ingot_objects PRIVATE utf8_stream.c)
