#include "gpu/work_lists.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace volute::gpu {
namespace {

// One box at the centre of k-space can hold 4% of all samples, so lists are cut. Shorter pieces share the work more
// evenly and cost more memory traffic.
constexpr std::uint32_t longestPatchList = 512;

Boxes patchBoxes(const GridPlan& plan) {
    const auto side = static_cast<std::uint32_t>(patchSide(plan.dimensions) + 1 - plan.width);
    return {shapeOf(plan), {side, side, side}, 0};
}

Boxes tileBoxes(const GridPlan& plan, const GriddingTuning& tuning) {
    return {shapeOf(plan), tileSize(plan.dimensions, tuning.broadTiles), static_cast<std::uint32_t>(plan.width - 1)};
}

/// With a tenth more, since the dense centre lies on the corner of a tile.
double expectedEntries(const Boxes& tiles, std::size_t samples) {
    double entries = 1.1 * static_cast<double>(samples);
    for (std::size_t axis = 0; axis < tiles.shape.dimensions; ++axis) {
        entries *= static_cast<double>(tiles.size[axis] + tiles.reach) / tiles.size[axis];
    }
    return entries;
}

/// `starts` has one more at its end.
Task taskOf(const Boxes& boxes, std::span<const std::uint32_t> starts, std::size_t box) {
    const std::uint32_t begin = starts[box * boxes.segmentsInEach()];
    return {boxes.originOf(box), begin, starts[(box + 1) * boxes.segmentsInEach()] - begin};
}

/// Fills the entries, and returns where each segment starts, and last where they end.
Array<std::uint32_t> listEntries(Stream& stream, const SortedSamples& sorted, const Cuts& cuts,
                                 Buffer<std::uint32_t>& entries) {
    constexpr std::size_t mostTilesTouched = 64;
    const std::size_t samples = sorted.samples.size();
    Buffer<std::uint32_t> onDevice =
        stream.allocate<std::uint32_t>(cuts.patches.segments() + cuts.tiles.segments(), listingStage);
    Array<std::uint32_t> starts(onDevice.size() + 1);
    const std::span bytes = std::as_writable_bytes(std::span(starts).first(onDevice.size()));
    countSegments(stream, sorted, cuts, onDevice);
    stream.download(onDevice.storage(), bytes);
    std::size_t total = 0;
    for (std::uint32_t& count : starts) {
        total += std::exchange(count, static_cast<std::uint32_t>(total));
    }
    if (starts[cuts.patches.segments()] != samples || total < 2 * samples || total > mostTilesTouched * samples) {
        throw deviceFailure(listingStage, "its counts do not add up");
    }
    if (total > std::numeric_limits<std::uint32_t>::max()) {
        throw refusal("the scan has too many samples for one transform on the GPU",
                      {"Use [[device cpu]].", {setting("device", "cpu")}});
    }
    stream.upload(bytes, onDevice.storage());
    entries =
        stream.allocate<std::uint32_t>(total, bytesOf(samples) + expectedEntries(cuts.tiles, samples), listingStage);
    fillSegments(stream, sorted, cuts, onDevice, entries);
    return starts;
}

void appendPieces(Array<Task>& tasks, const Task& whole, std::uint32_t longest) {
    for (std::size_t done = 0; done < whole.count; done += longest) {
        const auto start = static_cast<std::uint32_t>(done);
        tasks.push_back({whole.origin, whole.begin + start, std::min(longest, whole.count - start)});
    }
}

Buffer<Task> uploadedTasks(Stream& stream, const Array<Task>& tasks, double expected) {
    Buffer<Task> buffer = stream.allocate<Task>(tasks.size(), expected, listingStage);
    stream.upload(std::as_bytes(std::span(tasks)), buffer.storage());
    return buffer;
}

} // namespace

WorkLists::WorkLists(Stream& stream, const GridPlan& plan, const GriddingTuning& tuning)
    : sorted(stream, plan), entries(stream.allocate<std::uint32_t>(0, listingStage)),
      patches(stream.allocate<Task>(0, listingStage)), tiles(stream.allocate<Task>(0, listingStage)),
      splitTiles(stream.allocate<Task>(0, listingStage)) {
    const std::size_t samples = plan.samples.size();
    const Boxes byPatch = patchBoxes(plan);
    const Boxes byTile = tileBoxes(plan, tuning);
    const Array<std::uint32_t> starts = listEntries(stream, sorted, {byPatch, byTile}, entries);

    Array<Task> tasks;
    for (std::size_t box = 0; box < byPatch.count(); ++box) {
        appendPieces(tasks, taskOf(byPatch, starts, box), longestPatchList);
    }
    patches = uploadedTasks(stream, tasks, bytesOf(byPatch.count() + divideUp(samples, longestPatchList)));

    tasks.clear();
    Array<Task> whole;
    Array<Task> split;
    for (std::size_t box = 0; box < byTile.count(); ++box) {
        const Task task = taskOf(byTile, std::span(starts).subspan(byPatch.segments()), box);
        if (task.count <= tuning.longestList) {
            whole.push_back(task);
            continue;
        }
        appendPieces(tasks, task, tuning.longestList);
        split.push_back({task.origin, parts, static_cast<std::uint32_t>(tasks.size()) - parts});
        parts = static_cast<std::uint32_t>(tasks.size());
    }
    tasks.insert(tasks.end(), whole.begin(), whole.end());
    const double expected = expectedParts(plan, tuning, samples);
    tiles = uploadedTasks(stream, tasks, bytesOf(byTile.count()) + expected);
    splitTiles = uploadedTasks(stream, split, expected);
}

PlanBytes WorkLists::bytes(const GridPlan& plan, const GriddingTuning& tuning, std::size_t samples) {
    const Boxes byPatch = patchBoxes(plan);
    const Boxes byTile = tileBoxes(plan, tuning);
    const double tasks = bytesOf(byPatch.count() + byTile.count(), sizeof(Task)) +
                         bytesOf(2, expectedParts(plan, tuning, samples), sizeof(Task));
    const double counts = bytesOf(byPatch.segments() + byTile.segments(), sizeof(std::uint32_t));
    const double listed = bytesOf(bytesOf(samples) + expectedEntries(byTile, samples), sizeof(std::uint32_t));
    // The packed samples are gone before the entries come.
    return {.kept = {.device = bytesOf(samples, sizeof(PlacedSample)) + listed + tasks},
            .planning = {counts + 3 * tasks, std::max(counts, bytesOf(samples, sizeof(GridSample)) - listed)}};
}

double WorkLists::expectedParts(const GridPlan& plan, const GriddingTuning& tuning, std::size_t samples) {
    return expectedEntries(tileBoxes(plan, tuning), samples) / tuning.longestList;
}

} // namespace volute::gpu
