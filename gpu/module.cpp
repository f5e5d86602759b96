// What the module offers to the program that loads it.
#include "core/base/stopwatch.hpp"
#include "core/base/text.hpp"
#include "core/compute/gpu_module.hpp"
#include "gpu/cuda_backend.hpp"
#include "gpu/fft.hpp"
#include "gpu/vectors.hpp"

namespace volute::gpu {
namespace {

std::string cudaVersionText(int number) { return text("{}.{}", number / 1000, number % 1000 / 10); }

/// Without a driver, cudaGetDeviceCount says that the driver is too old; the driver's version tells the two apart.
void requireDevice() {
    int driver = 0;
    check(cudaDriverGetVersion(&driver), "asking for the driver's version");
    if (driver == 0) {
        throw refusal("no NVIDIA driver is installed", "If this machine has an NVIDIA GPU, install its driver.");
    }
    int devices = 0;
    const cudaError_t status = cudaGetDeviceCount(&devices);
    if (status == cudaErrorInsufficientDriver) {
        throw refusal(text("the NVIDIA driver is too old: it supports CUDA {} and this build needs {}",
                           cudaVersionText(driver), cudaVersionText(CUDART_VERSION)),
                      "Update the driver, or build with an older CUDA toolkit.");
    }
    if (status == cudaErrorNoDevice || (status == cudaSuccess && devices == 0)) {
        throw refusal("the NVIDIA driver finds no GPU", "Check nvidia-smi and CUDA_VISIBLE_DEVICES.");
    }
    check(status, "starting the driver");
}

std::unique_ptr<Backend> open(std::size_t threads) {
    constexpr int oldestArchitecture = 75;
    requireDevice();
    cudaDeviceProp device{};
    check(cudaGetDeviceProperties(&device, 0), "asking for its properties");
    const std::string name = std::data(device.name);
    const int architecture = 10 * device.major + device.minor;
    if (architecture < oldestArchitecture) {
        throw refusal(text("the GPU is too old: {} has compute capability {}.{}", name, device.major, device.minor),
                      "Use a GPU of capability 7.5 (Turing) or later.");
    }
    return makeCudaBackend(text("{} (sm_{}, cuFFT {})", name, architecture, Fft::libraryVersion()), threads);
}

double fftMilliseconds(const Extent& grid, std::size_t coils, std::size_t runs) {
    const auto stream = Stream::create();
    const std::size_t count = volumeOf(grid) * coils;
    Buffer<float> zeros = stream->allocate<float>(count, "the benchmark");
    Buffer<Complex> values = stream->allocate<Complex>(count, "the benchmark");
    fill(*stream, zeros, 0);
    squareRoot(*stream, zeros, values);
    Fft fft(*stream, grid, coils);
    return bestMilliseconds(runs, [&] {
        fft.forward(values);
        stream->wait();
    });
}

double copyMilliseconds(std::size_t bytes, std::size_t runs) {
    const auto stream = Stream::create();
    const Buffer<std::byte> from = stream->allocate<std::byte>(bytes, "the benchmark");
    Buffer<std::byte> to = stream->allocate<std::byte>(bytes, "the benchmark");
    return bestMilliseconds(runs, [&] {
        stream->copy(from, to);
        stream->wait();
    });
}

} // namespace
} // namespace volute::gpu

const volute::GpuModule* voluteGpuModule() {
    using namespace volute::gpu;
    static constexpr volute::GpuModule module{VOLUTE_VERSION, open, fftMilliseconds, copyMilliseconds};
    return &module;
}
