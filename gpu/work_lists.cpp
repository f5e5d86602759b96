#include "gpu/work_lists.hpp"

#include "core/base/error.hpp"
#include "core/base/footprint.hpp"

#include <algorithm>
#include <limits>
#include <numeric>
#include <span>

namespace volute::gpu {
namespace {

// One tile at the centre of k-space can hold 4% of all samples, so lists are cut. Shorter pieces share the work
// more evenly and cost more memory traffic. These lengths are estimates for about 100 multiprocessors.
constexpr std::uint32_t longestPatchList = 512;
constexpr std::uint32_t longestTileList(std::size_t dimensions) { return dimensions == 2 ? 256 : 1024; }

void appendPieces(Array<Task>& tasks, const Task& whole, std::uint32_t longest) {
    for (std::size_t done = 0; done < whole.count; done += longest) {
        const auto start = static_cast<std::uint32_t>(done);
        tasks.push_back({whole.origin, whole.begin + start, std::min(longest, whole.count - start)});
    }
}

/// The grid cut into boxes, numbered with x fastest. A slab is the boxes that share their planes.
struct Boxes {
    Cell size;
    Extent count{};
    std::size_t slabs;
    std::size_t perSlab;

    Boxes(const GridPlan& plan, const Cell& boxSize) : size(boxSize) {
        for (std::size_t axis = 0; axis < 3; ++axis) {
            count[axis] = divideUp(plan.axes[axis].gridSize, size[axis]);
        }
        slabs = count[plan.dimensions - 1];
        perSlab = volumeOf(count) / slabs;
    }

