#pragma once

#include "core/compute/grid_plan.hpp"

// The passes of an FFT by decimation in frequency, on rows of neighbouring transforms. A pass of radix R on a block of
// R·m rows sets row j + q·m to twiddle(j, q) · Σ_p exp(-2πi p q / R) · row (j + p·m).
namespace volute::cpu {

inline constexpr std::array<std::size_t, 9> fftRadices{3, 4, 5, 6, 7, 8, 9, 10, 12};

/// cos θ - i sin θ, laid out to be broadcast.
struct Twiddle {
    std::array<float, 2> cosine;
    std::array<float, 2> sine; ///< with both signs
};

/// Where a row of the work array comes from or goes to. Padding is read from any row with a scale of 0, and is not
/// written if its offset is negative.
struct FftPort {
    std::ptrdiff_t offset;
    float scale;
};

/// A row holds wideLanes transforms. The ports are in the order in which the pass takes the rows. What lies `ahead` of
/// the rows outside is fetched meanwhile.
struct FftPasses {
    /// From rows outside. The R results for each j lie `step` values apart.
    void (*first)(const Complex* from, const FftPort*, const Twiddle*, std::size_t m, std::size_t step, Complex* work,
                  std::size_t ahead);
    void (*middle)(const Twiddle*, std::size_t m, std::size_t blocks, Complex* work);
    /// With m = 1, to rows outside.
    void (*last)(const Complex* work, std::size_t blocks, const FftPort*, Complex* to, std::size_t ahead);
};

/// Only the image's side has padding and scales: the first pass's on the way to the grid, and else the last one's.
FftPasses fftPasses(std::size_t radix, bool twiddled, bool toGrid);

} // namespace volute::cpu
