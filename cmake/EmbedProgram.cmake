# Writes OUTPUT, a C file with each of ELFS whole and the ingot_program that lists them.
# Also takes NAME, SOURCES, TOOLCHAIN and ARGUMENTS.

include(${CMAKE_CURRENT_LIST_DIR}/CBytes.cmake)

set(processor 0)
foreach(elf source IN ZIP_LISTS ELFS SOURCES)
    c_bytes(${elf} bytes)
    string(APPEND arrays "static const uint8_t elf_${processor}[] = {\n${bytes}};\n\n")
    string(APPEND images "    {\"${source}\", ${processor}, elf_${processor}, sizeof elf_${processor}},\n")
    math(EXPR processor "${processor} + 1")
endforeach()

file(WRITE ${OUTPUT} "/* Generated from the kernels' ELF files. */
#include \"ingot.h\"

${arrays}static const ingot_program_image images[] = {
${images}};

const ingot_program ${NAME}_program = {
    \"${NAME}\", \"${TOOLCHAIN}\", \"${ARGUMENTS}\", images, ${processor}, (1U << ${processor}) - 1,
};
")
