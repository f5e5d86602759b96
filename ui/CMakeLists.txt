find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets)
# Without a list of components, VTK looks for Qt 5.
find_package(VTK REQUIRED COMPONENTS
  CommonCore CommonDataModel InteractionStyle RenderingCore RenderingFreeType RenderingOpenGL2 RenderingUI
  RenderingVolume RenderingVolumeOpenGL2)

add_library(volute_ui STATIC
  application.cpp
  banner.cpp
  controls.cpp
  document.cpp
  export_dialog.cpp
  findings_panel.cpp
  image_controls.cpp
  image_panel.cpp
  import_dialog.cpp
  main_window.cpp
  network_panel.cpp
  options_panel.cpp
  plane_canvas.cpp
  plot.cpp
  readout_panel.cpp
  remedies.cpp
  scan_panel.cpp
  signal_map_view.cpp
  stage_strip.cpp
  start_page.cpp
  theme.cpp
  trajectory_panel.cpp
  trajectory_sketch.cpp
  trajectory_view.cpp
  volume_view.cpp
  vtk_widget.cpp
  workbench.cpp
  worker.cpp
  ../resources/volute.qrc)
volute_compile_by_folder(volute_ui)
set_target_properties(volute_ui PROPERTIES AUTOMOC ON AUTORCC ON)
target_link_libraries(volute_ui PUBLIC volute_core Qt6::Widgets VTK::CommonCore PRIVATE ${VTK_LIBRARIES})
vtk_module_autoinit(TARGETS volute_ui MODULES ${VTK_LIBRARIES})
