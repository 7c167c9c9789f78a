# The program, the package that find_package(isopleth) reads, and a .deb of both. The catalogues and
# the atlas's scripts are inside the program.
include(CMakePackageConfigHelpers)

set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/isopleth")
get_property(libraries GLOBAL PROPERTY isopleth_libraries)
install(TARGETS isopleth)
install(TARGETS ${libraries} EXPORT isopleth ARCHIVE DESTINATION "${CMAKE_INSTALL_LIBDIR}/isopleth")
install(EXPORT isopleth NAMESPACE isopleth:: FILE targets.cmake DESTINATION "${package_folder}")

# Programs are written against these, so what they declare must stay.
set(headers calibration catalog enumeration error evidence explanation formula_model input_files model
            outcome parameter units)
list(TRANSFORM headers REPLACE ".+" "models/core/\\0.hpp")
install(FILES ${headers} DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/isopleth/models/core")
install(FILES models/builtin_models.hpp DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}/isopleth/models")
install(DIRECTORY cli/include/ TYPE INCLUDE)

configure_file(cmake/isopleth-config.cmake.in package/isopleth-config.cmake @ONLY)
write_basic_package_version_file(package/isopleth-config-version.cmake COMPATIBILITY AnyNewerVersion)
install(FILES cmake/dependencies.cmake "${PROJECT_BINARY_DIR}/package/isopleth-config.cmake"
              "${PROJECT_BINARY_DIR}/package/isopleth-config-version.cmake"
        DESTINATION "${package_folder}")

set(ISOPLETH_INSTALL_PYTHONDIR "" CACHE STRING "The site-packages to install the Python package in, if any")
if(ISOPLETH_INSTALL_PYTHONDIR AND TARGET isopleth_python)
  set_target_properties(isopleth_python PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS isopleth_python DESTINATION "${ISOPLETH_INSTALL_PYTHONDIR}/isopleth")
  install(DIRECTORY python/isopleth DESTINATION "${ISOPLETH_INSTALL_PYTHONDIR}" PATTERN __pycache__ EXCLUDE)
endif()

function(install_completion shell folder name)
  install(FILES packaging/completion/isopleth.${shell} DESTINATION "${CMAKE_INSTALL_DATADIR}/${folder}"
          RENAME ${name})
endfunction()
install_completion(bash bash-completion/completions isopleth)
install_completion(zsh zsh/site-functions _isopleth)
install_completion(fish fish/vendor_completions.d isopleth.fish)

install(DIRECTORY sweeps/examples/ examples/own_model slurm/examples/
        DESTINATION "${CMAKE_INSTALL_DATADIR}/isopleth/examples" PATTERN __pycache__ EXCLUDE)
install(FILES README.md SKILL.md CHANGELOG.md TYPE DOC)
install(DIRECTORY docs TYPE DOC)
install(FILES hdf5_schema/README.md DESTINATION "${CMAKE_INSTALL_DOCDIR}/hdf5_schema")

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The Isopleth project")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
# What find_package(isopleth) looks for.
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "g++, cmake, make, pkg-config, libopenmpi-dev, libhdf5-dev, \
libboost-serialization-dev, libcli11-dev, libtomlplusplus-dev, nlohmann-json3-dev, \
libyaml-dev, libfmt-dev, libmuparser-dev, libdeflate-dev, libssl-dev, libeigen3-dev, libhwy-dev")
include(CPack)
