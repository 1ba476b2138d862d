target_sources(ingot_objects PRIVATE error.c)
