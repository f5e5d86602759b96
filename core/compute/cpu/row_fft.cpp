#include "core/compute/cpu/row_fft.hpp"

#include "core/compute/cpu/unrolled.hpp"

#include <cstring>

namespace volute::cpu {
namespace {

/// Calls move(the row's cell, the tile's, bytes). The last row stands in for those that are missing.
template <std::size_t Lanes, class Tile, class Move>
void forEachCell(std::span<Complex* const> given, std::size_t cells, Tile* tile, const Move& move) {
    std::array<Complex*, wideLanes / Lanes> rows{};
    for (std::size_t row = 0; row < rows.size(); ++row) {
        rows[row] = given[std::min(row, given.size() - 1)];
    }
    for (std::size_t x = 0; x < cells; ++x, tile += wideLanes) {
        VOLUTE_CPU_UNROLLED
        for (std::size_t row = 0; row < rows.size(); ++row) {
            move(static_cast<void*>(rows[row] + x * Lanes), tile + row * Lanes, Lanes * sizeof(Complex));
        }
    }
}

} // namespace

Complex* RowFft::joined(std::span<Complex* const> rows, std::size_t cells, Complex* scratch) const {
    Complex* tile = scratch + ColumnFft::scratchValues(axis_.gridSize) / 2;
    const auto move = [](const void* row, void* cell, std::size_t bytes) { std::memcpy(cell, row, bytes); };
    lanes_ == 1 ? forEachCell<1>(rows, cells, tile, move) : forEachCell<narrowLanes>(rows, cells, tile, move);
    return tile;
}

void RowFft::split(const Complex* tile, std::size_t cells, std::span<Complex* const> rows) const {
    const auto move = [](void* row, const void* cell, std::size_t bytes) { std::memcpy(row, cell, bytes); };
    lanes_ == 1 ? forEachCell<1>(rows, cells, tile, move) : forEachCell<narrowLanes>(rows, cells, tile, move);
}

void RowFft::toGrid(std::span<Complex* const> image, std::span<Complex* const> grid, Complex* scratch) const {
    if (lanes_ == wideLanes) {
        fft_.toGrid(image[0], grid[0], wideLanes, scratch);
        return;
    }
    Complex* tile = joined(image, axis_.imageSize, scratch);
    fft_.toGrid(tile, tile, wideLanes, scratch);
    split(tile, axis_.gridSize, grid);
}

void RowFft::toImage(std::span<Complex* const> grid, std::span<Complex* const> image, Complex* scratch) const {
    if (lanes_ == wideLanes) {
        fft_.toImage(grid[0], image[0], wideLanes, scratch);
        return;
    }
    Complex* tile = joined(grid, axis_.gridSize, scratch);
    fft_.toImage(tile, tile, wideLanes, scratch);
    split(tile, axis_.imageSize, image);
}

} // namespace volute::cpu
