#include "gpu/vectors.hpp"

#include "core/compute/grid_plan.hpp"
#include "core/compute/items/item.hpp"
#include "gpu/kernel_support.cuh"

#include <limits>

namespace volute::gpu {
namespace {

using Pair = Pack<2>;

__global__ void fillKernel(DeviceSpan<float> values, float value) {
    if (const std::size_t i = globalThread(); i < values.size()) {
        values[i] = value;
    }
}

__global__ void selectKernel(DeviceSpan<const float> values, DeviceSpan<const std::uint32_t> indices,
                             DeviceSpan<float> chosen) {
    if (const std::size_t i = globalThread(); i < chosen.size()) {
        chosen[i] = indices[i] < values.size() ? values[indices[i]] : std::numeric_limits<float>::quiet_NaN();
    }
}

__global__ void multiplyRowsKernel(DeviceSpan<Pair> block, DeviceSpan<const float> weights, std::size_t lanes) {
    if (const std::size_t i = globalThread(); i < block.size()) {
        const Pair value = block[i];
        const float weight = weights[i / lanes];
        block[i] = {{value[0] * weight, value[1] * weight}};
    }
}

template <unsigned Team>
__global__ void addSquaredRowsKernel(DeviceSpan<const Pair> block, DeviceSpan<float> sums, std::uint32_t lanes) {
    const std::size_t first = globalThread() / warpLanes * warpLanes;
    if (first >= sums.size()) {
        return;
    }
    const Pack<1> sum = sumLanes<1, Team>(sums.size() - first, lanes, [&](unsigned row, std::uint32_t lane) {
        const Pair value = block[(first + row) * lanes + lane];
        return Pack<1>{{value[0] * value[0] + value[1] * value[1]}};
    });
    if (const std::size_t row = first + rowInTurn<Team>(threadIdx.x % Team); row < sums.size()) {
        sums[row] += sum[0];
    }
}

__global__ void squareRootKernel(DeviceSpan<const float> squares, DeviceSpan<Pair> roots) {
    if (const std::size_t i = globalThread(); i < roots.size()) {
        roots[i] = {{sqrtf(squares[i]), 0}};
    }
}

__global__ void divideKernel(DeviceSpan<float> values, DeviceSpan<const float> divisors, float factor) {
    if (const std::size_t i = globalThread(); i < values.size()) {
        values[i] = divisors[i] <= 0 ? 0 : values[i] * factor / divisors[i];
    }
}

__device__ Pair product(const Pair& a, const Pair& b) {
    return {{a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]}};
}

__global__ void combineKernel(Pair a, DeviceSpan<const Pair> x, Pair b, DeviceSpan<Pair> y) {
    if (const std::size_t i = globalThread(); i < y.size()) {
        const Pair first = product(a, x[i]);
        const Pair second = b[0] == 0 && b[1] == 0 ? Pair{} : product(b, y[i]);
        y[i] = {{first[0] + second[0], first[1] + second[1]}};
    }
}

__global__ void applyGainsKernel(DeviceSpan<Pair> grid, DeviceSpan<const Pair> gains) {
    if (const std::size_t cell = globalThread(); cell < gains.size()) {
        const float gain = gains[cell][0];
        for (std::size_t i = cell; i < grid.size(); i += gains.size()) {
            const Pair value = grid[i];
            grid[i] = {{value[0] * gain, value[1] * gain}};
        }
    }
}

__global__ void mixChannelsKernel(DeviceSpan<Pair> grid, DeviceSpan<const Pair> gains, std::size_t cells,
                                  unsigned channels) {
    const std::size_t i = globalThread();
    const std::size_t pitch = grid.size() / channels;
    if (i >= pitch) {
        return;
    }
    const auto gainOf = [&](std::size_t entry) { return Pair(gains[entry * cells + i % cells])[0]; };
    const bool isComplex = gains.size() > realEntry(channels, 0) * cells;
    std::array<Pair, mostMixedChannels> in;
    VOLUTE_UNROLLED
    for (unsigned channel = 0; channel < mostMixedChannels; ++channel) {
        in[channel] = channel < channels ? Pair(grid[channel * pitch + i]) : Pair{};
    }
    for (unsigned row = 0; row < channels; ++row) {
        Pair sum{};
        VOLUTE_UNROLLED
        for (unsigned column = 0; column < mostMixedChannels; ++column) {
            if (column >= channels) {
                break;
            }
            const unsigned greater = row > column ? row : column;
            const unsigned lesser = row + column - greater;
            const float imag = isComplex && lesser < greater ? gainOf(imaginaryEntry(channels, greater, lesser)) : 0;
            const Pair term = product({{gainOf(realEntry(greater, lesser)), row > column ? imag : -imag}}, in[column]);
            sum = {{sum[0] + term[0], sum[1] + term[1]}};
        }
        grid[row * pitch + i] = sum;
    }
}

} // namespace

void mixChannels(Stream& stream, Output grid, Input gains, std::size_t cells, std::size_t channels) {
    launchItems(stream, "the Toeplitz form", mixChannelsKernel, grid.size() / channels, stream.view(grid).as<Pair>(),
                stream.view(gains).as<Pair>(), cells, static_cast<unsigned>(channels));
}

void applyGains(Stream& stream, Output grid, Input gains) {
    launchItems(stream, "the Toeplitz form", applyGainsKernel, gains.size(), stream.view(grid).as<Pair>(),
                stream.view(gains).as<Pair>());
}

void clear(Stream& stream, Output values) {
    launchItems(stream, "clearing an array", fillKernel, 2 * values.size(), stream.view(values).as<float>(), 0);
}

void fill(Stream& stream, RealOutput values, float value) {
    launchItems(stream, "filling an array", fillKernel, values.size(), stream.view(values), value);
}

void select(Stream& stream, RealInput values, BufferView<const std::uint32_t> indices, RealOutput chosen) {
    launchItems(stream, "selecting values", selectKernel, chosen.size(), stream.view(values), stream.view(indices),
                stream.view(chosen));
}

void multiplyRows(Stream& stream, Output block, RealInput weights, std::size_t lanes) {
    launchItems(stream, "weighting", multiplyRowsKernel, block.size(), stream.view(block).as<Pair>(),
                stream.view(weights), lanes);
}

void addSquaredRows(Stream& stream, Input block, RealOutput sums, std::size_t lanes) {
    launchItems(stream, "the sum of squares",
                lanes % wideLanes == 0 ? addSquaredRowsKernel<wideLanes> : addSquaredRowsKernel<1>, sums.size(),
                stream.view(block).as<Pair>(), stream.view(sums), static_cast<std::uint32_t>(lanes));
}

void squareRoot(Stream& stream, RealInput squares, Output roots) {
    launchItems(stream, "the square root", squareRootKernel, roots.size(), stream.view(squares),
                stream.view(roots).as<Pair>());
}

void divide(Stream& stream, RealOutput values, RealInput divisors, float factor) {
    launchItems(stream, "a division", divideKernel, values.size(), stream.view(values), stream.view(divisors), factor);
}

void combine(Stream& stream, Complex a, Input x, Complex b, Output y) {
    launchItems(stream, "a linear combination", combineKernel, y.size(), Pair{{a.real(), a.imag()}},
                stream.view(x).as<Pair>(), Pair{{b.real(), b.imag()}}, stream.view(y).as<Pair>());
}

} // namespace volute::gpu
