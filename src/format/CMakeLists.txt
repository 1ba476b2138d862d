target_sources(ingot_objects PRIVATE tensor.c)
