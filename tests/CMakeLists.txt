pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# `make test-sanitized` runs these, which take a few seconds at most even unoptimised.
set(quick_tests answers batches capacity card_mmio conveyor cpu damage devices dialects draws generation history lookup
                open parser plan quantise sampler session shares stops tensix_grid tensor tiling tokenizer utf8_stream
                vocabularies)
add_custom_target(quick_tests)
add_dependencies(quick_tests fuzz_targets)

# ingot_test(NAME SOURCE...): a cmocka program that may use the library's internal headers.
function(ingot_test name)
    add_executable(test_${name} ${ARGN})
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(test_${name} PRIVATE ingot_objects PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND test_${name})
    if(name IN_LIST quick_tests)
        add_dependencies(quick_tests test_${name})
        set_tests_properties(${name} PROPERTIES LABELS quick)
    endif()
endfunction()

foreach(area model formats text templates ops cuda engine cli server fuzz tensix card sim/hazards sim/instructions sim/timing)
    add_subdirectory(${area})
endforeach()
