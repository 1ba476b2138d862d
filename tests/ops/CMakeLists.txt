# Builds small plans and holds any back end to their values in fp64. Link it into a program made by ingot_test().
add_library(op_harness STATIC harness/oracle.c harness/sketch.c harness/top_k.c harness/trial.c)
target_include_directories(op_harness PUBLIC ${PROJECT_SOURCE_DIR}/include ${PROJECT_SOURCE_DIR}/src
                                             ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(op_harness PUBLIC PkgConfig::CMOCKA m)

# test_ops BACKEND [PATTERN]
add_executable(test_ops main.c cases.c row_ops.c attention.c recurrent.c layer.c)
target_link_libraries(test_ops PRIVATE op_harness ingot_objects)
foreach(backend ref cpu:zen cpu:avx512-bf16 cpu:avx512 cpu:avx-vnni cpu:avx2 cpu:neon cpu:portable sim ttsim)
    string(REPLACE ":" "_" name ops_${backend})
    add_test(NAME ${name} COMMAND test_ops ${backend})
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
endforeach()

ingot_test(cpu cpu.c)
target_link_libraries(test_cpu PRIVATE op_harness)
