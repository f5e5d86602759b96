#pragma once

#include "core/base/types.hpp"
#include "core/base/uncleared_array.hpp"

#include <cstdint>

// What every backend is told about a transform. The numerical choices are all made here, once, so that
// backends can differ only in the order of their sums.
namespace volute {

inline constexpr std::size_t minKernelWidth = 3;
inline constexpr std::size_t maxKernelWidth = 8;
/// Coils in a wide block: eight complex floats fill a cache line.
inline constexpr std::size_t wideLanes = 8;
inline constexpr std::size_t mostMixedChannels = 16;

/// A Hermitian matrix as real numbers: first the real parts of its lower triangle, row by row, and then the imaginary
/// parts below its diagonal, unless it is real.
constexpr std::size_t realEntry(std::size_t row, std::size_t column) { return row * (row + 1) / 2 + column; }
constexpr std::size_t imaginaryEntry(std::size_t side, std::size_t row, std::size_t column) {
    return realEntry(side, 0) + realEntry(row - 1, column);
}

/// In 3D the rows are taken in strips this wide, so that what neighbouring rows share is still in a CPU's L2 cache.
inline constexpr std::uint32_t stripCells = 208;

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
    /// Sorted by their first cell: by its plane, its strip, its row and its x. Then in the order of their sources.
    UnclearedArray<GridSample> samples;
    /// Samples whose first plane is p are [planeStart[p], planeStart[p + 1]).
    std::vector<std::size_t> planeStart;

    [[nodiscard]] const GridAxis& planeAxis() const { return axes[dimensions - 1]; }
    [[nodiscard]] std::size_t planeRows() const { return dimensions == 3 ? axes[1].gridSize : 1; }
    /// A row and a halo that takes the taps past its end. Odd, so that rows use different cache sets.
    [[nodiscard]] std::size_t rowPitch() const { return (axes[0].gridSize + maxKernelWidth) | 1U; }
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
