#pragma once

#include "core/base/thread_pool.hpp"
#include "core/compute/grid_plan.hpp"

#include <span>

namespace volute {

/// Fills the plan's samples from points in radians per pixel. This is the only way from a coordinate to a
/// kernel: any finite one is folded onto the grid (the transform has period 2π) and any other is refused.
void placeSamples(GridPlan& plan, std::span<const Point> points, ThreadPool& pool);

/// The most that placing and keeping this many samples needs.
constexpr double placementBytes(std::size_t samples) {
    return static_cast<double>(samples) * (2 * sizeof(GridSample) + sizeof(std::uint32_t));
}

} // namespace volute
