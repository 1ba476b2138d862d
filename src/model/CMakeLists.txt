target_sources(ingot_objects PRIVATE architectures.c builder.c config.c llama.c model.c plan.c rope.c source.c)
