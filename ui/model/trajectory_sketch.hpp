#pragma once

#include "core/screening/screening.hpp"

namespace volute::ui {

enum Offence : std::uint8_t { OutOfRange, Spike, NonFinite, Offences };
/// The positions of every one of each kind.
using Offenders = std::array<Array<std::uint32_t>, Offences>;

Offenders offendersIn(const Trajectory& trajectory, Observer& observer);

/// Some of a trajectory's runs, reduced to what a view can draw quickly. Its points must outlive it.
struct TrajectorySketch {
    std::span<const Point> points;
    /// For the same positions, drawn faintly behind them. It may be empty.
    std::span<const Point> behind;
    bool is3d = false;
    /// Points further out than this are drawn at this distance, so that a wild one stays in view.
    double edge = 1.2 * pi;
    /// The positions that lines are drawn through, rising, and where each line starts among them, with their end last.
    std::vector<std::size_t> positions;
    std::vector<std::size_t> lineStart{0};
    std::size_t runs = 0;
    std::size_t runsShown = 0;
    /// Of those that are not shown: whether each lies on one that is.
    bool restRepeats = false;

    /// A point without a finite coordinate is drawn at a finite neighbour.
    [[nodiscard]] Point placeOf(std::size_t position) const;
};

/// `points` are the trajectory's own, or those that it was normalised from. Of too many runs, each next one that is
/// drawn is the furthest from those before it. A regular step would make bundles and gaps that the scan does not have.
TrajectorySketch sketchTrajectory(const Trajectory& trajectory, std::span<const Point> points,
                                  std::vector<std::size_t> runs);

/// From k-space to a view's pixels: two rows of an affine matrix, and the view's size.
struct Projection {
    std::array<Point, 2> rows{};
    std::array<double, 2> offset{};
    std::array<std::size_t, 2> size{};

    [[nodiscard]] std::array<double, 2> operator()(const Point& k) const {
        return {dot(rows[0], k) + offset[0], dot(rows[1], k) + offset[1]};
    }
};

/// One of these positions for each cell of the view that holds any.
std::vector<std::size_t> oneInEachCell(const TrajectorySketch& sketch, std::span<const std::uint32_t> positions,
                                       const Projection& projection);

} // namespace volute::ui
