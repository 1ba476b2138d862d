target_sources(ingot_objects PRIVATE activations.c machine.c region.c states.c ref.c ref_ops.c backend.c bandwidth.c kv_cache.c
                                     panels.c pool.c program.c tasks.c recurrent.c experts.c kernels/choice.c kernels/portable.c)

# Only these files are built for newer processors, and choice.c asks the processor before any of them runs.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    set(avx2_options -mavx2 -mfma -mf16c)
    set(avx512_options -mavx512f -mavx512bw -mavx512vnni)
    foreach(set avx2 avx512)
        target_sources(ingot_objects PRIVATE kernels/${set}.c)
        set_source_files_properties(kernels/${set}.c TARGET_DIRECTORY ingot_objects
                                    PROPERTIES COMPILE_OPTIONS "${${set}_options}")
    endforeach()
endif()
