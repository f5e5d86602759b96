#include "core/compute/cpu/column_fft.hpp"

#include "core/base/text.hpp"

#include <algorithm>
#include <numeric>

namespace volute::cpu {
namespace {

/// The fewest radices, and among those the least sum, since the small ones fit in the registers. In rising order.
std::vector<std::size_t> radicesOf(std::size_t size, std::size_t least = 0) {
    const auto cost = [](const std::vector<std::size_t>& radices) {
        return std::pair(radices.size(), std::reduce(radices.begin(), radices.end()));
    };
    std::vector<std::size_t> best;
    for (const std::size_t radix : fftRadices) {
        if (radix < least || size % radix != 0) {
            continue;
        }
        std::vector<std::size_t> radices = radicesOf(size / radix, radix);
        if (!radices.empty() || size == radix) {
            radices.insert(radices.begin(), radix);
            best = best.empty() || cost(radices) < cost(best) ? radices : best;
        }
    }
    return best;
}

std::vector<Twiddle> twiddlesOf(std::size_t radix, std::size_t m) {
    std::vector<Twiddle> twiddles;
    for (std::size_t j = 0; j < m; ++j) {
        for (std::size_t q = 1; q < radix; ++q) {
            const Complex twiddle(
                std::polar(1.0, 2 * pi * static_cast<double>(j * q) / static_cast<double>(radix * m)));
            twiddles.push_back({{twiddle.real(), twiddle.real()}, {twiddle.imag(), -twiddle.imag()}});
        }
    }
    return twiddles;
}

} // namespace

ColumnFft::ColumnFft(const GridAxis& axis, Width width) : size_(axis.gridSize), width_(width) {
    std::size_t m = size_;
    for (const std::size_t radix : radicesOf(size_)) {
        m /= radix;
        levels_.push_back({radix, m, twiddlesOf(radix, m)});
    }
    if (levels_.size() < 2) {
        throw std::logic_error(text("no FFT of size {}", size_));
    }
    toGrid_ = plan(axis, true);
    toImage_ = plan(axis, false);
}

// Voxel n stands at FFT index (n - centre) mod size. The inverse transform is the forward one with index k read as -k.
ColumnFft::Direction ColumnFft::plan(const GridAxis& axis, bool toGrid) const {
    const auto voxelAt = [&](std::size_t index) {
        const std::size_t voxel = (index + axis.imageSize / 2) % size_;
        return voxel < axis.imageSize ? FftPort{static_cast<std::int32_t>(voxel), axis.scale[voxel]} : FftPort{-1, 0};
    };
    Direction direction{toGrid ? axis.imageSize : size_, toGrid ? size_ : axis.imageSize};
    const Level& first = levels_.front();
    for (std::size_t row = 0; row < size_; ++row) {
        direction.inputs.push_back(voxelAt(row / first.radix + row % first.radix * first.m));
        // The passes leave the result with its index's digits reversed.
        std::size_t index = 0;
        for (const Level& level : levels_) {
            index += row / level.m % level.radix * (size_ / level.m / level.radix);
        }
        direction.outputs.push_back(toGrid ? FftPort{static_cast<std::int32_t>(index), 1} : voxelAt(size_ - index));
    }
    for (const Level& level : levels_) {
        direction.narrow.push_back(fftPasses(level.radix, wideLanes, toGrid));
        direction.broad.push_back(fftPasses(level.radix, broadColumns, toGrid));
    }
    return direction;
}

// After the first pass the blocks are independent, so each is finished while it is in the first-level cache.
void ColumnFft::transformOnce(const Direction& direction, const Sides& sides, std::size_t columns,
                              Complex* scratch) const {
    const std::vector<FftPasses>& passes = columns == wideLanes ? direction.narrow : direction.broad;
    const Level& first = levels_.front();
    passes.front().first(sides.from, sides.fromStride, direction.inputs.data(), first.twiddles.data(), first.m,
                         scratch);
    for (std::size_t row = 0; row < size_; row += first.m) {
        Complex* work = scratch + row * columns;
        std::size_t blocks = 1;
        for (std::size_t index = 1; index + 1 < levels_.size(); ++index) {
            passes[index].middle(levels_[index].twiddles.data(), levels_[index].m, blocks, work);
            blocks *= levels_[index].radix;
        }
        passes.back().last(work, blocks, &direction.outputs[row], sides.to, sides.toStride, scratch + size_ * columns);
    }
}

void ColumnFft::transform(const Direction& direction, Sides sides, std::size_t columns, Complex* scratch) const {
    while (columns >= wideLanes) {
        const std::size_t some = width_ == Width::Broad && columns >= broadColumns ? broadColumns : wideLanes;
        transformOnce(direction, sides, some, scratch);
        sides.from += some;
        sides.to += some;
        columns -= some;
    }
    if (columns > 0) {
        Complex* tile = scratch + (size_ + 1) * wideLanes;
        for (std::size_t row = 0; row < direction.inputRows; ++row) {
            std::fill_n(std::copy_n(sides.from + row * sides.fromStride, columns, tile + row * wideLanes),
                        wideLanes - columns, Complex());
        }
        transformOnce(direction, {tile, wideLanes, tile, wideLanes}, wideLanes, scratch);
        for (std::size_t row = 0; row < direction.outputRows; ++row) {
            std::copy_n(tile + row * wideLanes, columns, sides.to + row * sides.toStride);
        }
    }
}

} // namespace volute::cpu
