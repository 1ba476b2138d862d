set(files index.html page.css page.js client.js icon.svg)
list(TRANSFORM files PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
set(script ${PROJECT_SOURCE_DIR}/cmake/EmbedPage.cmake)
add_custom_command(
    OUTPUT page_files.c
    COMMAND ${CMAKE_COMMAND} "-DFILES=${files}" -DOUTPUT=page_files.c -P ${script}
    DEPENDS ${files} ${script}
    COMMENT "Embedding the chat page"
    VERBATIM)

add_library(ingot_page STATIC page_files.c)
target_include_directories(ingot_page PRIVATE ..)
