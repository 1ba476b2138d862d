set(kernels ${CMAKE_CURRENT_SOURCE_DIR}/kernels)
set(main ${kernels}/main.c)
list(APPEND TENSIX_HEADERS ${kernels}/kernel.h ${CMAKE_CURRENT_SOURCE_DIR}/stage.h)
tensix_program(hazards MAINS ${main} ${main} ${main} ${main} ${main}
               SOURCES ${TENSIX_DIR}/kernels/start.c ${kernels}/transfers.c ${kernels}/processors.c ${kernels}/pipeline.c)

add_library(hazard_scenes OBJECT scene.c ${hazards_TABLE})
add_dependencies(hazard_scenes hazards_program)
target_include_directories(hazard_scenes PRIVATE ${PROJECT_SOURCE_DIR}/tests)
target_link_libraries(hazard_scenes PRIVATE ingot_objects PkgConfig::CMOCKA)

foreach(name hazards seeds)
    ingot_test(sim_${name} ${name}.c)
    target_link_libraries(test_sim_${name} PRIVATE hazard_scenes)
endforeach()
