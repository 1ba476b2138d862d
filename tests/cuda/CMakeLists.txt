if(NOT TARGET cuda_kernel)
    return()
endif()

# A stand-in for NVIDIA's driver, for a program whose LD_LIBRARY_PATH names its folder.
get_filename_component(toolkit ${NVCC} REALPATH)
get_filename_component(toolkit ${toolkit} DIRECTORY)
find_path(CUDA_HEADERS cuda.h HINTS ${toolkit}/../include REQUIRED)
add_library(emulated_gpu SHARED emulator/driver.c emulator/threads.c)
set_target_properties(emulated_gpu PROPERTIES OUTPUT_NAME cuda SOVERSION 1
                                              LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/emulated-gpu)
target_include_directories(emulated_gpu PRIVATE ${PROJECT_SOURCE_DIR}/src ${PROJECT_SOURCE_DIR}/tests)
target_include_directories(emulated_gpu SYSTEM PRIVATE ${CUDA_HEADERS})
# A GPU faults on a misaligned load. Its threads here jump between stacks, which fortified libraries forbid.
target_compile_options(emulated_gpu PRIVATE -fno-strict-aliasing -fno-sanitize=all -fsanitize=alignment
                                            -fsanitize-undefined-trap-on-error -U_FORTIFY_SOURCE)
target_link_libraries(emulated_gpu PRIVATE m)

ingot_test(cuda main.c)
target_link_libraries(test_cuda PRIVATE op_harness)
add_test(NAME ops_emulated_gpu COMMAND test_ops cuda)
set_tests_properties(cuda ops_emulated_gpu PROPERTIES ENVIRONMENT LD_LIBRARY_PATH=${PROJECT_BINARY_DIR}/emulated-gpu)
