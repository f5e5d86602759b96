# The Python package. It is put together in the build folder as python/volute, where the tests find it.
if(NOT SKBUILD)
  set(Python_EXECUTABLE ${VOLUTE_PYTHON})
endif()
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
execute_process(COMMAND ${Python_EXECUTABLE} -m nanobind --cmake_dir OUTPUT_VARIABLE nanobind_ROOT
  OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)

set(package ${PROJECT_BINARY_DIR}/python/volute)
file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} *.cpp)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${CMAKE_CURRENT_SOURCE_DIR} ${CMAKE_CURRENT_SOURCE_DIR}/volute)
nanobind_add_module(volute-python NB_DOMAIN volute NB_SUPPRESS_WARNINGS NOMINSIZE PROTECT_STACK ${sources})
get_target_property(nanobind_library volute-python LINK_LIBRARIES)
set_target_properties(${nanobind_library} PROPERTIES EXPORT_COMPILE_COMMANDS OFF COMPILE_OPTIONS "-w;-fno-strict-aliasing")

# Only its entry is visible, so that no symbol of Volute's can meet one of h5py's or PyTorch's.
function(volute_python_module target folder)
  volute_compile_by_folder(${target})
  target_link_libraries(${target} PRIVATE volute_core)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL)
  set_target_properties(${target} PROPERTIES OUTPUT_NAME _native LIBRARY_OUTPUT_DIRECTORY ${folder}
    BUILD_WITH_INSTALL_RPATH ON INSTALL_RPATH $<IF:$<BOOL:${SKBUILD}>,$ORIGIN,$ORIGIN/../../lib>)
endfunction()
volute_python_module(volute-python ${package})

if(SKBUILD)
  install(TARGETS volute-python volute-base LIBRARY DESTINATION volute COMPONENT python)
  # For a wheel that goes to a machine without DCMTK.
  file(GLOB dictionaries /usr/share/*dcmtk*/dicom.dic)
  install(FILES ${dictionaries} DESTINATION volute COMPONENT python)
  if(TARGET volute-cuda)
    add_dependencies(volute-python volute-cuda)
    install(TARGETS volute-cuda LIBRARY DESTINATION volute COMPONENT python)
  endif()
  return()
endif()

file(MAKE_DIRECTORY ${package})
file(GLOB modules RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/volute volute/*.py*)
foreach(module IN LISTS modules)
  file(CREATE_LINK ${CMAKE_CURRENT_SOURCE_DIR}/volute/${module} ${package}/${module} SYMBOLIC)
endforeach()

# For the GPU bundle, whose machine may have any Python from 3.12 on.
set(VOLUTE_STABLE_PYTHON_HEADERS "" CACHE PATH "The headers of Python 3.12, for a module with the stable interface")
if(VOLUTE_STABLE_PYTHON_HEADERS)
  add_library(volute-python-stable MODULE EXCLUDE_FROM_ALL ${sources} ${NB_DIR}/src/nb_combined.cpp)
  volute_python_module(volute-python-stable ${CMAKE_CURRENT_BINARY_DIR})
  set_source_files_properties(${NB_DIR}/src/nb_combined.cpp PROPERTIES COMPILE_OPTIONS "-w;-fno-strict-aliasing")
  set_target_properties(volute-python-stable PROPERTIES PREFIX "" SUFFIX .abi3.so CXX_VISIBILITY_PRESET hidden
    EXPORT_COMPILE_COMMANDS OFF)
  target_compile_definitions(volute-python-stable PRIVATE Py_LIMITED_API=0x030C0000 NB_DOMAIN=volute)
  # The bundle's libraries then find each other without LD_LIBRARY_PATH, which would mislead Python's own.
  target_link_options(volute-python-stable PRIVATE LINKER:--disable-new-dtags)
  target_include_directories(volute-python-stable SYSTEM PRIVATE ${VOLUTE_STABLE_PYTHON_HEADERS} ${NB_DIR}/include
    ${NB_DIR}/ext/robin_map/include)
endif()
