set(sources
    board.c config.c conversions.c coprocessor.c decode.c events.c hart.c hart_memory.c l1.c matrix.c names.c niu.c
    packer.c pci.c products.c report.c requests.c routes.c sim.c spin.c tile.c transfer.c unfinished.c unpacker.c
    vector.c)
target_sources(ingot_objects PRIVATE ${sources})

# Its loops over lanes must vectorise, and much of its time goes into small calls from one file to another. Only GCC
# links such objects without being told to.
set_source_files_properties(${sources} TARGET_DIRECTORY ingot_objects
                            PROPERTIES COMPILE_OPTIONS "${INGOT_VECTORISE};$<$<C_COMPILER_ID:GNU>:-flto=auto>")
