find_program(RISCV_READELF riscv64-unknown-elf-readelf REQUIRED)

ingot_test(tensix_grid grid.c)

ingot_test(tensix_programs programs.c)
target_compile_definitions(test_tensix_programs PRIVATE READELF="${RISCV_READELF}")

foreach(name dataflow hybrids op_pairs random_plans refusals streams top_k wide)
    ingot_test(tensix_${name} ${name}.c fixture.c)
    target_link_libraries(test_tensix_${name} PRIVATE op_harness)
    add_test(NAME tensix_${name}_p100 COMMAND test_tensix_${name} sim:p100)
    add_test(NAME tensix_${name}_ttsim COMMAND test_tensix_${name} ttsim)
    set_tests_properties(tensix_${name}_ttsim PROPERTIES SKIP_RETURN_CODE 77)
endforeach()
