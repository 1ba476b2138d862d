target_sources(ingot_objects PRIVATE block_pool.c device.c draw.c model.c profile.c sampler.c sequence.c session.c
                                     shares.c step.c text.c version.c)
target_compile_definitions(ingot_objects PRIVATE INGOT_VERSION="${PROJECT_VERSION}")
