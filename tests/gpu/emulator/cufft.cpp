// cuFFT by FFTW in double precision.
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
    std::size_t stride = 1;
    std::size_t distance = 0;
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

void transform(cufftHandle handle, const cufftComplex* in, cufftComplex* out, const void* workArea, int direction) {
    const std::scoped_lock lock(planMutex);
    if (!plans.contains(handle)) {
        throw Fault{emulatorUseOfFreedMemory};
    }
    const FftPlan& plan = plans[handle];
    for (const void* array : std::array<const void*, 3>{in, out, workArea}) {
        requireAllocated(array, plan.bytes());
    }
    std::vector<std::complex<double>> values(plan.cells);
    auto* asFftw = reinterpret_cast<fftw_complex*>(values.data());
    fftw_plan fft = fftw_plan_dft(static_cast<int>(plan.sizes.size()), plan.sizes.data(), asFftw, asFftw, direction,
                                  FFTW_ESTIMATE | FFTW_UNALIGNED);
    for (std::size_t first = 0; first < plan.batch * plan.distance; first += plan.distance) {
        for (std::size_t i = 0; i < plan.cells; ++i) {
            values[i] = {in[first + i * plan.stride].x, in[first + i * plan.stride].y};
        }
        fftw_execute(fft);
        for (std::size_t i = 0; i < plan.cells; ++i) {
            out[first + i * plan.stride] = {static_cast<float>(values[i].real()), static_cast<float>(values[i].imag())};
        }
    }
    fftw_destroy_plan(fft);
}

template <class Function> void* asSymbol(Function* function) { return reinterpret_cast<void*>(function); }

} // namespace

void* openLibrary(const char* file) {
    return std::string_view(file).ends_with("libcufft.so." + std::to_string(machine.cufft)) ? &plans : nullptr;
}

void* symbolIn(void* /*library*/, const char* name) {
    const std::map<std::string_view, void*> symbols{{"cufftGetVersion", asSymbol(cufftGetVersion)},
                                                    {"cufftCreate", asSymbol(cufftCreate)},
                                                    {"cufftDestroy", asSymbol(cufftDestroy)},
                                                    {"cufftSetAutoAllocation", asSymbol(cufftSetAutoAllocation)},
                                                    {"cufftMakePlanMany64", asSymbol(cufftMakePlanMany64)},
                                                    {"cufftSetWorkArea", asSymbol(cufftSetWorkArea)},
                                                    {"cufftSetStream", asSymbol(cufftSetStream)},
                                                    {"cufftExecC2C", asSymbol(cufftExecC2C)}};
    return symbols.contains(name) ? symbols.at(name) : nullptr;
}

} // namespace emulator

using namespace emulator;

cufftResult cufftGetVersion(int* version) {
    *version = 0;
    return ++counters.calls == machine.failingCall ? CUFFT_INTERNAL_ERROR : CUFFT_SUCCESS;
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

// Two layouts: the plain one, which null embeddings ask for, and transforms of one axis that begin side by side.
cufftResult cufftMakePlanMany64(cufftHandle plan, int rank, const long long* sizes, const long long* inEmbed,
                                long long inStride, long long inDistance, const long long* outEmbed,
                                long long outStride, long long outDistance, cufftType /*type*/, long long batch,
                                std::size_t* workBytes) {
    ++counters.fftPlans;
    // As the real one may, if it has no room for its tables.
    if (constexpr std::size_t tableBytes = 1024; bytesAllocated() + tableBytes > machine.memoryBytes) {
        return CUFFT_INTERNAL_ERROR;
    }
    return withPlan(plan, [&](FftPlan& own) {
        for (int axis = 0; axis < rank; ++axis) {
            own.sizes.push_back(static_cast<int>(sizes[axis]));
            own.cells *= static_cast<std::size_t>(sizes[axis]);
        }
        const bool plain = inEmbed == nullptr && outEmbed == nullptr;
        own.batch = static_cast<std::size_t>(batch);
        own.stride = plain ? 1 : own.batch;
        own.distance = plain ? own.cells : 1;
        *workBytes = own.bytes();
        return plain || (rank == 1 && inEmbed != nullptr && outEmbed != nullptr && inStride == batch &&
                         outStride == batch && inDistance == 1 && outDistance == 1);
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
        queueLaunch(own.stream, [=, workArea = own.workArea] { transform(plan, in, out, workArea, direction); });
        return true;
    });
}
