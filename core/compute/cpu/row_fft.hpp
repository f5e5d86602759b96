#pragma once

#include "core/compute/cpu/column_fft.hpp"

#include <span>

namespace volute::cpu {

/// What ColumnFft does, along x. A cell of fewer than wideLanes does not fill its vectors, so several rows go at once.
class RowFft {
public:
    RowFft(const GridAxis& axis, std::size_t lanes, const ColumnFft::Ahead& nextRow)
        : axis_(axis), lanes_(lanes),
          fft_(axis, wideLanes, wideLanes, lanes == wideLanes ? nextRow : ColumnFft::Ahead{}) {}

    [[nodiscard]] std::size_t rowsAtOnce() const { return wideLanes / lanes_; }

    /// Of up to rowsAtOnce(). The two sides of a row may be the same memory. The scratch is ColumnFft's.
    void toGrid(std::span<Complex* const> image, std::span<Complex* const> grid, Complex* scratch) const;
    void toImage(std::span<Complex* const> grid, std::span<Complex* const> image, Complex* scratch) const;

private:
    [[nodiscard]] Complex* joined(std::span<Complex* const> rows, std::size_t cells, Complex* scratch) const;
    void split(const Complex* tile, std::size_t cells, std::span<Complex* const> rows) const;

    const GridAxis& axis_;
    std::size_t lanes_;
    ColumnFft fft_;
};

} // namespace volute::cpu
