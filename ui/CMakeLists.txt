find_package(Qt6 6.4 REQUIRED COMPONENTS Widgets)
find_package(nlohmann_json REQUIRED)
# Without a list of components, VTK looks for Qt 5.
find_package(VTK REQUIRED COMPONENTS
  CommonCore CommonDataModel InteractionStyle RenderingCore RenderingFreeType RenderingOpenGL2 RenderingUI
  RenderingVolume RenderingVolumeOpenGL2)

volute_sources(sources model widgets image scan job dialogs shell)
add_library(volute_ui STATIC ${sources} ../resources/volute.qrc)
volute_compile_by_folder(volute_ui)
set_target_properties(volute_ui PROPERTIES AUTOMOC ON AUTORCC ON)
target_link_libraries(volute_ui PUBLIC volute_core Qt6::Widgets VTK::CommonCore PRIVATE nlohmann_json::nlohmann_json ${VTK_LIBRARIES})
vtk_module_autoinit(TARGETS volute_ui MODULES ${VTK_LIBRARIES})
