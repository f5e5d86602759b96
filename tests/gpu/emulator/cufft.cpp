// cuFFT by FFTW in double precision, whose planner is apart from the single-precision one of the CPU backend.
#include "tests/gpu/emulator/internals.hpp"

#include <cufft.h>
#include <fftw3.h>

#include <algorithm>
#include <complex>
#include <map>
#include <mutex>
#include <vector>

namespace emulator {
namespace {

struct FftPlan {
    std::vector<int> sizes;
    std::size_t cells = 1;
    std::size_t batch = 0;
    void* workArea = nullptr;
    cudaStream_t stream = nullptr;

    [[nodiscard]] std::size_t bytes() const { return cells * batch * sizeof(cufftComplex); }
};

std::mutex planMutex;
std::map<cufftHandle, FftPlan> plans;
cufftHandle lastHandle = 0;

template <class Use> cufftResult withPlan(cufftHandle handle, const Use& use) {
    const std::scoped_lock lock(planMutex);
    if (callFails()) {
        return CUFFT_INTERNAL_ERROR;
    }
    return plans.contains(handle) && use(plans[handle]) ? CUFFT_SUCCESS : CUFFT_INVALID_PLAN;
}

void transform(cufftHandle handle, const cufftComplex* in, cufftComplex* out, int direction) {
    const std::scoped_lock lock(planMutex);
    if (!plans.contains(handle)) {
        throw Fault{emulatorUseOfFreedMemory};
    }
    const FftPlan& plan = plans[handle];
    for (const void* array : std::array<const void*, 3>{in, out, plan.workArea}) {
        requireAllocated(array, plan.bytes());
    }
    std::vector<std::complex<double>> values(plan.cells);
    auto* asFftw = reinterpret_cast<fftw_complex*>(values.data());
    fftw_plan fft = fftw_plan_dft(static_cast<int>(plan.sizes.size()), plan.sizes.data(), asFftw, asFftw, direction,
                                  FFTW_ESTIMATE | FFTW_UNALIGNED);
    for (std::size_t first = 0; first < plan.batch * plan.cells; first += plan.cells) {
        std::transform(in + first, in + first + plan.cells, values.begin(),
                       [](cufftComplex value) { return std::complex<double>(value.x, value.y); });
        fftw_execute(fft);
        std::ranges::transform(values, out + first, [](std::complex<double> value) {
            return cufftComplex{static_cast<float>(value.real()), static_cast<float>(value.imag())};
        });
    }
    fftw_destroy_plan(fft);
}

} // namespace
} // namespace emulator

using namespace emulator;

cufftResult cufftGetVersion(int* version) {
    *version = 0;
    return callFails() ? CUFFT_INTERNAL_ERROR : CUFFT_SUCCESS;
}

cufftResult cufftCreate(cufftHandle* plan) {
    const std::scoped_lock lock(planMutex);
    if (callFails()) {
        return CUFFT_INTERNAL_ERROR;
    }
    *plan = ++lastHandle;
    plans[*plan] = {};
    return CUFFT_SUCCESS;
}

cufftResult cufftDestroy(cufftHandle plan) {
    return withPlan(plan, [&](FftPlan& /*own*/) { return plans.erase(plan) == 1; });
}

cufftResult cufftSetAutoAllocation(cufftHandle plan, int automatic) {
    return withPlan(plan, [&](FftPlan& /*own*/) { return automatic == 0; });
}

// Only the plain layout, which null embeddings ask for.
cufftResult cufftMakePlanMany64(cufftHandle plan, int rank, const long long* sizes, const long long* inEmbed,
                                long long /*inStride*/, long long /*inDistance*/, const long long* outEmbed,
                                long long /*outStride*/, long long /*outDistance*/, cufftType /*type*/, long long batch,
                                std::size_t* workBytes) {
    return withPlan(plan, [&](FftPlan& own) {
        for (int axis = 0; axis < rank; ++axis) {
            own.sizes.push_back(static_cast<int>(sizes[axis]));
            own.cells *= static_cast<std::size_t>(sizes[axis]);
        }
        own.batch = static_cast<std::size_t>(batch);
        *workBytes = own.bytes();
        return inEmbed == nullptr && outEmbed == nullptr;
    });
}

cufftResult cufftSetWorkArea(cufftHandle plan, void* workArea) {
    return withPlan(plan, [&](FftPlan& own) { return (own.workArea = workArea) != nullptr; });
}

cufftResult cufftSetStream(cufftHandle plan, cudaStream_t stream) {
    return withPlan(plan, [&](FftPlan& own) { return (own.stream = stream) != nullptr; });
}

cufftResult cufftExecC2C(cufftHandle plan, cufftComplex* in, cufftComplex* out, int direction) {
    return withPlan(plan, [&](FftPlan& own) {
        if (own.stream == nullptr) {
            return false;
        }
        queueLaunch(own.stream, [=] { transform(plan, in, out, direction); });
        return true;
    });
}
