#include "ui/model/trajectory_sketch.hpp"

#include "core/trajectory/units.hpp"

namespace volute::ui {
namespace {

/// Software OpenGL draws this many in about 15 ms.
constexpr std::size_t mostPoints = 60'000;
/// More readouts than this merge into a solid disc.
constexpr std::size_t mostRuns = 120;

void listOffenders(const Trajectory& trajectory, TrajectorySketch& sketch, Observer& observer) {
    for (std::uint32_t position = 0; position < trajectory.points.size(); ++position) {
        if (position % 65536 == 0) {
            observer.throwIfStopped();
        }
        const PointState state = trajectory.states[position];
        const bool finite = isFinite(trajectory.points[position]);
        if (finite && isOutOfRange(trajectory.points[position])) {
            sketch.offenders[TrajectorySketch::OutOfRange].push_back(position);
        }
        if (!finite || state == PointState::BadSample) {
            sketch.offenders[TrajectorySketch::NonFinite].push_back(position);
        } else if (state == PointState::Spike || state == PointState::KeptSpike) {
            sketch.offenders[TrajectorySketch::Spike].push_back(position);
        }
    }
}

} // namespace

Point TrajectorySketch::placeOf(std::size_t position) const {
    constexpr std::size_t furthestNeighbour = 64;
    for (std::size_t step = 0; step < 2 * furthestNeighbour; ++step) {
        // Before it and after it in turn. A step below 0 wraps round to a large number.
        const std::size_t other = step % 2 == 0 ? position + step / 2 : position - step / 2 - 1;
        if (other >= points.size()) {
            continue;
        }
        if (const Point k{points[other][0], points[other][1], is3d ? points[other][2] : 0}; isFinite(k)) {
            return (edge / std::max({edge, std::abs(k[0]), std::abs(k[1]), std::abs(k[2])})) * k;
        }
    }
    return {};
}

TrajectorySketch sketchTrajectory(const Trajectory& trajectory, std::span<const Point> points, Observer& observer) {
    const bool is3d = trajectory.dimensions() == 3;
    TrajectorySketch sketch{.points = points, .is3d = is3d, .runs = trajectory.runs()};
    listOffenders(trajectory, sketch, observer);

    // Whole readouts are left out before points are, since thinning a spiral's points cuts its corners.
    const std::size_t runLength = divideUp(points.size(), sketch.runs);
    const std::size_t runStep =
        divideUp(sketch.runs, std::clamp<std::size_t>(mostPoints / runLength, 1, is3d ? 4 * mostRuns : mostRuns));
    const std::size_t pointStep = divideUp(runLength, mostPoints);
    const auto endLine = [&] {
        if (sketch.positions.size() > sketch.lineStart.back()) {
            sketch.lineStart.push_back(sketch.positions.size());
        }
    };
    Array<Point> drawn;
    for (std::size_t run = 0; run < sketch.runs; run += runStep, ++sketch.runsShown) {
        for (std::size_t i = trajectory.runStart[run]; i < trajectory.runStart[run + 1]; i += pointStep) {
            if (const Point& k = trajectory.points[i]; isFinite(k) && length(k) < 4 * pi) {
                sketch.positions.push_back(i);
                drawn.push_back(points[i]);
            } else {
                endLine();
            }
        }
        endLine();
    }
    sketch.edge = std::max(1.2 * pi, 1.04 * tameKMax(drawn, {1, 1, is3d ? 1.0 : 0}));
    return sketch;
}

std::vector<std::size_t> oneInEachCell(const TrajectorySketch& sketch, std::span<const std::uint32_t> positions,
                                       const Projection& projection) {
    constexpr double cellPixels = 3;
    const auto cellsIn = [](std::size_t pixels) {
        return static_cast<std::size_t>(static_cast<double>(pixels) / cellPixels) + 1;
    };
    const std::size_t columns = cellsIn(projection.size[0]);
    const std::size_t rows = cellsIn(projection.size[1]);
    std::vector<bool> taken(columns * rows);
    std::vector<std::size_t> kept;
    for (const std::uint32_t position : positions) {
        const auto [x, y] = projection(sketch.placeOf(position));
        // What is out of view shares the border's cells, so that it is there when the view turns.
        const auto cellOf = [](double pixel, std::size_t cells) {
            return static_cast<std::size_t>(std::clamp(pixel / cellPixels, 0.0, static_cast<double>(cells - 1)));
        };
        if (const std::size_t cell = cellOf(y, rows) * columns + cellOf(x, columns); !taken[cell]) {
            taken[cell] = true;
            kept.push_back(position);
        }
    }
    return kept;
}

} // namespace volute::ui
