// Stands in for cuFINUFFT when the bundle runs on the emulator, whose device memory is the host's. It takes the sums
// that cuFINUFFT's manual defines, term by term.
#include "app/gpu_check/peer_interface.hpp"

#include <algorithm>
#include <complex>
#include <vector>

namespace {

using volute::gpu_check::PeerProblem;

struct ExactPlan {
    bool forward;
    std::size_t coils;
    std::size_t samples;
    /// [sample][voxel]
    std::vector<std::complex<float>> waves;
};

bool setExactPoints(void* handle, const PeerProblem& problem) {
    auto* plan = static_cast<ExactPlan*>(handle);
    plan->waves.clear();
    for (std::int64_t sample = 0; sample < problem.samples; ++sample) {
        for (std::int64_t voxel = 0; voxel < problem.matrix[0] * problem.matrix[1] * problem.matrix[2]; ++voxel) {
            double phase = 0;
            std::int64_t rest = voxel;
            for (int axis = 0; axis < problem.dimensions; rest /= problem.matrix[axis++]) {
                const std::int64_t mode = rest % problem.matrix[axis] - problem.matrix[axis] / 2;
                phase += static_cast<double>(mode) * problem.points[axis * problem.samples + sample];
            }
            plan->waves.emplace_back(std::polar(1.0, problem.forward ? -phase : phase));
        }
    }
    return true;
}

void* makeExactPlan(const PeerProblem& problem) {
    if (problem.method != 0) {
        return nullptr;
    }
    auto* plan = new ExactPlan{problem.forward, static_cast<std::size_t>(problem.coils),
                               static_cast<std::size_t>(problem.samples)};
    setExactPoints(plan, problem);
    return plan;
}

bool runExactPlan(void* handle, void* sampleValues, void* imageValues) {
    const ExactPlan& plan = *static_cast<ExactPlan*>(handle);
    auto* samples = static_cast<std::complex<float>*>(sampleValues);
    auto* images = static_cast<std::complex<float>*>(imageValues);
    const std::size_t voxels = plan.waves.size() / plan.samples;
    std::fill_n(plan.forward ? samples : images, plan.coils * (plan.forward ? plan.samples : voxels), 0);
    for (std::size_t row = 0; row < plan.coils * plan.samples; ++row) {
        for (std::size_t voxel = 0; voxel < voxels; ++voxel) {
            std::complex<float>& pixel = images[row / plan.samples * voxels + voxel];
            (plan.forward ? samples[row] : pixel) +=
                plan.waves[row % plan.samples * voxels + voxel] * (plan.forward ? pixel : samples[row]);
        }
    }
    return true;
}

} // namespace

const volute::gpu_check::PeerLibrary* volutePeer() {
    static constexpr volute::gpu_check::PeerLibrary library{"exact sums on the CPU, not cuFINUFFT", makeExactPlan,
                                                            setExactPoints, runExactPlan,
                                                            [](void* plan) { delete static_cast<ExactPlan*>(plan); }};
    return &library;
}
