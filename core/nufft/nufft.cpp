#include "core/nufft/nufft.hpp"

#include "core/base/text.hpp"
#include "core/nufft/kernel_design.hpp"
#include "core/nufft/sample_placement.hpp"

namespace volute {
namespace {

/// A wide block costs about as much as three single coils.
std::size_t lanesFor(std::size_t coils) { return coils <= 2 ? 1 : wideLanes; }

} // namespace

Nufft::Nufft(Backend& backend, std::span<const Point> points, const NufftShape& shape, const Observer& observer)
    : coils_(shape.coils), lanes_(lanesFor(shape.coils)) {
    GridPlan plan = designTransform(shape.matrix, points.size(), lanes_, shape.tolerance);
    requireMemory(backend.transformBytes(plan) + placementBytes(points.size()),
                  text("a ", describe(shape.matrix), " transform"), "Use a smaller --matrix.");
    placeSamples(plan, points, backend.hostThreads());
    kernelWidth_ = plan.width;
    grid_ = {plan.axes[0].gridSize, plan.axes[1].gridSize, plan.axes[2].gridSize};
    transform_ = backend.planTransform(std::move(plan), observer);
}

double Nufft::bytesNeeded(const Backend& backend, std::size_t samples, const NufftShape& shape) {
    const GridPlan plan = designTransform(shape.matrix, samples, lanesFor(shape.coils), shape.tolerance);
    const double block =
        static_cast<double>(plan.voxels() + samples) * static_cast<double>(plan.lanes * sizeof(Complex));
    return backend.transformBytes(plan) + placementBytes(samples) + block;
}

Array<Complex> Nufft::packBlock(std::span<const Complex> byCoil, std::size_t block) const {
    const std::size_t count = byCoil.size() / coils_;
    const std::size_t used = std::min(lanes_, coils_ - block * lanes_);
    Array<Complex> packed(count * lanes_);
    for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t lane = 0; lane < used; ++lane) {
            packed[i * lanes_ + lane] = byCoil[(block * lanes_ + lane) * count + i];
        }
    }
    return packed;
}

void Nufft::unpackBlock(std::span<const Complex> packed, std::size_t block, std::span<Complex> byCoil) const {
    const std::size_t count = byCoil.size() / coils_;
    const std::size_t used = std::min(lanes_, coils_ - block * lanes_);
    for (std::size_t i = 0; i < count; ++i) {
        for (std::size_t lane = 0; lane < used; ++lane) {
            byCoil[(block * lanes_ + lane) * count + i] = packed[i * lanes_ + lane];
        }
    }
}

} // namespace volute
