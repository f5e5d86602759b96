#pragma once

#include "core/base/memory.hpp"
#include "core/base/names.hpp"
#include "core/base/types.hpp"

#include <cstdint>

namespace volute {

enum class TrajectoryKind : std::uint8_t { Radial, Golden, Spiral, Koosh };
template <> inline constexpr std::array enumNames<TrajectoryKind>{"radial", "golden", "spiral", "koosh"};

struct TrajectoryDesign {
    TrajectoryKind kind = TrajectoryKind::Radial;
    std::size_t readouts = 0;
    std::size_t samples = 0;

    /// Replaces each count that is 0 by one that meets Nyquist on a matrix of this side, with readouts
    /// oversampled twice.
    [[nodiscard]] TrajectoryDesign completedFor(std::size_t side) const;
};

/// One of `count` directions that cover the sphere evenly, from +z to -z.
Point fibonacciDirection(std::size_t index, std::size_t count);

/// Readout after readout, in radians per pixel. Spokes in 2D pass through the centre; spiral arms and 3D spokes
/// start there. `side` sets a spiral's pitch.
Array<Point> makeTrajectory(const TrajectoryDesign& design, std::size_t side);
/// One point of that, at any moment of a readout.
Point designedPoint(const TrajectoryDesign& design, double side, double readout, double sample);

} // namespace volute
