#pragma once

#include "core/compute/backend.hpp"

namespace volute {

inline constexpr double loosestTolerance = 1e-2;
inline constexpr double tightestTolerance = 1e-5;

/// A grid and a kernel whose relative L2 error is within `tolerance` wherever in their cells the samples lie. For the
/// CPU they are the cheapest by its cost model. With Preferences::oversampling, they are the smallest grid from there
/// on and its narrowest kernel, whatever the samples and lanes. The plan's samples are still to be placed.
GridPlan designTransform(const Extent& matrix, std::size_t samples, std::size_t lanes, double tolerance,
                         const Preferences& wanted = {});

/// A grid on which a convolution of the image does not wrap round. The plan's lanes are still to be set.
GridPlan designFilter(const Extent& matrix, const Preferences& wanted);

/// A one-lane plan for density estimation: a Kaiser-Bessel kernel of shape `beta` whose taps sum to 1.
GridPlan designConvolution(const Extent& matrix, double oversampling, std::size_t width, double beta);

} // namespace volute
