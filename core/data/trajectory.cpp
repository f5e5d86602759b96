#include "core/data/trajectory.hpp"

#include <algorithm>

namespace volute {

namespace {

/// Whether a run takes up where the one before it ends, away from the centre, as the next segment of one long readout.
bool goesOn(std::span<const Point> points, std::size_t before, std::size_t first, std::size_t end) {
    if (first - before < 2 || end - first < 2) {
        return false;
    }
    const Point last = points[first - 1] - points[first - 2];
    const Point gap = points[first] - points[first - 1];
    const Point next = points[first + 1] - points[first];
    const auto isAlong = [](const Point& a, const Point& b) { return dot(a, b) > 0.7 * length(a) * length(b); };
    return isAlong(last, gap) && isAlong(gap, next) && length(gap) < 10 * length(last) &&
           length(points[first]) > 2 * length(gap);
}

/// Whether a run is the next line of an echo-planar train: it turns back beside the one before it. Lines that all run
/// one way look like those of any Cartesian scan, so they count only if the user says that there is a train.
bool isNextInTrain(const Trajectory& trajectory, std::size_t run, bool mayFlyBack) {
    constexpr double widestBlip = 17;
    const auto cellAt = [&](std::size_t position) { return trajectory.points[position] * trajectory.cellsPerRadian(); };
    const Point start = cellAt(trajectory.runStart[run - 1]);
    const Point turn = cellAt(trajectory.runStart[run] - 1);
    const Point first = cellAt(trajectory.runStart[run]);
    const Point end = cellAt(trajectory.runStart[run + 1] - 1);
    const double span = distance(start, turn);
    // Opposed spokes share their middle, and lines do not.
    const Point aside = 0.5 * (first + end - start - turn);
    const double blip = span > 0 ? length(cross(aside, turn - start)) / span : 0;
    const double cosine = dot(turn - start, end - first) / (span * distance(first, end));
    const bool turnsBack = cosine < -0.999 && distance(turn, first) < widestBlip;
    return (turnsBack || (mayFlyBack && cosine > 0.999)) && blip > 0.4 && blip < widestBlip && span > 4 * blip;
}

void setClocks(Trajectory& trajectory, const Scan& scan, std::optional<double> dwellMicroseconds,
               std::optional<double> givenSpacingMs) {
    const std::optional<double> echoSpacingMs = givenSpacingMs ? givenSpacingMs : scan.encoding.echoSpacingMs;
    const std::vector<std::size_t>& starts = trajectory.runStart;
    for (std::size_t run = 0; run < trajectory.runs(); ++run) {
        const Readout& readout = scan.readoutAt(starts[run]);
        const double dwell = dwellMicroseconds.value_or(readout.dwellMicroseconds);
        Trajectory::Clock clock{std::isfinite(dwell) && dwell > 0 ? 1e-6 * dwell : 0, readout.discardedBefore};
        if (readout.dephasingSeconds) {
            clock.startSeconds = *readout.dephasingSeconds;
            clock.samplesBefore += starts[run] - readout.first;
        } else if (run > 0) {
            const Readout& before = scan.readoutAt(starts[run - 1]);
            const Trajectory::Clock& last = trajectory.clocks.back();
            const std::size_t elapsed = last.samplesBefore + starts[run] - starts[run - 1] + before.discardedAfter;
            clock.goesOn = goesOn(trajectory.points, starts[run - 1], starts[run], starts[run + 1]);
            if (clock.goesOn) {
                clock.samplesBefore += elapsed;
                clock.startSeconds = last.startSeconds;
            } else if (before.slice == readout.slice && before.echo == readout.echo &&
                       before.frame() == readout.frame() &&
                       isNextInTrain(trajectory, run, givenSpacingMs.has_value())) {
                clock.startSeconds =
                    last.startSeconds +
                    (echoSpacingMs ? *echoSpacingMs / 1000 : last.dwellSeconds * static_cast<double>(elapsed));
                trajectory.guessesEchoSpacing = !echoSpacingMs;
            }
        }
        trajectory.clocks.push_back(clock);
    }
}

} // namespace

void Trajectory::survey(const Scan& scan, std::optional<double> dwellMicroseconds,
                        std::optional<double> echoSpacingMs) {
    setClocks(*this, scan, dwellMicroseconds, echoSpacingMs);
    // Points that are wild or not finite will be left out, and have no say.
    const auto isTame = [](const Point& k) { return dot(k, k) < 16 * pi * pi; };
    for (std::size_t run = 0; run < runs() && dimensions() == 3; ++run) {
        const auto inRun = std::span(points).subspan(runStart[run], runStart[run + 1] - runStart[run]);
        const auto first = std::ranges::find_if(inRun, isTame);
        const auto leavesLevel = [&](const Point& k) { return std::abs(k[2] - (*first)[2]) > 5e-5 && isTame(k); };
        runsAreLevel = runsAreLevel && std::none_of(first, inRun.end(), leavesLevel);
    }
    const auto first = std::ranges::find_if(points, isTame);
    const bool onLattice = std::all_of(first, points.end(), [&](const Point& k) {
        const auto isWhole = [&](std::size_t axis) {
            const double cells = (k[axis] - (*first)[axis]) * static_cast<double>(encodedMatrix[axis]) / (2 * pi);
            return std::abs(cells - std::nearbyint(cells)) < 1e-2;
        };
        return (isWhole(0) && isWhole(1) && isWhole(2)) || !isTame(k);
    });
    if (onLattice) {
        structure = Structure::Lattice;
    } else if (runsAreLevel && dimensions() == 3) {
        structure = Structure::Stack;
    }
}

long Trajectory::levelOf(const Readout& readout) const {
    const auto own = std::span(points).subspan(readout.first, readout.samples);
    const auto tame = std::ranges::find_if(own, [](const Point& k) { return std::abs(k[2]) < 2 * pi; });
    return runsAreLevel && tame != own.end() ? std::lround((*tame)[2] * 1e4) : 0;
}

} // namespace volute
