include(CMakePackageConfigHelpers)
if(PROJECT_IS_TOP_LEVEL)
  set(CMAKE_INSTALL_LIBDIR lib CACHE INTERNAL "Unused, and with no compiler GNUInstallDirs cannot choose it")
endif()
include(GNUInstallDirs)

set(package_dir "${CMAKE_INSTALL_DATADIR}/cmake/cohort")
configure_package_config_file(cmake/cohort-config.cmake.in cohort-config.cmake
  INSTALL_DESTINATION "${package_dir}" PATH_VARS CMAKE_INSTALL_INCLUDEDIR)
write_basic_package_version_file(cohort-config-version.cmake COMPATIBILITY SameMajorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/cohort TYPE INCLUDE)
install(FILES LICENSE DESTINATION "${CMAKE_INSTALL_DATADIR}/doc/cohort")
install(FILES cmake/cohort-targets.cmake "${PROJECT_BINARY_DIR}/cohort-config.cmake"
  "${PROJECT_BINARY_DIR}/cohort-config-version.cmake" DESTINATION "${package_dir}")
