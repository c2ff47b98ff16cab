include(GNUInstallDirs)
include(CMakePackageConfigHelpers)
set(config_folder ${CMAKE_INSTALL_LIBDIR}/cmake/clkit)

# Two export sets, so that a user of clkit::clkit alone needs no file-format library.
set_target_properties(clkit_io PROPERTIES EXPORT_NAME io)
foreach(target clkit clkit_io)
  install(TARGETS ${target} EXPORT ${target} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
  install(EXPORT ${target} NAMESPACE clkit:: FILE ${target}-targets.cmake DESTINATION ${config_folder})
endforeach()
install(DIRECTORY include/clkit TYPE INCLUDE)
install(FILES README.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)
if(CLKIT_BUILD_APPS)
  install(TARGETS clkit_command)
endif()

write_basic_package_version_file(clkit-config-version.cmake COMPATIBILITY SameMajorVersion)
install(FILES cmake/clkit-config.cmake cmake/Dependencies.cmake ${PROJECT_BINARY_DIR}/clkit-config-version.cmake
        DESTINATION ${config_folder})

# Paths are relative to the .pc file, so that an unpacked archive works anywhere.
file(RELATIVE_PATH pc_to_include ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
function(clkit_pkg_config name library description)
  list(JOIN ARGN ", " requires)
  configure_file(cmake/clkit.pc.in ${name}.pc @ONLY)
  install(FILES ${PROJECT_BINARY_DIR}/${name}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()
clkit_pkg_config(clkit clkit "${PROJECT_DESCRIPTION}" OpenCL ${clkit_core_modules})
clkit_pkg_config(clkit-io clkit_io "FITS, TIFF and .npy files for clkit" ${clkit_io_modules})

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR DEB TGZ)
  set(CPACK_STRIP_FILES ON)
  set(CPACK_PACKAGE_CONTACT "The clkit maintainers")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SECTION science)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "pocl-opencl-icd | opencl-icd")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "pkg-config, ocl-icd-opencl-dev, libclblast-dev, libclfft-dev, libfmt-dev, \
libxxhash-dev, libcfitsio-dev, libpng-dev, libtiff-dev, zlib1g-dev")
  include(CPack)
endif()
