#pragma once

#include "core/scan/screening.hpp"

namespace volute::ui {

/// A trajectory reduced to what a view can draw quickly, in radians per pixel.
struct TrajectorySketch {
    struct Offenders {
        /// One for each small region of the view that holds any.
        std::vector<Point> markers;
        std::size_t count = 0;
    };

    /// Points further out than this are drawn at this distance, so that a wild one stays in view.
    static constexpr double edge = 1.2 * pi;

    bool is3d = false;
    std::vector<std::vector<Point>> lines;
    std::size_t runs = 0;
    std::size_t runsShown = 0;
    Offenders outOfRange;
    /// A point with no finite coordinate is marked at its nearest finite neighbour in the readout.
    Offenders nonFinite;
};

TrajectorySketch sketchTrajectory(const CheckedTrajectory& trajectory, bool is3d);

} // namespace volute::ui
