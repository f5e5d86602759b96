#pragma once

#include "gpu/layout.hpp"
#include "gpu/stream.hpp"

// The kernels that list the samples of each box of the grid. The plan has its samples sorted by cell, so those of a
// row of a box lie together and a binary search finds them. That needs no sort and no atomics, and fixes their order.
namespace volute::gpu {

/// The grid cut into boxes, numbered with x fastest. A segment is one plane of one box's list.
struct Boxes {
    GridShape shape;
    Cell size;
    /// A sample belongs to a box if its first cell lies in it, or at most this far before it.
    std::uint32_t reach;

    [[nodiscard]] constexpr std::uint32_t along(unsigned axis) const {
        return (shape.size[axis] + size[axis] - 1) / size[axis];
    }
    [[nodiscard]] constexpr std::size_t count() const { return std::size_t{along(0)} * along(1) * along(2); }
    [[nodiscard]] constexpr std::uint32_t segmentsInEach() const {
        return (shape.dimensions == 2 ? size[1] : size[2]) + reach;
    }
    [[nodiscard]] constexpr std::size_t segments() const { return count() * segmentsInEach(); }
    [[nodiscard]] constexpr Cell originOf(std::size_t box) const {
        return {static_cast<std::uint32_t>(box % along(0)) * size[0],
                static_cast<std::uint32_t>(box / along(0) % along(1)) * size[1],
                static_cast<std::uint32_t>(box / along(0) / along(1)) * size[2]};
    }
};

/// A plan's samples on the device, in its order.
struct SortedSamples {
    SortedSamples(Stream& stream, const GridPlan& plan);

    Buffer<std::uint32_t> planeStart;
    Buffer<PlacedSample> samples;
};

/// The segments of the tiles follow those of the patches.
struct Cuts {
    Boxes patches;
    Boxes tiles;
};

/// The length of each segment.
void countSegments(Stream& stream, const SortedSamples& sorted, const Cuts& cuts, Buffer<std::uint32_t>& counts);
/// Writes each segment's samples from its start on.
void fillSegments(Stream& stream, const SortedSamples& sorted, const Cuts& cuts, const Buffer<std::uint32_t>& starts,
                  Buffer<std::uint32_t>& entries);

inline constexpr const char* listingStage = "listing the samples";

} // namespace volute::gpu
