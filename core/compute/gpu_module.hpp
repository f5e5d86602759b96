#pragma once

#include "core/compute/backend.hpp"
#include "core/compute/gpu_tuning.hpp"

#include <functional>

namespace volute {

struct GpuCard {
    std::string name;
    /// Its compute capability, in tenths.
    int architecture = 0;
    int multiprocessors = 0;
    double totalBytes = 0;
    /// The latest CUDA that its driver supports, such as 12040 for 12.4.
    int driverVersion = 0;
};

struct GpuSettings {
    /// The host's.
    std::size_t threads = 0;
    /// In place of the table's. Other kernels than the table's are only in a module that is built for the sweep.
    std::optional<GpuTuning> tuning;
    /// Without it each buffer is an allocation of its own size, as compute-sanitizer needs.
    bool reusesMemory = true;
};

/// A stage's name, and its milliseconds on the device.
using KernelTimes = std::vector<std::pair<std::string, double>>;

/// Follows the program's version in a module's. Raise it with each change to what the two share: this file, Backend or
/// the item kernels.
inline constexpr std::string_view gpuInterface = ", interface 6";

/// The CUDA backend is a module, so that the program starts on machines without the CUDA libraries.
struct GpuModule {
    /// Of the Volute that it was built with, and gpuInterface. This member must stay first.
    const char* version;
    /// The thread's current GPU, which this does not start. That is the first one, unless the caller has chosen
    /// another. Refuses, and says why, if there is none that can be used.
    GpuCard (*card)();
    /// Loads a cuFFT that suits a card, and returns its file and its version. Refuses if there is none.
    std::pair<std::string, std::string> (*findFft)(const GpuCard& card);
    /// Throws what those two do, or a failure if the GPU does not start.
    std::unique_ptr<Backend> (*openWith)(const GpuSettings& settings);
    /// The best time of cuFFT alone on this many grids, and of a copy within the device. They bound a NUFFT's.
    double (*fftMilliseconds)(const Extent& grid, std::size_t coils, std::size_t runs);
    double (*copyMilliseconds)(std::size_t bytes, std::size_t runs);
    /// Of what `work` queues on a backend from this module, in the order of their first launches. Each is the best of
    /// the runs.
    KernelTimes (*timeKernels)(Backend& backend, std::size_t runs, const std::function<void()>& work);
    /// Makes this visible GPU the thread's current one while `work` runs.
    void (*onCard)(int ordinal, const std::function<void()>& work);
    /// What `work` queues on a backend takes its place in a caller's CUDA stream: after all that is queued there, and
    /// before all that will be. The host does not wait, not even when `work` lets go of borrowed memory.
    void (*inStream)(Backend& backend, void* stream, const std::function<void()>& work);

    [[nodiscard]] std::unique_ptr<Backend> open(std::size_t threads) const { return openWith({threads}); }
};

/// Loads the file that $VOLUTE_CUDA_MODULE names, or else libvolute-cuda.so from beside libvolute-base.so. Throws an
/// Error that says why if it cannot. A module stays loaded.
const GpuModule& loadGpuModule();

} // namespace volute

/// The module's one exported function.
extern "C" [[gnu::visibility("default")]] const volute::GpuModule* voluteGpuModule();
