# The tests compile these same sources against the emulator.
file(GLOB sources *.cpp *.cu)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR})
set(VOLUTE_GPU_SOURCES ${sources} PARENT_SCOPE)

if(VOLUTE_CUDA)
  # The toolkit's own folder is rarely on the PATH.
  find_program(CMAKE_CUDA_COMPILER nvcc HINTS ENV CUDA_HOME PATH_SUFFIXES bin PATHS /usr/local/cuda)
endif()
if(NOT VOLUTE_CUDA OR NOT CMAKE_CUDA_COMPILER)
  message(STATUS "Building without the CUDA module")
  return()
endif()
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE nvcc_version)
if(NOT nvcc_version MATCHES "release ([0-9]+)" OR CMAKE_MATCH_1 LESS 12)
  message(STATUS "Building without the CUDA module: it needs CUDA 12 or later")
  return()
endif()

# enable_language would end the whole configuration over an nvcc that rejects the host's compiler.
set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CXX_COMPILER} CACHE FILEPATH "The compiler that nvcc calls")
file(WRITE ${CMAKE_CURRENT_BINARY_DIR}/probe.cu "#include <cufft.h>\n#include <span>\n__global__ void probe() {}\n")
execute_process(COMMAND ${CMAKE_CUDA_COMPILER} -ccbin ${CMAKE_CUDA_HOST_COMPILER} -std=c++20 -c probe.cu
  WORKING_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR} RESULT_VARIABLE failed OUTPUT_VARIABLE words ERROR_VARIABLE words)
if(failed)
  string(REGEX MATCH "[^\n]*(error|fatal)[^\n]*" reason "${words}")
  message(WARNING "Building without the CUDA module: ${CMAKE_CUDA_COMPILER} fails with ${CMAKE_CUDA_HOST_COMPILER} "
    "(${reason}). Name a compiler that it takes in CMAKE_CUDA_HOST_COMPILER.")
  return()
endif()

# From the V100 to Blackwell, as far as the toolkit goes. Code for 8.6 also runs on 8.9, that for 10.0 on 10.3, and that
# for 12.0 on 12.1. The driver compiles 9.0's PTX for any other.
if(NOT CMAKE_CUDA_ARCHITECTURES)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --list-gpu-code OUTPUT_VARIABLE known)
  set(CMAKE_CUDA_ARCHITECTURES)
  foreach(architecture 70 75 80 86 90 100 120)
    if(known MATCHES "sm_${architecture}\n")
      list(APPEND CMAKE_CUDA_ARCHITECTURES ${architecture}-real)
    endif()
  endforeach()
  list(APPEND CMAKE_CUDA_ARCHITECTURES 90-virtual)
endif()
string(REGEX MATCHALL "[0-9]+" numbers "${CMAKE_CUDA_ARCHITECTURES}")
list(SORT numbers COMPARE NATURAL)
list(APPEND numbers 70) # for "native" and "all"
list(GET numbers 0 oldest)
set(architectures ${CMAKE_CUDA_ARCHITECTURES})
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
# CMake 3.25.1 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

function(volute_cuda_module target)
  add_library(${target} MODULE ${sources})
  set_target_properties(${target} PROPERTIES
    CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden CUDA_ARCHITECTURES "${ARGN}"
    CUDA_COMPILER_LAUNCHER "${CMAKE_CXX_COMPILER_LAUNCHER}" BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $ORIGIN)
  target_compile_definitions(${target} PRIVATE VOLUTE_VERSION="${PROJECT_VERSION}" VOLUTE_OLDEST_ARCHITECTURE=${oldest})
  # Without contraction, the device does the same arithmetic as the emulator. ptxas warns if a kernel spills registers
  # or keeps an array in local memory.
  list(JOIN VOLUTE_HOST_FLAGS "," host_flags)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--fmad=false;-lineinfo;-Wno-deprecated-gpu-targets;-Xptxas=--warn-on-spills,--warn-on-local-memory-usage;-Xcompiler=${host_flags}>")
  # cuFFT is found at run time.
  target_link_libraries(${target} PRIVATE volute-base CUDA::cudart_static ${CMAKE_DL_LIBS})
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--no-undefined)
endfunction()

volute_cuda_module(volute-cuda ${architectures})

# With every variant of the kernels, for the bundle's sweep.
set(VOLUTE_SWEEP_ARCHITECTURES 90 CACHE STRING "The GPU architectures that the sweep is built for")
volute_cuda_module(volute-cuda-sweep ${VOLUTE_SWEEP_ARCHITECTURES})
set_target_properties(volute-cuda-sweep PROPERTIES EXCLUDE_FROM_ALL ON EXPORT_COMPILE_COMMANDS OFF)
target_compile_definitions(volute-cuda-sweep PRIVATE VOLUTE_GPU_SWEEP)
