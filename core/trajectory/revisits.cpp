#include "core/trajectory/revisits.hpp"

#include "core/data/used_points.hpp"

#include <numeric>

namespace volute {
namespace {

std::size_t innerRadius(const Trajectory& trajectory) {
    return std::min<std::size_t>(10, trajectory.encodedMatrix[0] / 6);
}

/// Round the centre, with room for neighbours.
Extent innerBox(const Trajectory& trajectory) {
    const std::size_t side = 2 * innerRadius(trajectory) + 3;
    return {side, side, trajectory.encodedMatrix[2] > 1 ? side : 1};
}

/// For each cell of that box, whether a sample lies in it.
std::vector<bool> hitCells(const Scan& scan, const Trajectory& trajectory, const Bin& image) {
    const Extent box = innerBox(trajectory);
    const Point cellsPerRadian = trajectory.cellsPerRadian();
    std::vector<bool> isHit(volumeOf(box));
    forEachUsed(scan, trajectory, image.readouts, [&](std::size_t /*position*/, const Point& k) {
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
    return isHit;
}

/// Coils bridge the way to a neighbour.
std::vector<bool> withNeighbours(const std::vector<bool>& isHit, const Extent& box) {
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
    const Extent box = innerBox(trajectory);
    const std::size_t count = frames.axes.sizeOf(AxisKind::Frame);
    std::vector<std::vector<bool>> visited(count);
    pool.run(count, [&](std::size_t frame, std::size_t /*worker*/) {
        visited[frame] = withNeighbours(hitCells(scan, trajectory, frames.bins[frame * frames.frameStride()]), box);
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
        if (away.back() < count && length(fromCentre(cell, box)) <= static_cast<double>(innerRadius(trajectory))) {
            sum += std::reduce(away.begin(), away.end());
            terms += count;
        }
    }
    return terms > 0 ? static_cast<double>(sum) / static_cast<double>(terms) : 0;
}

bool imagesAreLinked(const Scan& scan, const Trajectory& trajectory, const Binning& images, ThreadPool& pool) {
    std::vector<std::vector<bool>> apart(images.bins.size() / images.slices());
    pool.run(apart.size(), [&](std::size_t image, std::size_t /*worker*/) {
        apart[image] = hitCells(scan, trajectory, images.bins[image * images.slices()]);
    });
    std::erase_if(apart, [](const std::vector<bool>& cells) { return std::ranges::count(cells, true) == 0; });
    if (apart.empty()) {
        return true;
    }
    const std::size_t count = apart.size();
    std::vector<bool> reached = apart[count / 2];
    const auto joins = [&](const std::vector<bool>& cells) {
        if (!std::inner_product(cells.begin(), cells.end(), reached.begin(), false, std::logical_or(),
                                std::logical_and())) {
            return false;
        }
        for (std::size_t cell = 0; cell < cells.size(); ++cell) {
            reached[cell] = reached[cell] || cells[cell];
        }
        return true;
    };
    while (std::erase_if(apart, joins) > 0) {
    }
    return 2 * apart.size() < count;
}

} // namespace volute
