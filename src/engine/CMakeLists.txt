target_sources(ingot_objects PRIVATE answer.c block_pool.c device.c draft_cost.c draw.c history.c lookup.c model.c profile.c
                                     batch.c filters.c grammar.c reuse.c sampler.c sampling_defaults.c
                                     sequence.c session.c shares.c step.c template.c text.c version.c)
