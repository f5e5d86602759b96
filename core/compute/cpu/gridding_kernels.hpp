#pragma once

#include "core/compute/grid_plan.hpp"

#include <span>
#include <string>

namespace volute::cpu {

/// The samples that share a first plane, and the planes that their taps fall on.
struct PlaneWindow {
    std::span<const GridSample> samples;
    /// Each has rows of GridPlan::rowPitch() cells, and in 3D width - 1 halo rows.
    std::array<Complex*, maxKernelWidth> planes{};
    /// Spreading touches planes [firstTap, endTap) only; the others belong to another task.
    std::size_t firstTap = 0;
    std::size_t endTap = 0;
};

struct GriddingKernels {
    /// Adds values[source] to the planes. `patches` is scratch of patchValues(plan).
    void (*spread)(const GridPlan&, const PlaneWindow&, const Complex* values, Complex* patches);
    /// Sets values[source] from the planes.
    void (*interpolate)(const GridPlan&, const PlaneWindow&, Complex* values);
};

/// The kernels for this plan on the best instruction set that the processor has.
GriddingKernels griddingKernels(const GridPlan& plan);
std::string instructionSet();

/// Room for two patches, each a cube that holds one sample's taps.
inline std::size_t patchValues(const GridPlan& plan) {
    return 2 * maxKernelWidth * maxKernelWidth * maxKernelWidth * plan.lanes;
}

} // namespace volute::cpu
