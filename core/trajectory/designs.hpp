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
    /// The readouts are taken this many apart, round and round. It shares no factor with their number.
    std::size_t stride = 1;
    /// How many of a spiral's readouts fill k-space, if not all.
    std::size_t arms = 0;

    /// Replaces each count that is 0 by one that meets Nyquist on a matrix of this side, with readouts
    /// oversampled twice.
    [[nodiscard]] TrajectoryDesign completedFor(std::size_t side) const;
};

/// One of `count` directions that cover the sphere evenly, from +z to -z.
Point fibonacciDirection(std::size_t index, std::size_t count);

/// Chan et al. (2009). Spokes through the centre need only the upper half of the sphere.
Point goldenMeansDirection(std::size_t index, bool wholeSphere);

/// The spiral phyllotaxis of Piccini et al. (2011). Each interleave runs from +z to the equator, or on to -z.
struct Phyllotaxis {
    std::size_t spokes;
    std::size_t interleaves;
    /// Each interleave begins with one more spoke along +z.
    bool isNavigated;
    bool wholeSphere;

    /// In the order of acquisition.
    [[nodiscard]] Point direction(std::size_t index) const;
};

/// Readout after readout, in radians per pixel. Spokes in 2D pass through the centre; spiral arms and 3D spokes
/// start there. `side` sets a spiral's pitch.
Array<Point> makeTrajectory(const TrajectoryDesign& design, std::size_t side);
/// One point of that, at any moment of a readout.
Point designedPoint(const TrajectoryDesign& design, double side, double readout, double sample);

} // namespace volute
