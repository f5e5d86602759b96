find_package(Threads REQUIRED)
find_package(PkgConfig REQUIRED)
find_package(DCMTK CONFIG REQUIRED)
find_package(Eigen3 3.4 REQUIRED NO_MODULE)
find_package(hwy REQUIRED)
find_package(ISMRMRD REQUIRED) # also brings the serial HDF5 that matio uses
find_package(nlohmann_json REQUIRED)
find_package(OpenSSL REQUIRED COMPONENTS Crypto)
find_package(PNG REQUIRED)
find_package(Protobuf REQUIRED)
find_package(ONNX REQUIRED) # its CMake file needs Protobuf found first
find_package(pugixml REQUIRED)
find_package(tomlplusplus REQUIRED)
find_package(ZLIB REQUIRED)
pkg_check_modules(FFTW REQUIRED IMPORTED_TARGET fftw3f)
pkg_check_modules(MATIO REQUIRED IMPORTED_TARGET GLOBAL matio)
pkg_check_modules(QHULL REQUIRED IMPORTED_TARGET qhull_r)
pkg_check_modules(ZIP REQUIRED IMPORTED_TARGET GLOBAL libzip)
# Debian's CMake file for NIfTI names a library that does not exist.
find_library(NIFTI_LIBRARY nifti2 REQUIRED)
find_path(NIFTI_INCLUDE_DIR nifti2_io.h PATH_SUFFIXES nifti REQUIRED)

# Shared, so that the program and the CUDA module have one counting allocator between them.
add_library(volute-base SHARED base/finding.cpp base/memory.cpp base/task_tally.cpp base/text.cpp base/thread_pool.cpp
  base/uncleared_array.cpp base/version.cpp)
