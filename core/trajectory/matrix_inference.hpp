#pragma once

#include "core/data/limits.hpp"
#include "core/trajectory/units.hpp"

namespace volute {

/// The matrix that a trajectory supports: from its reach if the unit fixes the field of view, and from the
/// spacing of its samples if the unit fixes the pixel.
Extent inferMatrix(std::span<const Point> points, std::span<const std::size_t> runStart, std::size_t dimensions,
                   Units units, const std::optional<Point>& fovMm, Findings& findings);

} // namespace volute
