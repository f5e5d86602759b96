find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(DCMTK CONFIG REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(fmt REQUIRED)
find_package(hwy REQUIRED)
find_package(ICU REQUIRED COMPONENTS uc)
find_package(ISMRMRD REQUIRED) # also brings the serial HDF5 that matio uses
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PNG REQUIRED)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED) # its CMake file needs Protobuf found first
if(NOT TARGET ONNX::onnx_proto) # Debian 12's has no namespace
  add_library(ONNX::onnx_proto ALIAS onnx_proto)
endif()
find_package(pugixml REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(LZF REQUIRED IMPORTED_TARGET GLOBAL liblzf)
pkg_check_modules(MATIO REQUIRED IMPORTED_TARGET GLOBAL matio)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
# Debian's CMake file for NIfTI names a library that does not exist.
find_library(NIFTI_LIBRARY nifti2 REQUIRED)
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)

# Shared, so that the program and the CUDA module have one counting allocator between them.
volute_sources(sources base)
add_library(volute-base SHARED ${sources})
target_include_directories(volute-base PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(volute-base PUBLIC fmt::fmt Threads::Threads)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS VOLUTE_VERSION="${PROJECT_VERSION}")

# The numerics, free of file formats.
volute_sources(sources compute data nufft density network operators solvers trajectory screening calibration gating consistency
  contrast analysis methods simulation selftest)
add_library(volute_numerics STATIC ${sources})
target_link_libraries(volute_numerics PUBLIC volute-base PRIVATE Eigen3::Eigen hwy::hwy ${CMAKE_DL_LIBS})
# The kernels keep vectors in arrays, which needs a fixed vector size. SSSE3 would add nothing to SSE4.
set(kernels ${sources})
list(FILTER kernels INCLUDE REGEX "^compute/cpu/.*_(kernels|gridder).cpp$")
set_source_files_properties(${kernels} PROPERTIES
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

if(VOLUTE_SANITIZE MATCHES "fuzzer")
  set_source_files_properties(io/file/isolation.cpp PROPERTIES COMPILE_DEFINITIONS VOLUTE_FUZZING)
  # No fuzz target runs these, and instrumenting them takes Clang many minutes.
  set_source_files_properties(${kernels} PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-O0")
endif()

# Files and the pipeline.
volute_sources(sources io recipe report pipeline bundle inference batch)
add_library(volute_core STATIC ${sources})
set_source_files_properties(io/onnx/shipped_model.cpp PROPERTIES
  COMPILE_OPTIONS -Wa,-I${PROJECT_SOURCE_DIR}/resources/model OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/resources/model/unet.onnx)
target_include_directories(volute_core SYSTEM PRIVATE ${NIFTI_INCLUDE_DIR})
target_compile_definitions(volute_core PRIVATE ZLIB_CONST)
target_link_libraries(volute_core
  PUBLIC volute_numerics
  PRIVATE DCMTK::dcmdata ICU::uc PkgConfig::LZF PkgConfig::ZIP ISMRMRD::ISMRMRD nlohmann_json::nlohmann_json ONNX::onnx_proto OpenSSL::Crypto PkgConfig::MATIO PNG::PNG pugixml::pugixml
          tomlplusplus::tomlplusplus ZLIB::ZLIB ${NIFTI_LIBRARY})

volute_compile_by_folder(volute-base)
volute_compile_by_folder(volute_numerics)
volute_compile_by_folder(volute_core)
# Eigen takes over a minute, which no neighbour should wait for.
set_source_files_properties(compute/linear_algebra.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The installed library. It shows nothing but volute::api.
set_target_properties(volute_numerics volute_core PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
add_library(volute_api SHARED api/volute.cpp)
set_target_properties(volute_api PROPERTIES OUTPUT_NAME volute EXPORT_NAME volute VERSION ${PROJECT_VERSION} SOVERSION 0
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(volute_api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/api>)
target_compile_features(volute_api PUBLIC cxx_std_20)
target_link_libraries(volute_api PRIVATE volute_core)
target_link_options(volute_api PRIVATE LINKER:--exclude-libs,ALL)
