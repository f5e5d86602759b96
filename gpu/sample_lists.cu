#include "gpu/sample_lists.hpp"

#include "gpu/kernel_support.cuh"

namespace volute::gpu {
namespace {

/// The first index of [begin, end) for which `isBefore` does not hold.
template <class IsBefore>
__device__ std::uint32_t firstNotBefore(std::uint32_t begin, std::uint32_t end, IsBefore isBefore) {
    while (begin < end) {
        const std::uint32_t middle = begin + (end - begin) / 2;
        if (isBefore(middle)) {
            begin = middle + 1;
        } else {
            end = middle;
        }
    }
    return begin;
}

__global__ void unpackSamples(DeviceSpan<const GridSample> packed, DeviceSpan<const std::uint32_t> planeStart,
                              std::uint32_t pitch, bool flat, DeviceSpan<PlacedSample> samples) {
    if (const std::size_t i = globalThread(); i < packed.size()) {
        const std::uint32_t plane = firstNotBefore(0, static_cast<std::uint32_t>(planeStart.size() - 1),
                                                   [&](std::uint32_t index) { return planeStart[index + 1] <= i; });
        const GridSample sample = packed[i];
        samples[i] = {{sample.cell % pitch, flat ? plane : sample.cell / pitch, flat ? 0 : plane},
                      sample.source,
                      sample.offset,
                      0};
    }
}

struct Listing {
    Cuts cuts;
    DeviceSpan<const std::uint32_t> planeStart;
    DeviceSpan<const PlacedSample> samples;
};

/// The first cells along one axis whose samples belong to a box. They may wrap round.
struct Stretch {
    std::uint32_t first;
    std::uint32_t count;
};

__device__ Stretch stretchOf(std::uint32_t origin, std::uint32_t size, std::uint32_t gridSize, std::uint32_t reach) {
    const std::uint32_t count = (size < gridSize - origin ? size : gridSize - origin) + reach;
    return {(origin + gridSize - reach) % gridSize, count < gridSize ? count : gridSize};
}

/// Calls visit(begin, end) for each run of this thread's segment.
template <class Visit> __device__ void forEachRun(const Listing& in, Visit visit) {
    const bool ofPatch = globalThread() < in.cuts.patches.segments();
    const Boxes boxes = ofPatch ? in.cuts.patches : in.cuts.tiles;
    const std::size_t segment = globalThread() - (ofPatch ? 0 : in.cuts.patches.segments());
    const Cell& grid = boxes.shape.size;
    const bool flat = boxes.shape.dimensions == 2;
    const Cell origin = boxes.originOf(segment / boxes.segmentsInEach());
    const Stretch alongX = stretchOf(origin[0], boxes.size[0], grid[0], boxes.reach);
    const Stretch alongY = stretchOf(origin[1], boxes.size[1], grid[1], boxes.reach);
    const Stretch planes = flat ? alongY : stretchOf(origin[2], boxes.size[2], grid[2], boxes.reach);
    const Stretch rows = flat ? Stretch{0, 1} : alongY;
    const auto step = static_cast<std::uint32_t>(segment % boxes.segmentsInEach());
    if (step >= planes.count) {
        return;
    }
    const std::uint32_t plane = (planes.first + step) % (flat ? grid[1] : grid[2]);
    const std::uint32_t planeBegin = in.planeStart[plane];
    const std::uint32_t planeEnd = in.planeStart[plane + 1];
    // The order of GridPlan::samples within a plane, whose bands are single rows.
    const auto keyOf = [&](std::uint32_t x, std::uint32_t y) { return std::uint64_t{flat ? 0 : y} * grid[0] + x; };
    const auto firstFrom = [&](std::uint32_t begin, std::uint64_t key) {
        return firstNotBefore(begin, planeEnd, [&](std::uint32_t index) {
            const PlacedSample& sample = in.samples[index];
            return keyOf(sample.first[0], sample.first[1]) < key;
        });
    };
    for (std::uint32_t row = 0; row < rows.count; ++row) {
        for (std::uint32_t done = 0; done < alongX.count;) {
            // Up to the end of the stretch or the row.
            const std::uint32_t x = (alongX.first + done) % grid[0];
            std::uint32_t length = alongX.count - done;
            length = grid[0] - x < length ? grid[0] - x : length;

            const std::uint64_t key = keyOf(x, (rows.first + row) % grid[1]);
            const std::uint32_t begin = firstFrom(planeBegin, key);
            visit(begin, firstFrom(begin, key + length));
            done += length;
        }
    }
}

__global__ void countKernel(Listing in, DeviceSpan<std::uint32_t> counts) {
    if (globalThread() < counts.size()) {
        std::uint32_t count = 0;
        forEachRun(in, [&](std::uint32_t begin, std::uint32_t end) { count += end - begin; });
        counts[globalThread()] = count;
    }
}

__global__ void listKernel(Listing in, DeviceSpan<const std::uint32_t> starts, DeviceSpan<std::uint32_t> entries) {
    if (globalThread() < starts.size()) {
        std::uint32_t next = starts[globalThread()];
        forEachRun(in, [&](std::uint32_t begin, std::uint32_t end) {
            for (std::uint32_t sample = begin; sample < end; ++sample) {
                entries[next++] = sample;
            }
        });
    }
}

Listing listingOf(const Stream& stream, const SortedSamples& sorted, const Cuts& cuts) {
    return {cuts, stream.view(sorted.planeStart), stream.view(sorted.samples)};
}

} // namespace

SortedSamples::SortedSamples(Stream& stream, const GridPlan& plan)
    : planeStart(
          stream.uploaded(std::vector<std::uint32_t>(plan.planeStart.begin(), plan.planeStart.end()), listingStage)),
      samples(stream.allocate<PlacedSample>(plan.samples.size(), listingStage)) {
    const Buffer<GridSample> packed = stream.uploaded(plan.samples, listingStage);
    launchItems(stream, listingStage, unpackSamples, packed.size(), stream.view(packed), stream.view(planeStart),
                static_cast<std::uint32_t>(plan.rowPitch()), plan.dimensions == 2, stream.view(samples));
}

void countSegments(Stream& stream, const SortedSamples& sorted, const Cuts& cuts, Buffer<std::uint32_t>& counts) {
    launchItems(stream, listingStage, countKernel, counts.size(), listingOf(stream, sorted, cuts), stream.view(counts));
}

void fillSegments(Stream& stream, const SortedSamples& sorted, const Cuts& cuts, const Buffer<std::uint32_t>& starts,
                  Buffer<std::uint32_t>& entries) {
    launchItems(stream, listingStage, listKernel, starts.size(), listingOf(stream, sorted, cuts), stream.view(starts),
                stream.view(entries));
}

} // namespace volute::gpu
