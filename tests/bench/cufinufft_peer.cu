// cuFINUFFT as the GPU bundle's peer. scripts/gpu-bundle compiles this together with its sources.
#include "app/gpu_check/peer_interface.hpp"

#include <cufinufft.h>

#include <memory>

namespace {

using volute::gpu_check::PeerProblem;

struct Plan {
    cufinufftf_plan plan = nullptr;
    float* points = nullptr;

    ~Plan() {
        if (plan != nullptr) {
            cufinufftf_destroy(plan);
        }
        cudaFree(points);
        cudaGetLastError(); // a refused setting must not fail the next one
    }
};

std::size_t bytesOfPoints(const PeerProblem& problem) { return sizeof(float) * problem.samples * problem.dimensions; }

bool setPoints(void* handle, const PeerProblem& problem) {
    const Plan& own = *static_cast<Plan*>(handle);
    float* x = own.points;
    float* z = problem.dimensions == 3 ? x + 2 * problem.samples : nullptr;
    return cudaMemcpy(x, problem.points, bytesOfPoints(problem), cudaMemcpyHostToDevice) == cudaSuccess &&
           cufinufftf_setpts(own.plan, problem.samples, x, x + problem.samples, z, 0, nullptr, nullptr, nullptr) == 0 &&
           cudaDeviceSynchronize() == cudaSuccess;
}

void* makePlan(const PeerProblem& problem) {
    // cuFINUFFT allocates from the default pool. If that keeps its memory, it is as warm as Volute.
    cudaMemPool_t pool = nullptr;
    std::uint64_t everything = UINT64_MAX;
    if (cudaDeviceGetDefaultMemPool(&pool, 0) == cudaSuccess) {
        cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &everything);
    }
    cufinufft_opts options;
    cufinufft_default_opts(&options);
    options.upsampfac = problem.oversampling;
    options.gpu_method = problem.method;
    auto made = std::make_unique<Plan>();
    cufinufftf_plan plan = nullptr;
    if (cufinufftf_makeplan(problem.forward ? 2 : 1, problem.dimensions, problem.matrix.data(),
                            problem.forward ? -1 : 1, problem.coils, static_cast<float>(problem.tolerance), &plan,
                            &options) > 1) {
        return nullptr; // 1 only warns that the tolerance is too tight
    }
    made->plan = plan;
    const bool ready = plan != nullptr && cudaMalloc(&made->points, bytesOfPoints(problem)) == cudaSuccess &&
                       setPoints(made.get(), problem);
    return ready ? made.release() : nullptr;
}

bool run(void* plan, void* samples, void* images) {
    return cufinufftf_execute(static_cast<Plan*>(plan)->plan, static_cast<cuFloatComplex*>(samples),
                              static_cast<cuFloatComplex*>(images)) == 0 &&
           cudaDeviceSynchronize() == cudaSuccess;
}

void release(void* plan) { delete static_cast<Plan*>(plan); }

} // namespace

const volute::gpu_check::PeerLibrary* volutePeer() {
    static constexpr volute::gpu_check::PeerLibrary library{"cuFINUFFT " PEER_VERSION, makePlan, setPoints, run,
                                                            release};
    return &library;
}
