ingot_test(sampler sampler.c)
ingot_test(capacity capacity.c)
ingot_test(session session.c)
