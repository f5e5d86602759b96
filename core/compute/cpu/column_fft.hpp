#pragma once

#include "core/compute/cpu/fft_kernels.hpp"

namespace volute::cpu {

/// One axis of the step between image and grid: deapodise, pad with zeros and FFT; or the adjoint of that.
///
/// The `columns` transforms of a call start at neighbouring values, and advance by their side's stride. A vector holds
/// one value of several of them, so nothing is transposed, and the padding and scaling ride on the outer passes.
class ColumnFft {
public:
    enum class Width : std::uint8_t {
        Narrow, ///< a cache line at a time, for data that is in cache
        Broad   ///< several, which uses the memory bus better
    };

    ColumnFft(const GridAxis& axis, Width width);

    static std::size_t scratchValues(std::size_t gridSize) { return (gridSize + 1) * broadColumns; }

    /// Both sides may be the same memory, if their strides are equal.
    void toGrid(const Complex* image, std::size_t imageStride, Complex* grid, std::size_t gridStride,
                std::size_t columns, Complex* scratch) const {
        transform(toGrid_, {image, imageStride, grid, gridStride}, columns, scratch);
    }
    void toImage(const Complex* grid, std::size_t gridStride, Complex* image, std::size_t imageStride,
                 std::size_t columns, Complex* scratch) const {
        transform(toImage_, {grid, gridStride, image, imageStride}, columns, scratch);
    }

private:
    struct Level {
        std::size_t radix;
        std::size_t m;
        std::vector<Twiddle> twiddles;
    };
    struct Direction {
        std::size_t inputRows;
        std::size_t outputRows;
        std::vector<FftPort> inputs;
        std::vector<FftPort> outputs;
        /// For each level.
        std::vector<FftPasses> narrow;
        std::vector<FftPasses> broad;
    };
    struct Sides {
        const Complex* from;
        std::size_t fromStride;
        Complex* to;
        std::size_t toStride;
    };

    [[nodiscard]] Direction plan(const GridAxis& axis, bool toGrid) const;
    void transform(const Direction& direction, Sides sides, std::size_t columns, Complex* scratch) const;
    void transformOnce(const Direction& direction, const Sides& sides, std::size_t columns, Complex* scratch) const;

    std::size_t size_;
    Width width_;
    std::vector<Level> levels_;
    Direction toGrid_;
    Direction toImage_;
};

} // namespace volute::cpu
