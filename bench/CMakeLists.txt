add_executable(limits limits.c)
target_link_libraries(limits PRIVATE ingot_objects)
