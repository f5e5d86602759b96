# The tests compile these same sources against the emulator.
set(sources
  convolve.cu
  cuda_backend.cpp
  deapodiser.cu
  fft.cpp
  interpolate.cu
  items.cu
  module.cpp
  reducer.cu
  spread.cu
  stream.cpp
  transform.cpp
  vectors.cu
  work_lists.cpp)
list(TRANSFORM sources PREPEND ${CMAKE_CURRENT_SOURCE_DIR}/)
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

# The last also gives PTX, which the driver compiles for later GPUs.
set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 86-real 89-real 90 CACHE STRING "GPU architectures")
enable_language(CUDA)
find_package(CUDAToolkit REQUIRED)
# CMake 3.25.1 does not know nvcc's flag for C++20.
set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

add_library(volute-cuda MODULE ${sources})
set_target_properties(volute-cuda PROPERTIES
  CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden CXX_VISIBILITY_PRESET hidden
  CUDA_COMPILER_LAUNCHER "${CMAKE_CXX_COMPILER_LAUNCHER}")
target_compile_definitions(volute-cuda PRIVATE VOLUTE_VERSION="${PROJECT_VERSION}")
# Without contraction, the device does the same arithmetic as the emulator. ptxas warns if a kernel spills registers
# or keeps an array in local memory.
list(JOIN VOLUTE_HOST_FLAGS "," host_flags)
target_compile_options(volute-cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--fmad=false;-lineinfo;-Xptxas=--warn-on-spills,--warn-on-local-memory-usage;-Xcompiler=${host_flags}>")
target_link_libraries(volute-cuda PRIVATE volute-base CUDA::cudart_static CUDA::cufft)
target_link_options(volute-cuda PRIVATE LINKER:--exclude-libs,ALL)
