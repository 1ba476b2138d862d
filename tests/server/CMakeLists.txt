add_library(scripted_service OBJECT digest.c scripted_service.c)
target_include_directories(scripted_service PUBLIC ..)
target_link_libraries(scripted_service PUBLIC ingot_objects ingot_server PkgConfig::CMOCKA)

foreach(name dialects generation parser stops)
    ingot_test(${name} ${name}.c)
    target_link_libraries(test_${name} PRIVATE scripted_service)
endforeach()
