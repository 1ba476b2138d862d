ingot_test(quantise quantise.c)
target_link_libraries(test_quantise PRIVATE op_harness)
