target_sources(ingot_objects PRIVATE arena.c error.c file.c)
