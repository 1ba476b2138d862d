# Builds the device kernels with the stock RISC-V GCC, and turns their ELF files into a table in C.

find_program(RISCV_GCC riscv64-unknown-elf-gcc REQUIRED)
find_program(RISCV_OBJDUMP riscv64-unknown-elf-objdump REQUIRED)
execute_process(COMMAND ${RISCV_GCC} -dumpfullversion OUTPUT_VARIABLE RISCV_GCC_VERSION
                OUTPUT_STRIP_TRAILING_WHITESPACE)

# Never the "c" extension: a core takes those encodings for Tensix instructions. There is no libgcc either, so soft
# float cannot creep in: it would fail to link.
set(TENSIX_TARGET -march=rv32im_zba_zbb -mabi=ilp32 -std=c11 -O2 -ffreestanding)
set(TENSIX_LINK -flto -nostdlib -mstrict-align -Wl,--gc-sections -Wl,--nmagic)
set(TENSIX_DIR ${PROJECT_SOURCE_DIR}/src/tensix)
file(GLOB_RECURSE TENSIX_HEADERS CONFIGURE_DEPENDS ${TENSIX_DIR}/kernels/*.h ${TENSIX_DIR}/protocol/*.h)
add_custom_target(tidy_kernels)

# tensix_program(NAME MAINS file... SOURCES file...): processor i runs the ith of MAINS, linked with SOURCES.
# Defines the target NAME_program, and sets NAME_TABLE to the C file that defines `NAME_program`.
function(tensix_program name)
    cmake_parse_arguments(PARSE_ARGV 1 PROGRAM "" "" "MAINS;SOURCES")
    set(processor 0)
    foreach(main IN LISTS PROGRAM_MAINS)
        set(stem ${CMAKE_CURRENT_BINARY_DIR}/${name}.${processor})
        set(flags ${TENSIX_TARGET} -DPROCESSOR=${processor} -I${PROJECT_SOURCE_DIR}/src)
        add_custom_command(
            OUTPUT ${stem}.elf
            COMMAND ${RISCV_GCC} ${flags} -E -P -x c ${TENSIX_DIR}/kernels/kernel.ld -o ${stem}.ld
            COMMAND ${RISCV_GCC} ${flags} ${TENSIX_LINK} ${INGOT_WARNINGS} -T ${stem}.ld ${main} ${PROGRAM_SOURCES}
                    -o ${stem}.unchecked
            COMMAND ${CMAKE_COMMAND} -DOBJDUMP=${RISCV_OBJDUMP} -DELF=${stem}.unchecked
                    -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/CheckStack.cmake
            COMMAND ${CMAKE_COMMAND} -E rename ${stem}.unchecked ${stem}.elf
            DEPENDS ${main} ${PROGRAM_SOURCES} ${TENSIX_HEADERS} ${TENSIX_DIR}/kernels/kernel.ld
                    ${PROJECT_SOURCE_DIR}/src/base/numeric.h
            COMMENT "Building ${name} for processor ${processor}"
            VERBATIM)
        list(APPEND elfs ${stem}.elf)
        cmake_path(GET main FILENAME source)
        list(APPEND sources ${source})

        add_custom_target(tidy_${name}_${processor} VERBATIM
            COMMAND clang-tidy --quiet ${main} ${PROGRAM_SOURCES} -- --target=riscv32-unknown-elf ${flags})
        add_dependencies(tidy_kernels tidy_${name}_${processor})
        math(EXPR processor "${processor} + 1")
    endforeach()

    set(table ${CMAKE_CURRENT_BINARY_DIR}/${name}_program.c)
    list(JOIN TENSIX_TARGET " " arguments)
    add_custom_command(
        OUTPUT ${table}
        COMMAND ${CMAKE_COMMAND} -DNAME=${name} "-DELFS=${elfs}" "-DSOURCES=${sources}" -DOUTPUT=${table}
                "-DTOOLCHAIN=riscv64-unknown-elf-gcc ${RISCV_GCC_VERSION}"
                "-DARGUMENTS=${arguments} -DPROCESSOR=<index>"
                -P ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EmbedProgram.cmake
        DEPENDS ${elfs} ${CMAKE_CURRENT_FUNCTION_LIST_DIR}/EmbedProgram.cmake
        COMMENT "Embedding ${name}"
        VERBATIM)
    add_custom_target(${name}_program DEPENDS ${table})
    set(${name}_TABLE ${table} PARENT_SCOPE)
endfunction()
