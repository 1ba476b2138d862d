# What `cmake --install` puts under its prefix.

include(GNUInstallDirs)
install(TARGETS ingot_program ingot)
install(FILES include/ingot.h TYPE INCLUDE)

# Its paths start from the file itself, so the prefix may be chosen at install time, or moved afterwards.
file(RELATIVE_PATH headers_from_library ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/ingot.pc.in ingot.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/ingot.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
