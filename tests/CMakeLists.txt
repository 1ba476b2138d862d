pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# ingot_test(NAME SOURCE...): a cmocka program that may use the library's internal headers.
function(ingot_test name)
    add_executable(test_${name} ${ARGN})
    target_include_directories(test_${name} PRIVATE ${PROJECT_SOURCE_DIR}/tests)
    target_link_libraries(test_${name} PRIVATE ingot_objects PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND test_${name})
endfunction()

foreach(area model formats text templates ops cuda engine cli server tensix card sim/hazards sim/instructions sim/timing)
    add_subdirectory(${area})
endforeach()
