#pragma once

#include "core/compute/grid_plan.hpp"

// The passes of an FFT by decimation in frequency, on rows of neighbouring transforms. A pass of radix R on a block of
// R·m rows sets row j + q·m to exp(-2πi j q / (R m)) · Σ_p exp(-2πi p q / R) · row (j + p·m).
namespace volute::cpu {

inline constexpr std::array<std::size_t, 7> fftRadices{3, 4, 5, 6, 8, 10, 12};
/// A row of the work array holds wideLanes transforms, or this many.
inline constexpr std::size_t broadColumns = 4 * wideLanes;

/// cos θ - i sin θ, laid out to be broadcast.
struct Twiddle {
    std::array<float, 2> cosine;
    std::array<float, 2> sine; ///< with both signs
};

/// Where a row of the work array comes from or goes to.
struct FftPort {
    std::int32_t row; ///< negative for padding
    float scale;
};

struct FftPasses {
    /// From rows outside. The ports are in the order of j, then p. Padding is 0.
    void (*first)(const Complex* from, std::size_t stride, const FftPort*, const Twiddle*, std::size_t m,
                  Complex* work);
    void (*middle)(const Twiddle*, std::size_t m, std::size_t blocks, Complex* work);
    /// With m = 1, to rows outside. The ports are in the work array's order. Padding goes to `spare`, which is one row.
    void (*last)(const Complex* work, std::size_t blocks, const FftPort*, Complex* to, std::size_t stride,
                 Complex* spare);
};

/// Only the image's side has padding and scales: the first pass's on the way to the grid, and else the last one's.
FftPasses fftPasses(std::size_t radix, std::size_t columns, bool toGrid);

} // namespace volute::cpu
