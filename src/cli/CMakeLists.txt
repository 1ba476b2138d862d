include(hub.cmake)
pkg_check_modules(EDITOR REQUIRED IMPORTED_TARGET libedit)

add_executable(ingot_program
    main.c options.c failure.c input.c locate.c output.c generator.c trace.c workload.c
    chat.c conversation.c editor.c listener.c signals.c
    bench.c devices.c doctor.c inspect.c pack.c perplexity.c profile.c pull.c run.c schema.c serve.c template.c tokenize.c
    $<TARGET_OBJECTS:ingot_objects>)
# The library's objects without its include path: the program sees only the public header.
target_include_directories(ingot_program PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ingot_program PRIVATE ingot_hub ingot_server PkgConfig::EDITOR PkgConfig::LIBRARIES Threads::Threads m
                      ${CMAKE_DL_LIBS})
set_target_properties(ingot_program PROPERTIES OUTPUT_NAME ingot RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
