ingot_test(card_mmio mmio.c)
ingot_test(card_simulators simulators.c)

# The library with the stand-in in place of its system calls and its copies to a card. Through an interface library,
# ingot_objects hands on its headers and libraries but not its objects.
add_library(ingot_requirements INTERFACE)
target_link_libraries(ingot_requirements INTERFACE ingot_objects)
add_library(ingot_on_stand_in STATIC
    stand_in.c "$<FILTER:$<TARGET_OBJECTS:ingot_objects>,EXCLUDE,/driver/(system|mmio)\\.c>")
target_link_libraries(ingot_on_stand_in PUBLIC op_harness ingot_requirements)

foreach(name link stages)
    add_executable(test_card_${name} ${name}.c)
    target_link_libraries(test_card_${name} PRIVATE ingot_on_stand_in op_harness ingot_on_stand_in)
    add_test(NAME card_${name} COMMAND test_card_${name})
endforeach()
