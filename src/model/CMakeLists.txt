target_sources(ingot_objects PRIVATE architectures.c blocks.c builder.c config.c llama.c model.c plan.c quantise.c
                                     qwen3.c qwen3_5.c roles.c rope.c source.c)
