set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/kernels)
list(APPEND TENSIX_HEADERS ${kernels}/task.h ${kernels}/harness.h ${kernels}/niu.h)
tensix_program(benchmark
    MAINS ${kernels}/transfers.c ${kernels}/products.c ${kernels}/products.c
    SOURCES ${TENSIX_DIR}/kernels/start.c)

ingot_test(sim_timing measurements.c experiments.c rig.c ${benchmark_TABLE})
add_dependencies(test_sim_timing benchmark_program)
