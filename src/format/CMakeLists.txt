target_sources(ingot_objects PRIVATE foreign.c gguf.c safetensors.c settings.c tensor.c tensor_table.c)
