#include "ui/trajectory_sketch.hpp"

#include <set>

namespace volute::ui {
namespace {

/// Software OpenGL draws this many in about 20 ms.
constexpr std::size_t mostPoints = 100'000;
/// More readouts than this merge into a solid disc.
constexpr std::size_t mostRuns = 120;

Point inView(const Point& k) {
    const double shrink = std::max({1.0, std::abs(k[0]) / TrajectorySketch::edge,
                                    std::abs(k[1]) / TrajectorySketch::edge, std::abs(k[2]) / TrajectorySketch::edge});
    return {k[0] / shrink, k[1] / shrink, k[2] / shrink};
}

class Marker {
public:
    Marker(TrajectorySketch::Offenders& offenders, bool is3d)
        : offenders_(offenders), regionsPerRadian_(is3d ? 6 : 40) {}

    void mark(const Point& k) {
        ++offenders_.count;
        const Point shown = inView(k);
        if (regions_
                .insert({std::lround(shown[0] * regionsPerRadian_), std::lround(shown[1] * regionsPerRadian_),
                         std::lround(shown[2] * regionsPerRadian_)})
                .second) {
            offenders_.markers.push_back(shown);
        }
    }

private:
    TrajectorySketch::Offenders& offenders_;
    double regionsPerRadian_;
    std::set<std::array<long, 3>> regions_;
};

void markOffenders(const CheckedTrajectory& trajectory, TrajectorySketch& sketch) {
    Marker outside(sketch.outOfRange, sketch.is3d);
    Marker nonFinite(sketch.nonFinite, sketch.is3d);
    for (std::size_t run = 0; run < sketch.runs; ++run) {
        const auto points =
            std::span(trajectory.points)
                .subspan(trajectory.runStart[run], trajectory.runStart[run + 1] - trajectory.runStart[run]);
        const auto firstFinite = std::ranges::find_if(points, [](const Point& k) { return isFinite(k); });
        Point last = firstFinite == points.end() ? Point{} : *firstFinite;
        for (std::size_t i = 0; i < points.size(); ++i) {
            last = isFinite(points[i]) ? points[i] : last;
            const PointState state = trajectory.states[trajectory.runStart[run] + i];
            if (isFinite(points[i]) && isOutOfRange(last)) {
                outside.mark(last);
            }
            if (state == PointState::BadCoordinate || state == PointState::BadSample) {
                nonFinite.mark(last);
            }
        }
    }
}

} // namespace

TrajectorySketch sketchTrajectory(const CheckedTrajectory& trajectory, bool is3d) {
    TrajectorySketch sketch;
    sketch.is3d = is3d;
    sketch.runs = trajectory.runStart.size() - 1;
    markOffenders(trajectory, sketch);

    // Whole readouts are left out before points are, since thinning a spiral's points cuts its corners.
    const std::size_t runLength = divideUp(trajectory.points.size(), sketch.runs);
    const std::size_t runStep =
        divideUp(sketch.runs, std::clamp<std::size_t>(mostPoints / runLength, 1, is3d ? 4 * mostRuns : mostRuns));
    const std::size_t pointStep = divideUp(runLength, mostPoints);
    for (std::size_t run = 0; run < sketch.runs; run += runStep) {
        ++sketch.runsShown;
        sketch.lines.emplace_back();
        for (std::size_t i = trajectory.runStart[run]; i < trajectory.runStart[run + 1]; i += pointStep) {
            if (const Point& k = trajectory.points[i]; isFinite(k) && inView(k) == k) {
                sketch.lines.back().push_back(k);
            } else if (!sketch.lines.back().empty()) {
                sketch.lines.emplace_back();
            }
        }
    }
    return sketch;
}

} // namespace volute::ui
