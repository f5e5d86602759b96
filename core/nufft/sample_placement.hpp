#pragma once

#include "core/compute/backend.hpp"

#include <span>

namespace volute {

/// Fills the plan's samples from points in radians per pixel. This is the only way from a coordinate to a
/// kernel: any finite one is folded onto the grid (the transform has period 2π) and any other is refused.
void placeSamples(GridPlan& plan, std::span<const Point> points, Backend& backend);

/// What the backend's plan costs, with the placing of its samples.
PlanBytes placedBytes(const Backend& backend, PlanKind kind, const GridPlan& plan, std::size_t samples);

} // namespace volute
