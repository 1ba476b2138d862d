pkg_check_modules(HTTP REQUIRED IMPORTED_TARGET libmicrohttpd)

# Like the rest of the program, it sees only the public header.
add_library(ingot_server STATIC
    buffer.c
    fault.c
)
target_include_directories(ingot_server PUBLIC . ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(ingot_server PUBLIC PkgConfig::HTTP PkgConfig::LIBRARIES Threads::Threads m)

add_subdirectory(page)
target_link_libraries(ingot_server PRIVATE ingot_page)
