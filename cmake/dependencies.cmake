# Everything comes from the system, a cluster module, Spack or conda. Nothing is downloaded.

if(POLICY CMP0167)
  cmake_policy(SET CMP0167 NEW)  # Boost is found by its own package.
endif()

find_package(fmt REQUIRED)
if(fmt_VERSION VERSION_GREATER_EQUAL 12)
  # Without this, <fmt/core.h> no longer declares fmt::format.
  set_property(TARGET fmt::fmt APPEND PROPERTY INTERFACE_COMPILE_DEFINITIONS FMT_DEPRECATED_HEAVY_CORE)
endif()
find_package(tomlplusplus REQUIRED)
find_package(nlohmann_json REQUIRED)
find_package(CLI11 REQUIRED)
find_package(Boost REQUIRED)
find_package(Threads REQUIRED)
find_package(Iconv REQUIRED)

# Most builds of libyaml ship no CMake package, and the calculator does without pkg-config.
find_path(LIBYAML_INCLUDE_DIR yaml.h REQUIRED)
find_library(LIBYAML_LIBRARY yaml REQUIRED)
add_library(libyaml::libyaml UNKNOWN IMPORTED)
set_target_properties(libyaml::libyaml PROPERTIES
  IMPORTED_LOCATION "${LIBYAML_LIBRARY}"
  INTERFACE_INCLUDE_DIRECTORIES "${LIBYAML_INCLUDE_DIR}")

if(ISOPLETH_CALCULATOR)
  return()
endif()

find_package(Eigen3 REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(Boost REQUIRED COMPONENTS serialization)
find_package(HDF5 REQUIRED COMPONENTS C HL)

set(MPI_CXX_SKIP_MPICXX ON)
find_package(MPI REQUIRED COMPONENTS CXX)

find_package(PkgConfig REQUIRED)
pkg_check_modules(muparser REQUIRED IMPORTED_TARGET muparser)
pkg_check_modules(libdeflate REQUIRED IMPORTED_TARGET libdeflate)
pkg_check_modules(hwy REQUIRED IMPORTED_TARGET libhwy)
