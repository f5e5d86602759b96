// What the module offers to the program that loads it.
#include "core/base/scope_exit.hpp"
#include "core/base/text.hpp"
#include "core/compute/gpu_module.hpp"
#include "gpu/cuda_backend.hpp"
#include "gpu/fft.hpp"
#include "gpu/vectors.hpp"

namespace volute::gpu {
namespace {

std::string cudaVersionText(int number) { return text("{}.{}", number / 1000, number % 1000 / 10); }

/// Without a driver, cudaGetDeviceCount says that the driver is too old; the driver's version tells the two apart,
/// and is returned.
int requireDevice() {
    int driver = 0;
    check(cudaDriverGetVersion(&driver), "asking for the driver's version");
    if (driver == 0) {
        throw refusal("no NVIDIA driver is installed", "If this machine has an NVIDIA GPU, install its driver.");
    }
    int devices = 0;
    const cudaError_t status = cudaGetDeviceCount(&devices);
    if (status == cudaErrorInsufficientDriver) {
        // A driver runs the programs of every CUDA of its own major version.
        constexpr int major = CUDART_VERSION / 1000;
        throw refusal(text("the NVIDIA driver is too old: it supports CUDA {} and this build needs {}.0",
                           cudaVersionText(driver), major),
                      major == 12 ? "Update the driver to 525 or later."
                                  : "Update the driver (CUDA 13 needs 580), or use a build with CUDA 12.");
    }
    if (status == cudaErrorNoDevice || (status == cudaSuccess && devices == 0)) {
        throw refusal("the NVIDIA driver finds no GPU", "Check nvidia-smi and CUDA_VISIBLE_DEVICES.");
    }
    check(status, "starting the driver");
    return driver;
}

int currentOrdinal() {
    int ordinal = 0;
    check(cudaGetDevice(&ordinal), "asking for the current GPU");
    return ordinal;
}

void onCard(int ordinal, const std::function<void()>& work) {
    requireDevice();
    const int before = currentOrdinal();
    check(cudaSetDevice(ordinal), "choosing the GPU");
    const ScopeExit back([=] { static_cast<void>(before == ordinal ? cudaSuccess : cudaSetDevice(before)); });
    work();
}

GpuCard currentCard() {
    const int driver = requireDevice();
    cudaDeviceProp device{};
    check(cudaGetDeviceProperties(&device, currentOrdinal()), "asking for its properties");
    GpuCard card{std::data(device.name), 10 * device.major + device.minor, device.multiProcessorCount,
                 static_cast<double>(device.totalGlobalMem), driver};
    constexpr int volta = 70;
    if (card.architecture < VOLUTE_OLDEST_ARCHITECTURE) {
        throw refusal(text("the GPU is too old: {} has compute capability {}.{}, and this build starts at {}.{}",
                           card.name, device.major, device.minor, VOLUTE_OLDEST_ARCHITECTURE / 10,
                           VOLUTE_OLDEST_ARCHITECTURE % 10),
                      card.architecture >= volta ? "Use Volute's package, or another build with CUDA 12."
                                                 : "Use a V100 or a later GPU.");
    }
    return card;
}

std::pair<std::string, std::string> findFft(const GpuCard& card) {
    const CufftLibrary library(card);
    return {library.file, library.version};
}

std::unique_ptr<Backend> openBackend(const GpuSettings& settings) { return makeCudaBackend(currentCard(), settings); }

double fftMilliseconds(const Extent& grid, std::size_t coils, std::size_t runs) {
    const auto stream = Stream::create();
    const std::size_t count = volumeOf(grid) * coils;
    Buffer<float> zeros = stream->allocate<float>(count, "the benchmark");
    Buffer<Complex> values = stream->allocate<Complex>(count, "the benchmark");
    fill(*stream, zeros, 0);
    squareRoot(*stream, zeros, values);
    FftPlans plans(*stream, CufftLibrary(currentCard()));
    const auto inBatchesOf = [&](std::size_t batch) {
        Fft fft(plans, grid, batch);
        return stream->bestTimesOf(runs + 1, [&] { fft.forward(values); }).front().second;
    };
    return std::min(inBatchesOf(coils), inBatchesOf(coils % wideLanes == 0 ? wideLanes : 1));
}

double copyMilliseconds(std::size_t bytes, std::size_t runs) {
    const auto stream = Stream::create();
    const Buffer<std::byte> from = stream->allocate<std::byte>(bytes, "the benchmark");
    Buffer<std::byte> to = stream->allocate<std::byte>(bytes, "the benchmark");
    return stream->bestTimesOf(runs + 1, [&] { stream->copy(from, to); }).front().second;
}

} // namespace
} // namespace volute::gpu

const volute::GpuModule* voluteGpuModule() {
    using namespace volute::gpu;
    static const std::string version = volute::text("{}{}", VOLUTE_VERSION, volute::gpuInterface);
    static const volute::GpuModule module{version.c_str(),  currentCard, findFft, openBackend, fftMilliseconds,
                                          copyMilliseconds, timeKernels, onCard,  inStream};
    return &module;
}
