#pragma once

#include "core/calibration/delay_estimation.hpp"

// In echo-planar imaging, lines that run opposite ways disagree by a delay and a phase, which draws a ghost half a
// field of view away. The lines do not overlap, so only the image shows it.
namespace volute {

struct GhostEstimate {
    /// On all axes, in samples.
    double delay = 0;
    /// The radians to add to samples that run forwards, and to take from those that run backwards.
    double phase = 0;
    /// The part by which the two change the image.
    double effect = 0;
    /// The part by which they lower the sum of its edges. A ghost adds to that sum, and chance adds little.
    double gain = 0;
};

/// The axis along which these steps of k go to and fro, if they are those of parallel lines.
std::optional<std::size_t> alternatingAxis(std::span<const Point> steps);

/// The delay and phase that leave the least sum of edges in one image. Nothing if the lines repeat each other, or are
/// uneven.
std::optional<GhostEstimate> estimateGhost(Backend& backend, const Readouts& readouts, std::size_t axis);

} // namespace volute
