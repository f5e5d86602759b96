#pragma once

#include "core/compute/grid_plan.hpp"

#include <memory>
#include <span>

namespace volute::cpu {

/// Samples that share a first plane, and the planes that their taps fall on.
struct PlaneWindow {
    std::span<const GridSample> samples;
    /// Each has a halo after its rows, and in 3D width - 1 rows of halo.
    std::array<Complex*, maxKernelWidth> planes{};
    /// Cells from one row to the next.
    std::size_t rowPitch = 0;
    /// The cell at which the planes start, as GridSample::cell counts. Its x is a multiple of `alignedCells`.
    std::uint32_t origin = 0;
};

/// With one lane, a row's taps are padded with zeros so that they start and end at multiples of this.
inline constexpr std::size_t alignedCells = 4;

/// Spreading and interpolation for one plan, on the best instruction set that the processor has. What a cell or a
/// sample receives follows from the window's samples alone.
class Gridder {
public:
    virtual ~Gridder() = default;
    /// Adds values[source] to the planes.
    virtual void spread(const PlaneWindow& window, const Complex* values) const = 0;
    /// Sets values[source] from the planes.
    virtual void interpolate(const PlaneWindow& window, Complex* values) const = 0;
};

// The plan must outlive the result.
std::unique_ptr<Gridder> makeBlockGridder(const GridPlan& plan);
std::unique_ptr<Gridder> makeOneLaneGridder(const GridPlan& plan);

/// Returns Kind<dimensions, width>(plan).
template <template <std::size_t, std::size_t> class Kind, std::size_t Width = minKernelWidth>
std::unique_ptr<Gridder> gridderOfShape(const GridPlan& plan) {
    if constexpr (Width < maxKernelWidth) {
        if (plan.width > Width) {
            return gridderOfShape<Kind, Width + 1>(plan);
        }
    }
    if (plan.dimensions == 2) {
        return std::make_unique<Kind<2, Width>>(plan);
    }
    return std::make_unique<Kind<3, Width>>(plan);
}

} // namespace volute::cpu