    [[nodiscard]] Cell originOf(std::size_t box) const {
        return {static_cast<std::uint32_t>(box % count[0] * size[0]),
                static_cast<std::uint32_t>(box / count[0] % count[1] * size[1]),
                static_cast<std::uint32_t>(box / count[0] / count[1] * size[2])};
    }
};

/// Calls visit(index in the plan, x, y) for the samples whose first plane this is; y is 0 in 2D.
template <class Visit> void forSamplesOf(const GridPlan& plan, std::size_t plane, const Visit& visit) {
    const auto pitch = static_cast<std::uint32_t>(plan.rowPitch());
    for (std::size_t i = plan.planeStart[plane]; i < plan.planeStart[plane + 1]; ++i) {
        visit(i, plan.samples[i].cell % pitch, plan.samples[i].cell / pitch);
    }
}

/// Turns each box's count into its start, and appends the total.
void countsToStarts(Array<std::size_t>& counts) {
    counts.push_back(0);
    std::exclusive_scan(counts.begin(), counts.end(), counts.begin(), std::size_t{0});
    if (counts.back() > std::numeric_limits<std::uint32_t>::max()) {
        throw refusal("the scan has too many samples for one transform on the GPU",
                      {"Use [[device cpu]].", {setting("device", "cpu")}});
    }
}

Task taskOf(const Boxes& boxes, const Array<std::size_t>& starts, std::size_t box) {
    return {boxes.originOf(box), static_cast<std::uint32_t>(starts[box]),
            static_cast<std::uint32_t>(starts[box + 1] - starts[box])};
}

/// Returns where each of the plan's samples went.
Array<std::uint32_t> sortIntoPatches(const GridPlan& plan, ThreadPool& pool, WorkLists& lists) {
    const auto side = static_cast<std::uint32_t>(patchSide(plan.dimensions) + 1 - plan.width);
    const Boxes boxes(plan, {side, side, side});
    const auto forEachSample = [&](const auto& visit) {
        pool.run(boxes.slabs, [&](std::size_t slab, std::size_t /*worker*/) {
            const std::size_t end = std::min((slab + 1) * side, plan.planeAxis().gridSize);
            for (auto plane = static_cast<std::uint32_t>(slab * side); plane < end; ++plane) {
                forSamplesOf(plan, plane, [&](std::size_t i, std::uint32_t x, std::uint32_t y) {
                    visit(i, slab * boxes.perSlab + y / side * boxes.count[0] + x / side,
                          plan.dimensions == 2 ? Cell{x, plane, 0} : Cell{x, y, plane});
                });
            }
        });
    };
    Array<std::size_t> starts(volumeOf(boxes.count));
    forEachSample([&](std::size_t /*i*/, std::size_t box, const Cell& /*first*/) { ++starts[box]; });
    countsToStarts(starts);
    for (std::size_t box = 0; box + 1 < starts.size(); ++box) {
        appendPieces(lists.patches, taskOf(boxes, starts, box), longestPatchList);
    }
    lists.samples.resize(plan.samples.size());
    Array<std::uint32_t> positionOf(plan.samples.size());
    forEachSample([&](std::size_t i, std::size_t box, const Cell& first) {
        positionOf[i] = static_cast<std::uint32_t>(starts[box]++);
        lists.samples[positionOf[i]] = {first, plan.samples[i].source, plan.samples[i].offset};
    });
    return positionOf;
}

/// For each first cell of an axis, the tiles that its taps fall in.
std::vector<std::vector<std::uint32_t>> tilesTouched(std::size_t gridSize, std::size_t tile, std::size_t width) {
    std::vector<std::vector<std::uint32_t>> touched(gridSize);
    for (std::size_t first = 0; first < gridSize; ++first) {
        for (std::size_t tap = 0; tap < width; ++tap) {
            const auto index = static_cast<std::uint32_t>((first + tap) % gridSize / tile);
            if (std::ranges::count(touched[first], index) == 0) {
                touched[first].push_back(index);
            }
        }
    }
    return touched;
}

/// Fills the entries, and returns where each tile's start.
Array<std::size_t> listByTile(const GridPlan& plan, const Boxes& boxes, const Array<std::uint32_t>& positionOf,
                              ThreadPool& pool, Array<std::uint32_t>& entries) {
    const auto alongX = tilesTouched(plan.axes[0].gridSize, boxes.size[0], plan.width);
    const auto alongY = tilesTouched(plan.planeRows(), boxes.size[1], plan.width);
    const std::size_t planes = plan.planeAxis().gridSize;
    const std::size_t depth = boxes.size[plan.dimensions - 1];
    const auto forEachEntry = [&](const auto& visit) {
        pool.run(boxes.slabs, [&](std::size_t slab, std::size_t /*worker*/) {
            const auto visitTiles = [&](std::size_t i, std::uint32_t x, std::uint32_t y) {
                for (const std::uint32_t row : alongY[y]) {
                    for (const std::uint32_t column : alongX[x]) {
                        visit(i, slab * boxes.perSlab + row * boxes.count[0] + column);
                    }
                }
            };
            // Counted one turn on, since the samples that reach the slab start width - 1 planes before it.
            const std::size_t end = planes + std::min((slab + 1) * depth, planes);
            for (std::size_t plane = planes + slab * depth + 1 - plan.width; plane < end; ++plane) {
                forSamplesOf(plan, plane % planes, visitTiles);
            }
        });
    };
    Array<std::size_t> starts(volumeOf(boxes.count));
    forEachEntry([&](std::size_t /*i*/, std::size_t tile) { ++starts[tile]; });
    countsToStarts(starts);
    entries.resize(starts.back());
    Array<std::size_t> next = starts;
    forEachEntry([&](std::size_t i, std::size_t tile) { entries[next[tile]++] = positionOf[i]; });
    return starts;
}

double entriesPerSample(const GridPlan& plan) {
    const Cell tile = tileSize(plan.dimensions);
    double entries = 1;
    for (std::size_t axis = 0; axis < plan.dimensions; ++axis) {
        entries *= static_cast<double>(tile[axis] + plan.width - 1) / tile[axis];
    }
    return entries;
}

} // namespace

WorkLists::WorkLists(const GridPlan& plan, ThreadPool& pool) {
    const Boxes boxes(plan, tileSize(plan.dimensions));
    const Array<std::size_t> starts = listByTile(plan, boxes, sortIntoPatches(plan, pool, *this), pool, entries);
    const std::uint32_t longest = longestTileList(plan.dimensions);
    Array<Task> whole;
    for (std::size_t tile = 0; tile + 1 < starts.size(); ++tile) {
        const Task task = taskOf(boxes, starts, tile);
        if (task.count <= longest) {
            whole.push_back(task);
            continue;
        }
        appendPieces(tiles, task, longest);
        splitTiles.push_back({task.origin, parts, static_cast<std::uint32_t>(tiles.size()) - parts});
        parts = static_cast<std::uint32_t>(tiles.size());
    }
    tiles.insert(tiles.end(), whole.begin(), whole.end());
}

double WorkLists::bytes(const GridPlan& plan, std::size_t samples) {
    return bytesOf(samples, sizeof(PlacedSample) + entriesPerSample(plan) * sizeof(std::uint32_t)) +
           bytesOf(volumeOf(Boxes(plan, tileSize(plan.dimensions)).count), sizeof(Task));
}

// As if every list were long.
double WorkLists::partialValues(const GridPlan& plan, std::size_t samples) {
    return bytesOf(samples, entriesPerSample(plan), plan.lanes, tileCells(plan.dimensions)) /
           longestTileList(plan.dimensions);
}

GridShape shapeOf(const GridPlan& plan) {
    const auto narrow = [](std::size_t value) { return static_cast<std::uint32_t>(value); };
    return {{narrow(plan.axes[0].gridSize), narrow(plan.axes[1].gridSize), narrow(plan.axes[2].gridSize)},
            narrow(plan.dimensions),
            narrow(plan.width),
            narrow(plan.lanes)};
}

} // namespace volute::gpu
