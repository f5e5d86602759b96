#pragma once

#include "core/base/memory.hpp"

#include <array>
#include <cstdint>

namespace volute {

/// Measured with Qhull 2020.2 on spirals.
inline constexpr double delaunayBytesPerPoint = 700;

using PlanePoint = std::array<double, 2>;
using Triangle = std::array<std::uint32_t, 3>;

/// The Delaunay triangulation of distinct points, the same on every run. Empty if there is none.
Array<Triangle> delaunayTriangles(const Array<PlanePoint>& points);

} // namespace volute
