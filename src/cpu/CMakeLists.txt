target_sources(ingot_objects PRIVATE activations.c attention.c backend.c bandwidth.c experts.c kv_cache.c matmul.c
                                     panels.c pool.c program.c recurrent.c ref.c ref_ops.c region.c rows.c stages.c
                                     states.c weights.c kernels/choice.c)

# Only these files are built for newer processors, and choice.c asks the processor before any of them runs.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(sets avx2 avx_vnni avx512)
elseif(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
    set(sets neon)
endif()
set(avx2_options -mavx2 -mfma -mf16c)
set(avx_vnni_options ${avx2_options} -mavxvnni)
set(avx512_options ${avx2_options} -mavx512f -mavx512bw -mavx512dq -mavx512vl -mavx512vnni)
set(neon_options -march=armv8.2-a+dotprod)
# Following variables through the unrolled tiles would double the time to compile them, and sanitizers make it minutes.
set(kernel_options -g1)
if(INGOT_SANITIZERS)
    list(APPEND kernel_options -O0)
endif()
foreach(set ${sets} portable)
    target_sources(ingot_objects PRIVATE kernels/${set}.c)
    set_source_files_properties(kernels/${set}.c TARGET_DIRECTORY ingot_objects
                                PROPERTIES COMPILE_OPTIONS "${kernel_options};${${set}_options}")
endforeach()
