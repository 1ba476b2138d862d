# What `cmake --install` puts under its prefix, and the Debian package of the same files.

include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

install(TARGETS ingot_program)
install(TARGETS ingot EXPORT ingot-config INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(FILES ../include/ingot.h TYPE INCLUDE)
install(FILES ingot.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ingot)
install(FILES ../README.md TYPE DOC)
install(DIRECTORY ../docs ../examples TYPE DOC PATTERN CMakeLists.txt EXCLUDE)

# In both kinds of package file, paths start from the file itself, so the prefix may be chosen late, or moved.
file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(ingot.pc.in ingot.pc @ONLY)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ingot.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

write_basic_package_version_file(ingot-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ingot-config-version.cmake DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/ingot)
install(EXPORT ingot-config NAMESPACE ingot:: DESTINATION ${CMAKE_INSTALL_LIBDIR}/cmake/ingot)

if(NOT CMAKE_CROSSCOMPILING) # the program itself says what goes in it
    add_custom_command(
        OUTPUT ingot.1.gz
        COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/man-page $<TARGET_FILE:ingot_program> > ingot.1
        COMMAND gzip --best --no-name --force ingot.1
        DEPENDS ingot_program man-page ingot.1.in
        COMMENT "Writing the man page"
        VERBATIM)
    add_custom_target(man_page ALL DEPENDS ingot.1.gz)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/ingot.1.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
endif()

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "Ingot's maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY ${PROJECT_DESCRIPTION})
set(CPACK_PACKAGE_DESCRIPTION "Runs language models from GGUF files or Hugging Face folders: as a chat on a
terminal, as a server with OpenAI's and Anthropic's APIs, or as a C library.")
set(CPACK_STRIP_FILES ON)
# By component, of which there is one, so as to spare the manifest that `sudo cmake --install` leaves in root's hands.
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_COMPONENTS_ALL Unspecified)
set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS ca-certificates) # for downloads; libcurl only recommends it
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
include(CPack)
