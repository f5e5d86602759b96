#pragma once

#include "core/compute/grid_plan.hpp"

// The kernel along one axis, whose image and grid sizes are set.
namespace volute {

/// Relative to the exact sum, at the offsets where it is largest.
struct AxisError {
    double meanSquare = 0;
    /// The size of the mean, which adds up across axes where the rest averages out.
    double bias = 0;
    /// How much deapodisation magnifies rounding in the grid.
    double roundingGain = 1;
};

AxisError errorOfAxis(const GridAxis& axis, std::size_t width);
/// Sets the taps and the deapodisation of a transform.
void fillAxis(GridAxis& axis, std::size_t width);
/// Sets taps that sum to 1, of a Kaiser-Bessel window of shape `beta`.
void fillWindow(GridAxis& axis, std::size_t width, double beta);

} // namespace volute
