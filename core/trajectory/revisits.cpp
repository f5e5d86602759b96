#include "core/trajectory/revisits.hpp"

#include "core/data/used_points.hpp"

#include <numeric>

namespace volute {
namespace {

/// For each cell of a box round the centre, whether a sample lies in it or in a neighbour, which coils bridge.
std::vector<bool> visitedCells(const Scan& scan, const Trajectory& trajectory, const Bin& frame, const Extent& box) {
    const Point cellsPerRadian = trajectory.cellsPerRadian();
    std::vector<bool> isHit(volumeOf(box));
    forEachUsed(scan, trajectory, frame.readouts, [&](std::size_t /*position*/, const Point& k) {
        Extent place{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const double cell = k[axis] * cellsPerRadian[axis] + static_cast<double>(box[axis]) / 2;
            if (cell < 0 || cell >= static_cast<double>(box[axis])) {
                return;
            }
            place[axis] = static_cast<std::size_t>(cell);
        }
        isHit[indexIn(box, place)] = true;
    });
    std::vector<bool> isVisited(isHit.size());
    for (std::size_t cell = 0; cell < isHit.size(); ++cell) {
        for (std::size_t neighbour = 0; neighbour < 27 && isHit[cell]; ++neighbour) {
            const Extent from = placeIn(box, cell);
            const Extent step = placeIn({3, 3, 3}, neighbour);
            // A step below 0 wraps round to a large number.
            const Extent to{from[0] + step[0] - 1, from[1] + step[1] - 1, from[2] + step[2] - 1};
            if (to[0] < box[0] && to[1] < box[1] && to[2] < box[2]) {
                isVisited[indexIn(box, to)] = true;
            }
        }
    }
    return isVisited;
}

} // namespace

double framesToNearestVisit(const Scan& scan, const Trajectory& trajectory, const Binning& frames, ThreadPool& pool) {
    const Extent& matrix = trajectory.encodedMatrix;
    const std::size_t radius = std::min<std::size_t>(10, matrix[0] / 6);
    const std::size_t side = 2 * radius + 3;
    const Extent box{side, side, matrix[2] > 1 ? side : 1};
    const std::size_t count = frames.axes.sizeOf(AxisKind::Frame);
    std::vector<std::vector<bool>> visited(count);
    pool.run(count, [&](std::size_t frame, std::size_t /*worker*/) {
        visited[frame] = visitedCells(scan, trajectory, frames.bins[frame * frames.frameStride()], box);
    });
    std::size_t sum = 0;
    std::size_t terms = 0;
    std::vector<std::size_t> away(count);
    for (std::size_t cell = 0; cell < volumeOf(box); ++cell) {
        for (std::size_t frame = 0, since = count; frame < count; ++frame) {
            away[frame] = since = visited[frame][cell] ? 0 : since + 1;
        }
        for (std::size_t frame = count - 1; frame-- > 0;) {
            away[frame] = std::min(away[frame], away[frame + 1] + 1);
        }
        // A cell that no frame visits is a matter of undersampling.
        if (away.back() < count && length(fromCentre(cell, box)) <= static_cast<double>(radius)) {
            sum += std::reduce(away.begin(), away.end());
            terms += count;
        }
    }
    return terms > 0 ? static_cast<double>(sum) / static_cast<double>(terms) : 0;
}

} // namespace volute
