#include "ui/model/trajectory_sketch.hpp"

#include "core/trajectory/units.hpp"
#include <random>

namespace volute::ui {
namespace {

/// Software OpenGL draws this many in about 15 ms.
constexpr std::size_t mostPoints = 60'000;

bool isDrawn(const Point& k) { return isFinite(k) && length(k) < 4 * pi; }

/// How many points keep a run's shape: one for each 0.1 rad that it turns, and enough for colours along it.
std::size_t pointsNeeded(const Trajectory& trajectory, std::size_t run) {
    constexpr std::size_t fewest = 24;
    const std::span points(trajectory.points.data() + trajectory.runStart[run],
                           trajectory.runStart[run + 1] - trajectory.runStart[run]);
    double turned = 0;
    for (std::size_t i = 2; i < points.size(); ++i) {
        const Point before = points[i - 1] - points[i - 2];
        const Point after = points[i] - points[i - 1];
        const double angle = std::atan2(length(cross(before, after)), dot(before, after));
        turned += std::isfinite(angle) ? angle : 0;
    }
    return std::min({points.size(), fewest + static_cast<std::size_t>(turned / 0.1), mostPoints});
}

/// Returns whether the rest only repeat them.
bool keepFurthest(const Trajectory& trajectory, std::size_t count, std::vector<std::size_t>& runs) {
    // Beyond this many, a random draw is as dense as the choice needs.
    const std::size_t mostTried = 12'000'000 / count;
    const bool triesAll = runs.size() <= mostTried;
    if (!triesAll) {
        std::ranges::shuffle(runs, std::minstd_rand(runs.size()));
        runs.resize(mostTried);
    }
    // A run is told by its ends, whichever way it runs.
    const auto ends = mapped<std::vector<std::array<Point, 2>>>(runs, [&](std::size_t run) {
        const auto tame = [](const Point& k) { return isDrawn(k) ? k : Point{}; };
        return std::array{tame(trajectory.points[trajectory.runStart[run]]),
                          tame(trajectory.points[trajectory.runStart[run + 1] - 1])};
    });
    const auto squared = [](const Point& step) { return dot(step, step); };
    std::vector<double> gaps(runs.size(), std::numeric_limits<double>::infinity());
    std::vector<std::size_t> kept;
    std::size_t next = 0;
    while (kept.size() < count && gaps[next] > 1e-10) {
        kept.push_back(runs[next]);
        const auto [first, last] = ends[next];
        for (std::size_t index = 0; index < runs.size(); ++index) {
            const auto& [start, end] = ends[index];
            gaps[index] = std::min({gaps[index], squared(start - first) + squared(end - last),
                                    squared(start - last) + squared(end - first)});
            next = gaps[index] > gaps[next] || next > index ? index : next;
        }
    }
    std::ranges::sort(kept);
    runs = std::move(kept);
    return triesAll && gaps[next] <= 1e-10;
}

} // namespace

Offenders offendersIn(const Trajectory& trajectory, Observer& observer) {
    Offenders offenders;
    for (std::uint32_t position = 0; position < trajectory.points.size(); ++position) {
        if (position % 65536 == 0) {
            observer.throwIfStopped();
        }
        const PointState state = trajectory.states[position];
        const bool finite = isFinite(trajectory.points[position]);
        if (finite && isOutOfRange(trajectory.points[position])) {
            offenders[OutOfRange].push_back(position);
        }
        if (!finite || state == PointState::BadSample) {
            offenders[NonFinite].push_back(position);
        } else if (state == PointState::Spike || state == PointState::KeptSpike) {
            offenders[Spike].push_back(position);
        }
    }
    return offenders;
}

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

TrajectorySketch sketchTrajectory(const Trajectory& trajectory, std::span<const Point> points,
                                  std::vector<std::size_t> runs) {
    const bool is3d = trajectory.dimensions() == 3;
    TrajectorySketch sketch{.points = points, .is3d = is3d, .runs = runs.size()};
    std::size_t needed = 2;
    for (std::size_t index = 0; index < runs.size(); index += divideUp(runs.size(), 7)) {
        needed = std::max(needed, pointsNeeded(trajectory, runs[index]));
    }
    // A plane may be drawn solid, which is then the truth. In a volume, that would hide all but its surface.
    if (const std::size_t count = std::min<std::size_t>(mostPoints / needed, is3d ? 500 : 2500); runs.size() > count) {
        sketch.restRepeats = keepFurthest(trajectory, count, runs);
    }
    sketch.runsShown = runs.size();
    const auto endLine = [&] {
        if (sketch.positions.size() > sketch.lineStart.back()) {
            sketch.lineStart.push_back(sketch.positions.size());
        }
    };
    Array<Point> drawn;
    for (const std::size_t run : runs) {
        const std::size_t steps = trajectory.runStart[run + 1] - trajectory.runStart[run] - 1;
        const std::size_t taken = std::min(steps, std::max(needed, mostPoints / 4 / runs.size()));
        for (std::size_t step = 0; step <= taken; ++step) {
            const std::size_t position = trajectory.runStart[run] + (step == 0 ? 0 : step * steps / taken);
            if (isDrawn(trajectory.points[position])) {
                sketch.positions.push_back(position);
                drawn.push_back(points[position]);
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
    constexpr double cellPixels = 5;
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
