#pragma once

#include "core/compute/cpu/column_fft.hpp"

namespace volute::cpu {

/// FFTs of wideLanes lists at once, as [place][list], for convolutions on the calling thread. The spectrum is that of
/// lists whose origin is at place floor(length / 2). Nothing is scaled.
class ListFft {
public:
    /// `bins` is at least the length, and a size that ColumnFft has.
    ListFft(std::size_t length, std::size_t bins)
        : bins_(bins),
          fft_({.imageSize = length, .gridSize = bins, .scale = std::vector(length, 1.0F)}, wideLanes, wideLanes) {}

    [[nodiscard]] std::size_t bins() const { return bins_; }
    /// What the two functions work on. The lists are at its start.
    [[nodiscard]] UnclearedArray<Complex> room() const {
        return UnclearedArray<Complex>(bins_ * wideLanes + ColumnFft::scratchValues(bins_));
    }
    void toSpectrum(Complex* room) const { fft_.toGrid(room, room, wideLanes, room + bins_ * wideLanes); }
    void toLists(Complex* room) const { fft_.toImage(room, room, wideLanes, room + bins_ * wideLanes); }

private:
    std::size_t bins_;
    ColumnFft fft_;
};

} // namespace volute::cpu
