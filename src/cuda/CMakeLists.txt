target_sources(ingot_objects PRIVATE backend.c driver.c fusion.c image.c passes.c program.c schedule.c storage.c tiles.c
                                     weights.c)

# The host's side is always built, and without a kernel says so.
option(INGOT_CUDA "Build the CUDA kernel, if there is an nvcc" ON)
find_program(NVCC nvcc PATHS /usr/local/cuda/bin)
if(NOT INGOT_CUDA OR NOT NVCC)
    return()
endif()
# An nvcc that is too old for sm_90, or for this C++ compiler, must not stop the rest from building.
set(targets -gencode=arch=compute_80,code=sm_80 -gencode=arch=compute_80,code=sm_90
            -gencode=arch=compute_80,code=compute_80)
if(NOT NVCC_WORKS)
    execute_process(COMMAND ${NVCC} -fatbin ${targets} -x cu /dev/null -o ${CMAKE_CURRENT_BINARY_DIR}/empty.fatbin
                    RESULT_VARIABLE failed ERROR_VARIABLE complaint)
    if(failed)
        message(WARNING "Building without CUDA, which needs nvcc 11.8 or later. ${NVCC} said: ${complaint}")
        return()
    endif()
    set(NVCC_WORKS ON CACHE INTERNAL "")
endif()

set(image ${CMAKE_CURRENT_BINARY_DIR}/kernel.fatbin)
file(GLOB headers kernels/*.h protocol/*.h)
add_custom_command(
    OUTPUT ${image}
    COMMAND ${NVCC} -fatbin ${targets} -Xfatbin=-compress-all --threads 2 -I${PROJECT_SOURCE_DIR}/src
            $<$<BOOL:${INGOT_WERROR}>:-Werror=all-warnings> ${CMAKE_CURRENT_SOURCE_DIR}/kernels/kernel.cu -o ${image}
    DEPENDS kernels/kernel.cu ${headers}
    COMMENT "Compiling the CUDA kernel"
    COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(cuda_kernel DEPENDS ${image})
add_dependencies(ingot_objects cuda_kernel)
set_source_files_properties(image.c TARGET_DIRECTORY ingot_objects
                            PROPERTIES OBJECT_DEPENDS ${image} COMPILE_DEFINITIONS CUDA_IMAGE_FILE="${image}")
