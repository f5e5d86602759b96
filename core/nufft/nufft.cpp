#include "core/nufft/nufft.hpp"

#include "core/base/text.hpp"
#include "core/nufft/kernel_design.hpp"
#include "core/nufft/sample_placement.hpp"

namespace volute {
namespace {

GridPlan designFor(const Backend& backend, std::size_t samples, const NufftShape& shape) {
    const Preferences wanted = backend.preferences(dimensionsOf(shape.matrix));
    const auto lanesOn = [&](const GridPlan& plan) {
        return shape.lanes > 0 ? shape.lanes : backend.lanesFor(plan, samples, shape.coils);
    };
    // The CPU's grid follows from its lanes, and a GPU's lanes from its grid.
    GridPlan plan = designTransform(shape.matrix, samples, lanesOn({}), shape.tolerance, wanted);
    plan.lanes = lanesOn(plan);
    return plan;
}

} // namespace

Nufft::Nufft(Backend& backend, std::span<const Point> points, const NufftShape& shape, const Observer& observer)
    : coils_(shape.coils) {
    GridPlan plan = designFor(backend, points.size(), shape);
    const PlanBytes bytes = placedBytes(backend, PlanKind::Transform, plan, points.size());
    requireMemory((bytes.running() + bytes.planning).host, text("a {} transform", describe(shape.matrix)),
                  "Use a smaller [[matrix]].");
    placeSamples(plan, points, backend);
    lanes_ = plan.lanes;
    kernelWidth_ = plan.width;
    grid_ = plan.grid();
    transform_ = backend.planTransform(std::move(plan), observer);
}

PlanBytes Nufft::bytesNeeded(const Backend& backend, std::size_t samples, const NufftShape& shape) {
    return placedBytes(backend, PlanKind::Transform, designFor(backend, samples, shape), samples);
}

std::size_t Nufft::lanesFor(const Backend& backend, std::size_t samples, const NufftShape& shape) {
    return shape.lanes > 0 ? shape.lanes : designFor(backend, samples, shape).lanes;
}

} // namespace volute
