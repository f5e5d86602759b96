find_package(CLI11 REQUIRED)

add_library(volute_command_line STATIC command_line.cpp gui.cpp terminal.cpp)
target_link_libraries(volute_command_line PUBLIC volute_core PRIVATE CLI11::CLI11)

add_executable(volute main.cpp bench_nufft.cpp info.cpp recon.cpp simulate.cpp)
target_link_libraries(volute PRIVATE volute_command_line)

if(VOLUTE_WINDOW)
  add_executable(volute-gui gui_main.cpp)
  target_link_libraries(volute-gui PRIVATE volute_command_line volute_ui)
endif()
