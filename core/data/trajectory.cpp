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

} // namespace

void Trajectory::survey(const Scan& scan, std::optional<double> dwellMicroseconds) {
    // Points that are wild or not finite will be left out, and have no say.
    const auto isTame = [](const Point& k) { return dot(k, k) < 16 * pi * pi; };
    for (std::size_t run = 0; run < runs(); ++run) {
        const Readout& readout = scan.readoutAt(runStart[run]);
        const double dwell = dwellMicroseconds.value_or(readout.dwellMicroseconds);
        clocks.push_back({std::isfinite(dwell) && dwell > 0 ? 1e-6 * dwell : 0, readout.discardedBefore});
        if (run > 0 && goesOn(points, runStart[run - 1], runStart[run], runStart[run + 1])) {
            clocks[run].samplesBefore += clocks[run - 1].samplesBefore + runStart[run] - runStart[run - 1] +
                                         scan.readoutAt(runStart[run - 1]).discardedAfter;
        }

        const auto inRun = std::span(points).subspan(runStart[run], runStart[run + 1] - runStart[run]);
        const auto first = std::ranges::find_if(inRun, isTame);
        const auto leavesLevel = [&](const Point& k) { return std::abs(k[2] - (*first)[2]) > 5e-5 && isTame(k); };
        runsAreLevel = runsAreLevel && (dimensions() == 2 || std::none_of(first, inRun.end(), leavesLevel));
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

} // namespace volute
