# Writes OUTPUT, a C file with each of FILES whole and the page_files that lists them.

include(${CMAKE_CURRENT_LIST_DIR}/CBytes.cmake)

set(type.html "text/html; charset=utf-8")
set(type.css "text/css; charset=utf-8")
set(type.js "text/javascript; charset=utf-8")
set(type.svg "image/svg+xml")

foreach(file IN LISTS FILES)
    cmake_path(GET file FILENAME name)
    cmake_path(GET file EXTENSION extension)
    string(MAKE_C_IDENTIFIER ${name} array)
    string(REPLACE "/index.html" "/" path "/${name}")
    c_bytes(${file} bytes)
    string(APPEND arrays "static const unsigned char ${array}[] = {\n${bytes}};\n\n")
    string(APPEND rows "    {\"${path}\", \"${type${extension}}\", (const char *)${array}, sizeof ${array}},\n")
endforeach()

file(WRITE ${OUTPUT} "/* Generated from the chat page's files. */
#include \"page.h\"

${arrays}const struct page_file page_files[] = {
${rows}    {0},
};
")
