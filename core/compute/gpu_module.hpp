#pragma once

#include "core/compute/backend.hpp"

namespace volute {

/// The CUDA backend is a module, so that the program starts on machines without the CUDA libraries.
struct GpuModule {
    /// Of the Volute that it was built with. This member must stay first.
    const char* version;
    /// Throws an Error that says why, if there is no usable GPU. `threads` are the host's.
    std::unique_ptr<Backend> (*open)(std::size_t threads);
    /// The best time of cuFFT alone on this many grids, and of a copy within the device. They bound a NUFFT's.
    double (*fftMilliseconds)(const Extent& grid, std::size_t coils, std::size_t runs);
    double (*copyMilliseconds)(std::size_t bytes, std::size_t runs);
};

/// Loads the file that $VOLUTE_CUDA_MODULE names, or else libvolute-cuda.so from beside libvolute-base.so. Throws an
/// Error that says why if it cannot. A module stays loaded.
const GpuModule& loadGpuModule();

} // namespace volute

/// The module's one exported function.
extern "C" [[gnu::visibility("default")]] const volute::GpuModule* voluteGpuModule();
