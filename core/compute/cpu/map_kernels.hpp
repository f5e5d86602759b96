#pragma once

#include "core/compute/grid_plan.hpp"

namespace volute::cpu {

/// The same few voxels of every row of a block, where a row is a plane of the image.
struct MapTile {
    /// At the first of them. A row has voxelsInRow · lanes values.
    const Complex* maps;
    Complex* tile;
    std::size_t tilePitch;
    std::size_t lanes;
    std::size_t rows;
    std::size_t voxels;
    std::size_t voxelsInRow;
};

/// tile[voxel, lane] = maps[voxel, lane] · image[voxel]
void applyMaps(const MapTile& part, const Complex* image);
/// image[voxel] = Σ conj(maps[voxel, lane]) · tile[voxel, lane], or that is added.
void combineWithMaps(const MapTile& part, Complex* image, bool adds);

/// sums[i] = Σ factors[row] · rows[row][i], in the order of the rows
void weighRows(std::span<const Complex> rows, std::span<const Complex> factors, std::span<Complex> sums);

} // namespace volute::cpu
