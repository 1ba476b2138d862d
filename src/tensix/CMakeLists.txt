target_sources(ingot_objects PRIVATE backend.c)
