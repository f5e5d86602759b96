find_package(CLI11 REQUIRED)

add_library(volute_command_line STATIC child_process.cpp command_line.cpp gui.cpp terminal.cpp)
target_link_libraries(volute_command_line PUBLIC volute_core PRIVATE CLI11::CLI11)

volute_sources(commands commands)
add_executable(volute main.cpp ${commands})
target_link_libraries(volute PRIVATE volute_command_line)
# GCC 12 sees a use after free in the list of names that parseChoice is given.
target_compile_options(volute PRIVATE $<$<CXX_COMPILER_ID:GNU>:-Wno-use-after-free>)
volute_compile_by_folder(volute)

# The program of scripts/gpu-bundle.
volute_sources(steps gpu_check)
add_executable(volute-gpu-check ${steps})
target_link_libraries(volute-gpu-check PRIVATE volute_core CLI11::CLI11 ${CMAKE_DL_LIBS})
volute_compile_by_folder(volute-gpu-check)

if(TARGET volute-cuda)
  add_dependencies(volute volute-cuda)
  add_dependencies(volute-gpu-check volute-cuda)
endif()

if(VOLUTE_WINDOW)
  add_executable(volute-gui gui_main.cpp)
  target_link_libraries(volute-gui PRIVATE volute_command_line volute_ui)
endif()
