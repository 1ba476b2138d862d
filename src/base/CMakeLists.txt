# Only its header is used.
pkg_check_modules(XXHASH REQUIRED libxxhash)
target_include_directories(ingot_objects SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})

target_sources(ingot_objects PRIVATE arena.c conveyor.c error.c file.c hash.c machine.c replacement.c)
