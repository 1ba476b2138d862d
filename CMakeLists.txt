cmake_minimum_required(VERSION 3.22)
file(STRINGS include/ingot.h version REGEX "^#define INGOT_VERSION_")
string(REGEX MATCHALL "[0-9]+" version "${version}")
list(JOIN version . version)
project(ingot VERSION ${version} DESCRIPTION "LLM inference on Tenstorrent Blackhole and on the CPU" LANGUAGES C)

option(INGOT_WERROR "Treat warnings as errors" OFF)
option(INGOT_TESTS "Build the tests" ON)

if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_FLAGS_RELEASE "-O2 -g")
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

set(INGOT_WARNINGS -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wvla)
if(INGOT_WERROR)
    list(APPEND INGOT_WARNINGS -Werror)
endif()
# No contraction: whether a * b + c is fused must not depend on how the compiler shaped a loop.
add_compile_options(${INGOT_WARNINGS} -ffp-contract=off)
add_compile_definitions(_GNU_SOURCE)

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET jansson libpcre2-8 libutf8proc)

include(cmake/TensixProgram.cmake)

# The library's objects. Each layer adds its sources; tests link these to reach what the library hides.
add_library(ingot_objects OBJECT)
target_include_directories(ingot_objects PUBLIC include src)
target_link_libraries(ingot_objects PUBLIC PkgConfig::LIBRARIES Threads::Threads m ${CMAKE_DL_LIBS})
foreach(layer base format text text/chat text/grammar model cpu cuda sim tensix engine)
    add_subdirectory(src/${layer})
endforeach()

add_library(ingot SHARED)
target_link_libraries(ingot PRIVATE ingot_objects)
# GCC exports functions that have a clone for each vector width, whatever their visibility.
target_link_options(ingot PRIVATE -Wl,--version-script=${PROJECT_SOURCE_DIR}/src/exports.map)
target_include_directories(ingot PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(ingot PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION 0)

add_subdirectory(src/support)
add_subdirectory(src/server)
add_subdirectory(src/cli)
add_subdirectory(bench)
add_subdirectory(examples)
add_subdirectory(packaging)
if(INGOT_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
