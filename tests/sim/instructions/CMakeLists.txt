set(player ${CMAKE_CURRENT_SOURCE_DIR}/kernels/player.c)
set(helpers start.c job.c ring.c units/dst.c units/unpack.c units/matrix.c units/vector.c units/pack.c)
list(TRANSFORM helpers PREPEND ${PROJECT_SOURCE_DIR}/src/tensix/kernels/)
tensix_program(player MAINS ${player} ${player} ${player} ${player} SOURCES ${helpers})

ingot_test(sim_instructions main.c ${player_TABLE})
set_tests_properties(sim_instructions PROPERTIES SKIP_RETURN_CODE 77)
