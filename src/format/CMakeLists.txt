target_sources(ingot_objects PRIVATE foreign.c gguf.c grids.c quantisers.c safetensors.c settings.c tensor.c
                                     tensor_table.c)

set_source_files_properties(quantisers.c tensor.c ../cpu/panels.c TARGET_DIRECTORY ingot_objects
                            PROPERTIES COMPILE_OPTIONS "${INGOT_VECTORISE}")
