cmake_minimum_required(VERSION 3.25)
# C is enabled because the CMake files of VTK and HDF5 fail without it.
project(Volute VERSION 0.1.0 LANGUAGES C CXX)

option(VOLUTE_WINDOW "Build the window (needs Qt 6 and VTK)" ON)
option(VOLUTE_TESTS "Build the tests (needs Qt 6)" ON)
option(VOLUTE_CUDA "Build the CUDA module if nvcc is found" ON)
set(VOLUTE_SANITIZE "" CACHE STRING "Sanitizers, as -fsanitize takes them")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)

include(GNUInstallDirs)

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

# Never add fast-math: it removes the checks for NaN. Without contraction, a fused multiply-add appears only
# where the code asks for one.
set(VOLUTE_HOST_FLAGS -Wall -Wextra -Wshadow -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 14)
  # GCC 12 vectorises some floating-point sums into wrong answers (see tests/core/base/base_test.cpp), and
  # warns falsely about overlap inside std::string.
  list(APPEND VOLUTE_HOST_FLAGS -fno-tree-loop-vectorize -Wno-restrict)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${VOLUTE_HOST_FLAGS}>")
if(VOLUTE_SANITIZE)
  set(VOLUTE_CUDA OFF) # the emulator's build of the same sources is sanitized instead
  add_compile_options(-fsanitize=${VOLUTE_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_compile_definitions(_GLIBCXX_ASSERTIONS VOLUTE_SANITIZED)
  add_link_options(-fsanitize=${VOLUTE_SANITIZE})
endif()

# volute_sources(VARIABLE FOLDER...) lists the sources in and below those folders. A new file changes its folder's
# time, and so is found by the next build.
function(volute_sources variable)
  set(sources)
  foreach(folder IN LISTS ARGN)
    file(GLOB_RECURSE found RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} LIST_DIRECTORIES true ${folder}/*.cpp)
    set(folders ${folder} ${found})
    list(FILTER folders EXCLUDE REGEX "\\.cpp$")
    list(FILTER found INCLUDE REGEX "\\.cpp$")
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${folders})
    list(APPEND sources ${found})
  endforeach()
  set(${variable} ${sources} PARENT_SCOPE)
endfunction()

# Parsing the libraries' headers outweighs the project's own code, so the sources of a folder compile a dozen at a time.
# Their unnamed namespaces must therefore not clash. -DCMAKE_UNITY_BUILD=OFF compiles them one by one.
function(volute_compile_by_folder target)
  if(DEFINED CMAKE_UNITY_BUILD AND NOT CMAKE_UNITY_BUILD)
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  foreach(source IN LISTS sources)
    cmake_path(GET source PARENT_PATH folder)
    string(MAKE_C_IDENTIFIER "in_${folder}" group)
    list(LENGTH ${group} earlier)
    list(APPEND ${group} ${source})
    math(EXPR dozen "${earlier} / 12")
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group}_${dozen})
  endforeach()
endfunction()

add_subdirectory(core)
add_subdirectory(gpu)
if(VOLUTE_WINDOW)
  add_subdirectory(ui)
endif()
add_subdirectory(app)
add_subdirectory(resources)
if(VOLUTE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
