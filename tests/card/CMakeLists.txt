ingot_test(card_simulators simulators.c)
