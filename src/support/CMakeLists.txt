# What the command line and the server share. Neither sees any more of the library than ingot.h.
add_library(ingot_support STATIC json_memory.c saved_text.c)
target_include_directories(ingot_support PUBLIC .)
target_link_libraries(ingot_support PUBLIC PkgConfig::LIBRARIES)
