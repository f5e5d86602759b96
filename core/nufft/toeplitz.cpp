#include "core/nufft/nufft.hpp"

#include "core/compute/cpu/cost_model.hpp"
#include "core/nufft/kernel_design.hpp"

namespace volute {
namespace {

GridPlan filterFor(const Backend& backend, const NufftShape& shape) {
    GridPlan plan = designFilter(shape.matrix, backend.preferences(dimensionsOf(shape.matrix)));
    plan.lanes = shape.lanes;
    return plan;
}

} // namespace

std::unique_ptr<GridFilter> planToeplitz(Backend& backend, std::span<const Point> points, const WeightMatrix& weights,
                                         const NufftShape& shape, const Observer& observer) {
    GridPlan plan = filterFor(backend, shape);

    plan.channels = weights.side;
    // t[d] = Σ w exp(i k·d) / V, with 1 / cells for the two unscaled FFTs. The adjoint itself divides by sqrt(cells).
    const std::size_t cells = volumeOf(plan.grid());
    Buffer<Complex> response = backend.allocate<Complex>(cells * weights.entries());
    {
        Nufft nufft(backend, points, {plan.grid(), 1, shape.tolerance}, observer);
        for (std::size_t entry = 0; entry < weights.entries(); ++entry) {
            nufft.adjoint(backend.upload(weights.valuesOf(entry)), Output(response).part(entry, weights.entries()));
        }
    }
    backend.scale(1 / (static_cast<double>(volumeOf(shape.matrix)) * std::sqrt(cells)), response);
    return backend.planFilter(std::move(plan), response, observer);
}

std::unique_ptr<GridFilter> planToeplitz(Backend& backend, std::span<const Point> points,
                                         std::span<const float> weights, const NufftShape& shape, std::size_t lanes,
                                         const Observer& observer) {
    const auto values = [&](std::size_t /*entry*/) { return Array<Complex>(weights.begin(), weights.end()); };
    return planToeplitz(backend, points, {.valuesOf = values}, {shape.matrix, shape.coils, shape.tolerance, lanes},
                        observer);
}

PlanBytes toeplitzBytes(const Backend& backend, std::size_t samples, const NufftShape& shape,
                        const WeightMatrix& weights) {
    GridPlan plan = filterFor(backend, shape);

    plan.channels = weights.side;
    PlanBytes bytes = backend.planBytes(PlanKind::Filter, plan, 0);
    bytes.kept = weights.entries() * bytes.kept;
    const PlanBytes spread = Nufft::bytesNeeded(backend, samples, {plan.grid(), 1, shape.tolerance});
    const Footprint spreading = spread.running() + spread.planning + backend.complexBytes(samples);
    // The point-spread function is made before the filter, and so in its place.
    const Footprint beyond{spreading.host - bytes.running().host, spreading.device - bytes.running().device};
    bytes.planning = backend.complexBytes(volumeOf(plan.grid()), weights.entries()) + mostOf(bytes.planning, beyond);
    return bytes;
}

bool toeplitzIsFaster(const Backend& backend, const NufftShape& shape, std::size_t samples, std::size_t uses) {
    if (!shape.allowsToeplitz) {
        return false;
    }
    const GridPlan filter = filterFor(backend, shape);
    if (const Preferences wanted = backend.preferences(filter.dimensions); wanted.toeplitzDensity) {
        // Planning takes as much memory as a wide block, and a few uses' time.
        constexpr std::size_t leastUses = 8;
        return uses >= leastUses &&
               static_cast<double>(samples) >= *wanted.toeplitzDensity * static_cast<double>(volumeOf(shape.matrix)) &&
               bytesOf(volumeOf(filter.grid()), std::max(shape.lanes, wideLanes), sizeof(Complex)) <=
                   wanted.toeplitzBytes;
    }
    const auto cyclesOf = [&](const Extent& matrix, std::size_t lanes) {
        const GridPlan plan = designTransform(matrix, samples, lanes, shape.tolerance);
        return cpu::fftCycles(plan) + cpu::griddingCycles(plan, samples);
    };
    // The gains take about a tenth more than the FFTs round them.
    const double saved = 2 * (cyclesOf(shape.matrix, shape.lanes) - 1.1 * cpu::fftCycles(filter));
    // Planning sorts the samples, and transforms one coil onto the filter's whole grid, in new memory.
    return saved > 0 && saved * static_cast<double>(uses * shape.blocks()) >
                            100 * static_cast<double>(samples) + 2 * cyclesOf(filter.grid(), 1);
}

} // namespace volute
