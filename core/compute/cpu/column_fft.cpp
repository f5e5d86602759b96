#include "core/compute/cpu/column_fft.hpp"

#include "core/base/text.hpp"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

namespace volute::cpu {
namespace {

/// For each value and each of fftRadices: its arithmetic, and its load and store.
constexpr std::array<double, fftRadices.size()> radixCosts{5.3, 5.3, 6.6, 6.3, 8.1, 6.9, 9.6, 7.8, 8.2};
constexpr double twiddleCost = 3.5;

struct Factoring {
    std::vector<std::size_t> radices;
    double cost = std::numeric_limits<double>::infinity();
};

/// A first pass reads from outside and a last one writes there, so there are two at least.
Factoring cheapestFactoring(std::size_t size) {
    std::size_t rough = size;
    for (const std::size_t prime : {2, 3, 5, 7}) {
        while (rough % prime == 0) {
            rough /= prime;
        }
    }
    if (rough > 1) {
        return {};
    }
    std::map<std::size_t, Factoring> known;
    const auto search = [&](const auto& self, std::size_t rest) -> const Factoring& {
        const auto [found, isNew] = known.try_emplace(rest);
        for (std::size_t index = 0; index < fftRadices.size() && isNew; ++index) {
            const std::size_t radix = fftRadices[index];
            if (rest % radix != 0 || radix == size) {
                continue;
            }
            Factoring own = rest == radix ? Factoring{{}, 0} : self(self, rest / radix);
            own.cost += radixCosts[index];
            if (std::gcd(radix, rest / radix) > 1) {
                own.cost += twiddleCost * static_cast<double>(radix - 1) / static_cast<double>(radix);
            }
            if (own.cost < found->second.cost - 1e-9) {
                own.radices.insert(own.radices.begin(), radix);
                found->second = std::move(own);
            }
        }
        return found->second;
    };
    return search(search, size);
}

} // namespace

std::optional<double> ColumnFft::cost(std::size_t size) {
    const Factoring found = cheapestFactoring(size);
    return found.radices.empty() ? std::nullopt : std::optional(found.cost);
}

std::size_t ColumnFft::cheapestSize(std::size_t least) {
    std::size_t cheapest = 0;
    double lowest = std::numeric_limits<double>::infinity();
    for (std::size_t size = std::max<std::size_t>(least, 1); cheapest == 0 || size < least + least / 6; ++size) {
        if (const std::optional<double> each = cost(size); each && static_cast<double>(size) * *each < lowest) {
            lowest = static_cast<double>(size) * *each;
            cheapest = size;
        }
    }
    return cheapest;
}

// A level joins R transforms of length m. If the two have no common factor, input j·R + p·m and the output that is q
// modulo R and k modulo m need no twiddle (Good 1958). Otherwise they are j + p·m and q + k·R (Cooley and Tukey 1965).
ColumnFft::ColumnFft(const GridAxis& axis, std::size_t imageStride, std::size_t gridStride, const Ahead& ahead)
    : size_(axis.gridSize) {
    const std::vector<std::size_t> radices = cheapestFactoring(size_).radices;
    if (radices.empty()) {
        throw std::logic_error(text("no FFT of size {}", size_));
    }
    // The indices that the rows of a block hold before and after the levels so far.
    std::vector<std::size_t> inputs{0};
    std::vector<std::size_t> outputs{0};
    for (const std::size_t radix : std::views::reverse(radices)) {
        const std::size_t m = inputs.size();
        const std::size_t length = radix * m;
        const bool isCoprime = std::gcd(radix, m) == 1;
        Level level{radix, m};
        for (std::size_t i = 0; i < m * (radix - 1) && !isCoprime; ++i) {
            const std::size_t turns = inputs[i / (radix - 1)] * (1 + i % (radix - 1));
            const Complex twiddle(std::polar(1.0, 2 * pi * static_cast<double>(turns) / static_cast<double>(length)));
            level.twiddles.push_back({{twiddle.real(), twiddle.real()}, {twiddle.imag(), -twiddle.imag()}});
        }
        levels_.insert(levels_.begin(), std::move(level));
        inputs.resize(length);
        outputs.resize(length);
        for (std::size_t row = length; row-- > 0;) {
            const std::size_t digit = row / m;
            inputs[row] = (inputs[row % m] * (isCoprime ? radix : 1) + digit * m) % length;
            std::size_t output = isCoprime ? outputs[row % m] : digit + outputs[row % m] * radix;
            while (output % radix != digit) {
                output += m;
            }
            outputs[row] = output;
        }
    }
    // Voxel n stands at index (n - centre) mod size. The inverse transform is the forward one with k read as -k.
    const auto voxelAt = [&](std::size_t index, std::ptrdiff_t padding) {
        const std::size_t voxel = (index + axis.imageSize / 2) % size_;
        return voxel < axis.imageSize ? FftPort{static_cast<std::ptrdiff_t>(voxel * imageStride), axis.scale[voxel]}
                                      : FftPort{padding, 0};
    };
    const auto cellAt = [&](std::size_t index) { return FftPort{static_cast<std::ptrdiff_t>(index * gridStride), 1}; };
    toGrid_.inputsAhead = toImage_.outputsAhead = ahead.image;
    toGrid_.outputsAhead = toImage_.inputsAhead = ahead.grid;
    const Level& first = levels_.front();
    for (std::size_t row = 0; row < size_; ++row) {
        const std::size_t input = inputs[row / first.radix + row % first.radix * first.m];
        toGrid_.inputs.push_back(voxelAt(input, 0));
        toGrid_.outputs.push_back(cellAt(outputs[row]));
        toImage_.inputs.push_back(cellAt(input));
        toImage_.outputs.push_back(voxelAt(size_ - outputs[row], -1));
    }
    for (const Level& level : levels_) {
        toGrid_.passes.push_back(fftPasses(level.radix, !level.twiddles.empty(), true));
        toImage_.passes.push_back(fftPasses(level.radix, !level.twiddles.empty(), false));
    }
}

// After the first pass the blocks are independent, so each is finished while it is in the first-level cache. They lie
// an odd number of cache lines apart, which keeps them out of each other's sets.
void ColumnFft::transform(const Direction& direction, const Complex* from, Complex* to, std::size_t columns,
                          Complex* scratch) const {
    const Level& first = levels_.front();
    const std::size_t step = (first.m | 1U) * wideLanes;
    for (std::size_t column = 0; column < columns; column += wideLanes) {
        direction.passes.front().first(from + column, direction.inputs.data(), first.twiddles.data(), first.m, step,
                                       scratch, direction.inputsAhead);
        for (std::size_t block = 0; block < first.radix; ++block) {
            Complex* work = scratch + block * step;
            std::size_t blocks = 1;
            for (std::size_t index = 1; index + 1 < levels_.size(); ++index) {
                direction.passes[index].middle(levels_[index].twiddles.data(), levels_[index].m, blocks, work);
                blocks *= levels_[index].radix;
            }
            direction.passes.back().last(work, blocks, &direction.outputs[block * first.m], to + column,
                                         direction.outputsAhead);
        }
    }
}

} // namespace volute::cpu
