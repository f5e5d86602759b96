#pragma once

#include "core/compute/grid_plan.hpp"

// What the host's planning and the kernels agree on.
//
// Images and samples have their coils side by side, as on every backend. The grid is [coil][z][y][x], which is
// the layout that cuFFT is fastest on.
namespace volute::gpu {

using Cell = std::array<std::uint32_t, 3>;

struct GridShape {
    Cell size;
    std::uint32_t dimensions;
    std::uint32_t width;
    std::uint32_t lanes;

    [[nodiscard]] constexpr std::size_t cells() const { return std::size_t{size[0]} * size[1] * size[2]; }
    [[nodiscard]] constexpr std::size_t indexOf(std::uint32_t x, std::uint32_t y, std::uint32_t z) const {
        return (std::size_t{z} * size[1] + y) * size[0] + x;
    }
    /// Coils that a thread takes at once, and that one call of cuFFT transforms.
    [[nodiscard]] constexpr std::uint32_t groupLanes() const { return lanes % wideLanes == 0 ? wideLanes : 1; }
};

inline Cell cellOf(const Extent& extent) {
    return {static_cast<std::uint32_t>(extent[0]), static_cast<std::uint32_t>(extent[1]),
            static_cast<std::uint32_t>(extent[2])};
}

inline GridShape shapeOf(const GridPlan& plan) {
    const Cell rest = cellOf({plan.dimensions, plan.width, plan.lanes});
    return {cellOf(plan.grid()), rest[0], rest[1], rest[2]};
}

inline constexpr unsigned tapTerms = polynomialTerms(maxKernelWidth);
/// GridAxis::taps of each axis. Powers and taps that a narrower kernel lacks are zero.
using TapTable = std::array<decltype(GridAxis::taps), 3>;

/// One 32-byte memory sector. Tap j of an axis falls on cell (first + j) mod size.
struct alignas(16) PlacedSample {
    Cell first;
    std::uint32_t source;
    std::array<float, 3> offset;
    /// Written, since the whole sector is read.
    std::uint32_t unused;
};

/// Spreading: a warp owns a tile, and each of its threads holds 2 or 4 of the cells.
constexpr Cell tileSize(std::size_t dimensions, bool broad) {
    if (dimensions == 2) {
        return {broad ? 16U : 8U, 8, 1};
    }
    return broad ? Cell{8, 8, 2} : Cell{8, 4, 4};
}
constexpr std::uint32_t tileCells(std::size_t dimensions, bool broad) { return dimensions == 2 && !broad ? 64 : 128; }

/// Interpolation: a block holds a patch of this side in shared memory, for the samples whose taps all lie in it.
constexpr std::uint32_t patchSide(std::size_t dimensions) { return dimensions == 2 ? 24 : 14; }

/// A tile or a patch, and a stretch of the list that belongs to it.
struct Task {
    Cell origin;
    std::uint32_t begin;
    std::uint32_t count;
};

} // namespace volute::gpu