target_include_directories(volute-base PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(volute-base PUBLIC Threads::Threads)
set_source_files_properties(base/version.cpp PROPERTIES COMPILE_DEFINITIONS VOLUTE_VERSION="${PROJECT_VERSION}")

# The numerics, free of file formats.
add_library(volute_numerics STATIC
  compute/gpu_module.cpp
  compute/operations.cpp
  compute/watch.cpp
  compute/cpu/column_fft.cpp
  compute/cpu/convolution_kernels.cpp
  compute/cpu/cpu_backend.cpp
  compute/cpu/cpu_filter.cpp
  compute/cpu/cpu_transform.cpp
  compute/cpu/fft_kernels.cpp
  compute/cpu/gridding_kernels.cpp
  compute/cpu/item_loops.cpp
  compute/cpu/padded_fft.cpp
  compute/cpu/plane_sweep.cpp
  compute/cpu/row_fft.cpp
  compute/cpu/vector_kernels.cpp
  network/axis_rule.cpp
  network/model.cpp
  network/neighbours.cpp
  network/network.cpp
  network/schedule.cpp
  network/sites.cpp
  nufft/delaunay.cpp
  nufft/density.cpp
  nufft/density_analytic.cpp
  nufft/density_lattice.cpp
  nufft/density_voronoi.cpp
  nufft/kernel_design.cpp
  nufft/nufft.cpp
  nufft/sample_placement.cpp
  nufft/sites.cpp
  nufft/toeplitz.cpp
  nufft/trajectory_gradient.cpp
  recon/coil_blocks.cpp
  recon/coil_maps.cpp
  recon/coil_mixing.cpp
  recon/conjugate_gradients.cpp
  recon/delay_fit.cpp
  recon/encoding.cpp
  recon/espirit.cpp
  recon/gridding.cpp
  recon/image_network.cpp
  recon/iterative.cpp
  recon/joint_maps.cpp
  recon/learned.cpp
  recon/linear_algebra.cpp
  recon/measurement.cpp
  recon/metrics.cpp
  recon/off_resonance.cpp
  recon/opposed_spokes.cpp
  recon/priors.cpp
  recon/sample_rows.cpp
  recon/separable.cpp
  recon/shading.cpp
  recon/solvers.cpp
  recon/stack.cpp
  scan/coil_survey.cpp
  scan/conventions.cpp
  scan/coverage.cpp
  scan/delays.cpp
  scan/frames.cpp
  scan/generators.cpp
  scan/geometry.cpp
  scan/image.cpp
  scan/limits.cpp
  scan/matrix_inference.cpp
  scan/overview.cpp
  scan/phantom.cpp
  scan/plane.cpp
  scan/sample_screening.cpp
  scan/sample_store.cpp
  scan/scan.cpp
  scan/screening.cpp
  scan/selection.cpp
  scan/simulation.cpp
  scan/spikes.cpp
  scan/spiral_design.cpp
  scan/third_column.cpp
  scan/trajectories.cpp
  scan/units.cpp
  selftest/conformance.cpp
  selftest/exact_sum.cpp
  selftest/gpu_benchmark.cpp
  selftest/item_cases.cpp
  selftest/method_check.cpp
  selftest/network_cases.cpp
  selftest/operator_cases.cpp
  selftest/repetition.cpp
  selftest/transform_cases.cpp
  selftest/vector_cases.cpp)
target_link_libraries(volute_numerics PUBLIC volute-base PRIVATE Eigen3::Eigen hwy::hwy PkgConfig::FFTW PkgConfig::QHULL ${CMAKE_DL_LIBS})
# The kernels keep vectors in arrays, which needs a fixed vector size. SSSE3 would add nothing to SSE4.
set_source_files_properties(compute/cpu/convolution_kernels.cpp compute/cpu/fft_kernels.cpp compute/cpu/gridding_kernels.cpp compute/cpu/vector_kernels.cpp PROPERTIES
  COMPILE_DEFINITIONS "HWY_DISABLED_TARGETS=(HWY_SSSE3|HWY_SVE|HWY_SVE2|HWY_SVE_256|HWY_SVE2_128|HWY_RVV)")

if(VOLUTE_SANITIZE MATCHES "fuzzer")
  # No fuzz target runs these, and instrumenting them takes Clang many minutes.
  set_source_files_properties(compute/cpu/fft_kernels.cpp compute/cpu/gridding_kernels.cpp PROPERTIES COMPILE_OPTIONS "-fno-sanitize=all;-O0")
endif()

# Files and the pipeline.
add_library(volute_core STATIC
  batch/folder.cpp
  batch/lock_file.cpp
  batch/outcome.cpp
  batch/plan.cpp
  io/acquisitions.cpp
  io/array_file.cpp
  io/array_samples.cpp
  io/array_scan.cpp
  io/axis_matching.cpp
  io/axis_roles.cpp
  io/bundle_reader.cpp
  io/bundle_writer.cpp
  io/cfl.cpp
  io/dicom_reference.cpp
  io/dicom_values.cpp
  io/dicom_writer.cpp
  io/export_image.cpp
  io/hdf5.cpp
  io/hdf5_arrays.cpp
  io/hdf5_heap.cpp
  io/hdf5_writer.cpp
  io/image_array.cpp
  io/input_file.cpp
  io/ismrmrd_file.cpp
  io/ismrmrd_header.cpp
  io/ismrmrd_image.cpp
  io/ismrmrd_reader.cpp
  io/ismrmrd_record.cpp
  io/ismrmrd_writer.cpp
  io/joined_arrays.cpp
  io/mat.cpp
  io/nifti.cpp
  io/npy.cpp
  io/npz.cpp
  io/onnx.cpp
  io/onnx_metadata.cpp
  io/onnx_node.cpp
  io/onnx_operators.cpp
  io/onnx_windows.cpp
  io/open_scan.cpp
  io/output_file.cpp
  io/png.cpp
  io/readout_walk.cpp
  io/record_scan.cpp
  io/reference.cpp
  io/sha256.cpp
  io/shipped_model.cpp
  io/side_arrays.cpp
  io/stored_array.cpp
  io/text_table.cpp
  io/twix.cpp
  io/twix_protocol.cpp
  pipeline/capture.cpp
  pipeline/coil_plan.cpp
  pipeline/delay_correction.cpp
  pipeline/derived_images.cpp
  pipeline/device.cpp
  pipeline/gridding_job.cpp
  pipeline/image_space.cpp
  pipeline/incident.cpp
  pipeline/iterative_job.cpp
  pipeline/job.cpp
  pipeline/job_stages.cpp
  pipeline/memory_forecast.cpp
  pipeline/memory_plan.cpp
  pipeline/memory_planner.cpp
  pipeline/network_arrays.cpp
  pipeline/network_job.cpp
  pipeline/normalise.cpp
  pipeline/option_scope.cpp
  pipeline/option_values.cpp
  pipeline/placement.cpp
  pipeline/prepare.cpp
  pipeline/recheck.cpp
  pipeline/recipe.cpp
  pipeline/recipe_file.cpp
  pipeline/reconstruct.cpp
  pipeline/report.cpp
  pipeline/report_json.cpp
  pipeline/section_maps.cpp
  pipeline/session.cpp
  pipeline/shell_command.cpp
  pipeline/side_images.cpp
  pipeline/slice_problem.cpp
  pipeline/weighting.cpp)
set_source_files_properties(io/shipped_model.cpp PROPERTIES
  COMPILE_OPTIONS -Wa,-I${PROJECT_SOURCE_DIR}/resources/model OBJECT_DEPENDS ${PROJECT_SOURCE_DIR}/resources/model/unet.onnx)
target_include_directories(volute_core SYSTEM PRIVATE ${NIFTI_INCLUDE_DIR})
target_compile_definitions(volute_core PRIVATE ZLIB_CONST)
target_link_libraries(volute_core
  PUBLIC volute_numerics
  PRIVATE DCMTK::dcmdata PkgConfig::ZIP ISMRMRD::ISMRMRD nlohmann_json::nlohmann_json onnx_proto OpenSSL::Crypto PkgConfig::MATIO PNG::PNG pugixml::pugixml
          tomlplusplus::tomlplusplus ZLIB::ZLIB ${NIFTI_LIBRARY})

volute_compile_by_folder(volute-base)
volute_compile_by_folder(volute_numerics)
volute_compile_by_folder(volute_core)
# Eigen takes over a minute, which no neighbour should wait for.
set_source_files_properties(recon/linear_algebra.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

# The installed library. It shows nothing but volute::api.
set_target_properties(volute_numerics volute_core PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
add_library(volute_api SHARED api/volute.cpp)
set_target_properties(volute_api PROPERTIES OUTPUT_NAME volute EXPORT_NAME volute VERSION ${PROJECT_VERSION} SOVERSION 0
  CXX_VISIBILITY_PRESET hidden VISIBILITY_INLINES_HIDDEN ON)
target_include_directories(volute_api PUBLIC $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}/api>)
target_compile_features(volute_api PUBLIC cxx_std_20)
target_link_libraries(volute_api PRIVATE volute_core)
target_link_options(volute_api PRIVATE LINKER:--exclude-libs,ALL)
