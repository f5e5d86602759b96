#pragma once

#include "core/compute/cpu/fft_kernels.hpp"

#include <optional>

namespace volute::cpu {

/// One axis of the step between image and grid: deapodise, pad with zeros and FFT; or the adjoint of that.
///
/// The `columns` transforms of a call, rounded up to a multiple of wideLanes, start at neighbouring values, and advance
/// by their side's stride. A vector holds one value of several of them, so nothing is transposed, and the padding and
/// scaling ride on the outer passes.
class ColumnFft {
public:
    /// Values from one transform to a later one, which is fetched while this one is computed.
    struct Ahead {
        std::size_t image;
        std::size_t grid;
    };

    ColumnFft(const GridAxis& axis, std::size_t imageStride, std::size_t gridStride,
              const Ahead& ahead = {wideLanes, wideLanes});

    /// Vector instructions for each vector of values. Nothing if there is no FFT of that size.
    static std::optional<double> cost(std::size_t size);
    static std::size_t cheapestSize(std::size_t least);
    /// Half of it is free for a tile of wideLanes columns.
    static std::size_t scratchValues(std::size_t gridSize) { return 2 * (gridSize + fftRadices.back()) * wideLanes; }

    /// Both sides may be the same memory, if their strides are equal.
    void toGrid(const Complex* image, Complex* grid, std::size_t columns, Complex* scratch) const {
        transform(toGrid_, image, grid, columns, scratch);
    }
    void toImage(const Complex* grid, Complex* image, std::size_t columns, Complex* scratch) const {
        transform(toImage_, grid, image, columns, scratch);
    }

private:
    struct Level {
        std::size_t radix;
        std::size_t m;
        /// None where the radix and m have no common factor.
        std::vector<Twiddle> twiddles;
    };
    struct Direction {
        std::vector<FftPort> inputs;
        std::vector<FftPort> outputs;
        /// For each level.
        std::vector<FftPasses> passes;
        std::size_t inputsAhead = 0;
        std::size_t outputsAhead = 0;
    };

    void transform(const Direction& direction, const Complex* from, Complex* to, std::size_t columns,
                   Complex* scratch) const;

    std::size_t size_;
    std::vector<Level> levels_;
    Direction toGrid_;
    Direction toImage_;
};

} // namespace volute::cpu
