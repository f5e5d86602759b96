#pragma once

#include "core/base/types.hpp"
#include "core/base/uncleared_array.hpp"

#include <cstdint>
#include <span>

// What every backend is told about a transform. The numerical choices are all made here, once, so that
// backends can differ only in the order of their sums.
namespace volute {

inline constexpr std::size_t minKernelWidth = 3;
inline constexpr std::size_t maxKernelWidth = 8;
/// Coils in a wide block: eight complex floats fill a cache line.
inline constexpr std::size_t wideLanes = 8;
inline constexpr std::size_t narrowLanes = 4;
inline constexpr std::size_t mostMixedChannels = 16;

/// A Hermitian matrix as real numbers: first the real parts of its lower triangle, row by row, and then the imaginary
/// parts below its diagonal, unless it is real.
constexpr std::size_t realEntry(std::size_t row, std::size_t column) { return row * (row + 1) / 2 + column; }
constexpr std::size_t imaginaryEntry(std::size_t side, std::size_t row, std::size_t column) {
    return realEntry(side, 0) + realEntry(row - 1, column);
}

inline constexpr std::size_t mostBandRows = 16;
/// After a row's last cell, for the taps that pass it and for a vector that holds those.
inline constexpr std::size_t haloCells = 12;

constexpr std::size_t polynomialTerms(std::size_t width) { return width + 2; }

struct GridAxis {
    std::size_t imageSize = 1;
    std::size_t gridSize = 1;
    /// The weight of tap j is Σ_p taps[p][j] · offset^p, for a GridSample's offset.
    std::array<std::array<float, maxKernelWidth>, polynomialTerms(maxKernelWidth)> taps{};
    /// For each voxel: deapodisation times imageSize^(-1/2). Empty in a plan that only convolves.
    std::vector<float> scale;
};

/// A sample's place on the grid. Tap j of an axis falls on cell (first + j) mod gridSize.
struct GridSample {
    std::uint32_t source;        ///< index in the trajectory's own order
    std::uint32_t cell;          ///< first x + first y · GridPlan::rowPitch(); y counts only in 3D
    std::array<float, 3> offset; ///< position within the cell, in [-1, 1]
};

/// The last axis (y in 2D, z in 3D) cuts the grid into planes; in 2D a plane is one row.
struct GridPlan {
    std::size_t dimensions = 2;
    std::size_t width = minKernelWidth;
    /// From Backend::lanesFor. A block is an image (x fastest) or a sample list with `lanes` coils side by side.
    std::size_t lanes = 1;
    /// Of a filter: the blocks that it takes one after the other, and mixes in each cell of the grid.
    std::size_t channels = 1;
    std::array<GridAxis, 3> axes;
    /// In 3D, so many rows are taken together, from Preferences::bandRows.
    std::size_t bandRows = 1;
    /// Sorted by their first cell: by its plane, its band of rows, its x and its row. Then in the order of their
    /// sources.
    UnclearedArray<GridSample> samples;
    /// Samples whose first plane is p are [planeStart[p], planeStart[p + 1]).
    std::vector<std::size_t> planeStart;

    [[nodiscard]] std::span<const GridSample> samplesOf(std::size_t plane) const {
        return std::span(samples).subspan(planeStart[plane], planeStart[plane + 1] - planeStart[plane]);
    }
    [[nodiscard]] const GridAxis& planeAxis() const { return axes[dimensions - 1]; }
    [[nodiscard]] std::size_t planeRows() const { return dimensions == 3 ? axes[1].gridSize : 1; }
    /// A row and its halo, in an odd number of cache lines, so that rows use different cache sets.
    [[nodiscard]] std::size_t rowPitch() const {
        const std::size_t cellsInLine = divideUp(wideLanes, lanes);
        return (divideUp(axes[0].gridSize + haloCells, cellsInLine) | 1U) * cellsInLine;
    }
    [[nodiscard]] Extent grid() const { return {axes[0].gridSize, axes[1].gridSize, axes[2].gridSize}; }
    [[nodiscard]] Extent matrix() const { return {axes[0].imageSize, axes[1].imageSize, axes[2].imageSize}; }
    [[nodiscard]] std::size_t voxels() const { return volumeOf(matrix()); }

    /// A one-lane plan whose image is this one's grid, for a plain FFT.
    [[nodiscard]] GridPlan ofWholeGrid() const {
        GridPlan whole{.dimensions = dimensions};
        for (std::size_t axis = 0; axis < dimensions; ++axis) {
            const std::size_t size = axes[axis].gridSize;
            whole.axes[axis] = {.imageSize = size, .gridSize = size, .scale = std::vector(size, 1.0F)};
        }
        return whole;
    }
};

} // namespace volute
