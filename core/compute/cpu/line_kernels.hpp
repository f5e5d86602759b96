#pragma once

#include "core/base/types.hpp"

// Moves data between the grid, where neighbouring values belong to different FFT lines, and the contiguous
// lines on which FFTW is two to three times as fast.
namespace volute::cpu {

/// For position p < positions and line l < lines, pairs columns[p · stride + l] with lines[l · pitch + p].
struct LineCopy {
    std::size_t positions;
    std::size_t lines;
    std::size_t stride;
    std::size_t pitch;
    const float* scale; ///< one factor for each position, or null
};

void gatherLines(const LineCopy& copy, const Complex* columns, Complex* lines);
void scatterLines(const LineCopy& copy, const Complex* lines, Complex* columns);

} // namespace volute::cpu
