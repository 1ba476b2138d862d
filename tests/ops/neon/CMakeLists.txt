# A project of its own, for a cross compiler: the CPU back end and the op cases, which need no other library.
cmake_minimum_required(VERSION 3.18)
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
project(ingot_neon C)

set(root ${CMAKE_CURRENT_SOURCE_DIR}/../../..)
add_compile_options(-O2 -Wall -Werror -ffp-contract=off "SHELL:-idirafter /usr/include") # for xxhash.h
add_compile_definitions(_GNU_SOURCE)
include_directories(. ${root}/include ${root}/src ${root}/tests)

set(sources base/arena base/error base/file base/hash base/machine
            format/grids format/quantisers format/tensor model/plan)
list(TRANSFORM sources REPLACE ".+" "${root}/src/\\0.c")
add_library(ingot_objects OBJECT ${sources})
add_subdirectory(${root}/src/cpu cpu)

add_executable(test_neon main.c ../cases.c ../row_ops.c ../attention.c ../recurrent.c ../layer.c ../harness/oracle.c
                         ../harness/sketch.c ../harness/trial.c)
target_link_libraries(test_neon PRIVATE ingot_objects m -static)
