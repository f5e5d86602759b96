#pragma once

#include "core/compute/grid_plan.hpp"

namespace volute {

inline constexpr double loosestTolerance = 1e-2;
inline constexpr double tightestTolerance = 1e-5;

/// The cheapest grid and kernel whose relative L2 error is within `tolerance` wherever in their cells the
/// samples lie. The choice depends on the arguments alone. The plan's lanes and samples are still to be set.
/// With a `leastOversampling`, it is the smallest grid from there on with its narrowest kernel, whatever the samples.
GridPlan designTransform(const Extent& matrix, std::size_t samples, double tolerance, double leastOversampling = 0);

/// The work of one direction for one coil, in units of one tap on one cell.
double transformCost(const GridPlan& plan, std::size_t samples);

/// A grid on which a convolution of the image does not wrap round. The plan's lanes are still to be set.
GridPlan designFilter(const Extent& matrix);

/// A one-lane plan for density estimation: a Kaiser-Bessel kernel of shape `beta` whose taps sum to 1.
GridPlan designConvolution(const Extent& matrix, double oversampling, std::size_t width, double beta);

} // namespace volute
