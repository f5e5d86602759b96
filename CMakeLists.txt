cmake_minimum_required(VERSION 3.25)
# C is enabled because the CMake files of VTK and HDF5 fail without it.
project(Volute VERSION 0.1.0 LANGUAGES C CXX)

option(VOLUTE_WINDOW "Build the window (needs Qt 6 and VTK)" ON)
option(VOLUTE_TESTS "Build the tests (needs Qt 6)" ON)
set(VOLUTE_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# Never add fast-math: it removes the checks for NaN. Without contraction, a fused multiply-add appears only
# where the code asks for one.
add_compile_options(-Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14)
  # GCC 12 vectorises some floating-point sums into wrong answers (see tests/core/base/base_test.cpp), and
  # warns falsely about overlap inside std::string.
  add_compile_options(-fno-tree-loop-vectorize -Wno-restrict)
endif()
if(VOLUTE_SANITIZE)
  add_compile_options(-fsanitize=${VOLUTE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS)
  add_link_options(-fsanitize=${VOLUTE_SANITIZE})
endif()

add_subdirectory(core)
if(VOLUTE_WINDOW)
  add_subdirectory(ui)
endif()
add_subdirectory(app)
if(VOLUTE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
