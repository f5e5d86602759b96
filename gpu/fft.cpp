#include "gpu/fft.hpp"

#include "core/base/text.hpp"

#include <cufft.h>

namespace volute::gpu {
namespace {

constexpr const char* planning = "planning the FFT";

void checkFft(cufftResult status, const char* stage) {
    if (status == CUFFT_ALLOC_FAILED) {
        throw refusal(text("the GPU is out of memory in {}", stage),
                      {"Use [[device cpu]] or a smaller [[matrix]], or stop other programs on the GPU.",
                       {setting("device", "cpu")}});
    }
    if (status != CUFFT_SUCCESS) {
        throw deviceFailure(stage, text("cuFFT status {}", static_cast<int>(status)));
    }
}

} // namespace

Fft::Plan::Plan(Stream& owner) : stream(owner) { checkFft(cufftCreate(&handle), planning); }

Fft::Plan::~Plan() {
    stream.waitBeforeRelease();
    if (cufftDestroy(handle) != CUFFT_SUCCESS) {
        stream.deferFailure("freeing the FFT's plan", "cuFFT refused");
    }
}

Fft::Fft(Stream& stream, const Extent& grid, std::size_t batch)
    : plan_(stream), batchValues_(volumeOf(grid) * batch), workArea_(makePlan(grid, batch)) {}

// The work area is the stream's own, so that running out of memory is reported like any other allocation.
Buffer<std::byte> Fft::makePlan(const Extent& grid, std::size_t batch) {
    std::vector<long long> slowestFirst;
    for (std::size_t axis = dimensionsOf(grid); axis-- > 0;) {
        slowestFirst.push_back(static_cast<long long>(grid[axis]));
    }
    const auto cells = static_cast<long long>(volumeOf(grid));
    std::size_t workBytes = 0;
    checkFft(cufftSetAutoAllocation(plan_.handle, 0), planning);
    checkFft(cufftMakePlanMany64(plan_.handle, static_cast<int>(slowestFirst.size()), slowestFirst.data(), nullptr, 1,
                                 cells, nullptr, 1, cells, CUFFT_C2C, static_cast<long long>(batch), &workBytes),
             planning);
    Buffer<std::byte> workArea = plan_.stream.allocate<std::byte>(std::max<std::size_t>(workBytes, 1), "the FFT");
    checkFft(cufftSetWorkArea(plan_.handle, plan_.stream.view(workArea).address()), planning);
    checkFft(cufftSetStream(plan_.handle, plan_.stream.handle()), planning);
    // Planning may leave copies of its tables on the default stream, which ours does not wait for.
    check(cudaStreamSynchronize(nullptr), planning);
    return workArea;
}

void Fft::forward(Buffer<Complex>& grid) { run(grid, CUFFT_FORWARD); }

void Fft::backward(Buffer<Complex>& grid) { run(grid, CUFFT_INVERSE); }

void Fft::run(Buffer<Complex>& grid, int direction) {
    cufftComplex* values = plan_.stream.view(grid).as<cufftComplex>().address();
    for (std::size_t first = 0; first + batchValues_ <= grid.size(); first += batchValues_) {
        plan_.stream.queued(cudaSuccess, "the FFT");
        checkFft(cufftExecC2C(plan_.handle, values + first, values + first, direction), "the FFT");
    }
}

std::string Fft::libraryVersion() {
    int number = 0;
    checkFft(cufftGetVersion(&number), "starting cuFFT");
    return text("{}.{}.{}", number / 1000, number % 1000 / 100, number % 100);
}

} // namespace volute::gpu
