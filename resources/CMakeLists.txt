# What is installed, and the Debian package.
include(CMakePackageConfigHelpers)

# Nothing but Volute links or loads the libraries of its private folder.
set(private_folder ${CMAKE_INSTALL_LIBDIR}/volute)
cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_LIBDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_BINDIR} OUTPUT_VARIABLE libraries)
# One search path serves the build and the installation. To patch it while installing, CMake would give the built
# programs an empty entry, which stands for whatever folder they are started in.
set(program_path $ORIGIN/${libraries}/volute $ORIGIN/../lib)
set_target_properties(volute volute-gpu-check PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${program_path}")
set_target_properties(volute_api PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "$ORIGIN/volute;$ORIGIN")
install(TARGETS volute)
install(TARGETS volute-base DESTINATION ${private_folder})
if(TARGET volute-cuda)
  install(TARGETS volute-cuda DESTINATION ${private_folder})
endif()
if(VOLUTE_WINDOW)
  set_target_properties(volute-gui PROPERTIES BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH "${program_path}")
  install(TARGETS volute-gui)
  install(FILES volute.desktop DESTINATION ${CMAKE_INSTALL_DATADIR}/applications)
  install(FILES volute.png DESTINATION ${CMAKE_INSTALL_DATADIR}/icons/hicolor/128x128/apps)
endif()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/Volute)
install(TARGETS volute_api EXPORT Volute INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY ../core/api/volute TYPE INCLUDE)
install(EXPORT Volute NAMESPACE Volute:: FILE VoluteConfig.cmake DESTINATION ${package_folder})
write_basic_package_version_file(VoluteConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/VoluteConfigVersion.cmake DESTINATION ${package_folder})

add_custom_command(OUTPUT volute.1 volute.bash
  COMMAND volute manual man > volute.1
  COMMAND volute manual bash > volute.bash
  DEPENDS volute)
add_custom_target(volute-manual ALL DEPENDS volute.1 volute.bash)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/volute.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/volute.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions
  RENAME volute)

# The program holds the model too. The manual keeps its layout, so that its links work.
set(manual_folder ${CMAKE_INSTALL_DATADIR}/doc/volute)
install(FILES model/unet.onnx DESTINATION ${CMAKE_INSTALL_DATADIR}/volute)
install(FILES ../README.md DESTINATION ${manual_folder})
install(DIRECTORY ../docs DESTINATION ${manual_folder})
install(FILES model/README.md DESTINATION ${manual_folder}/resources/model)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_NAME volute)
set(CPACK_PACKAGE_CONTACT "The Volute project")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "reconstruction of non-Cartesian MRI")
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "Volute turns raw k-space into images by gridding, iterative and learned\nmethods. It is for research, not for diagnosis.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, libcufft11 | libcufft10, slurm-client")
if(VOLUTE_WINDOW)
  # Loaded at run time, so no library names them.
  set(CPACK_DEBIAN_PACKAGE_DEPENDS "libgl1-mesa-dri, fonts-dejavu-core")
  set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ffmpeg) # for movies
endif()
include(CPack)
