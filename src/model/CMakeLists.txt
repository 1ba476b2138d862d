target_sources(ingot_objects PRIVATE plan.c)
