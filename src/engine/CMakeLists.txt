target_sources(ingot_objects PRIVATE answer.c batch.c block_pool.c capacity.c device.c draft_cost.c draw.c filters.c
                                     grammar.c history.c lookup.c model.c profile.c reuse.c sampler.c
                                     sampling_defaults.c sequence.c session.c shares.c steering.c step.c template.c
                                     text.c version.c)
# GCC turns its choices into vector selects only if it may compute both sides.
set_source_files_properties(steering.c TARGET_DIRECTORY ingot_objects
                            PROPERTIES COMPILE_OPTIONS "${INGOT_VECTORISE};-fno-trapping-math")
