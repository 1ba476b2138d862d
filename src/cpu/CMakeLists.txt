target_sources(ingot_objects PRIVATE activations.c machine.c ref.c ref_ops.c region.c)
