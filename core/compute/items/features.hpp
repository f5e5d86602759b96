#pragma once

#include "core/compute/items/item.hpp"

// The layers of a network. Features are [site][channel], whether the sites are a whole grid or a few of its cells.
// Every output has one owner, which gathers its terms in a fixed order.
namespace volute::items {

/// Per-channel arrays and the rows of weights are padded to a multiple of this.
inline constexpr std::uint32_t channelPadding = 16;
inline constexpr std::uint32_t mostChannels = 4096;
inline constexpr std::uint32_t mostTaps = 343;

constexpr std::size_t paddedChannels(std::size_t channels) {
    return (channels + channelPadding - 1) / channelPadding * channelPadding;
}

/// For each place of a box and each tap, a row of features: the sum of one table entry for each axis. A grid thus needs
/// three short tables. Listed sites are a box of one axis, with all taps on it.
struct Gather {
    /// An entry for a tap that finds nothing. No tensor has as many rows, so any sum with it is negative.
    static constexpr std::int32_t missing = -(1 << 29);

    Box box;
    std::array<std::uint32_t, 3> taps;
    /// [axis][place][tap]
    View<const std::int32_t> table;
    /// The rows between two items of a batch, which is the box's last axis.
    std::uint32_t batchRows;

    [[nodiscard]] VOLUTE_ITEM std::uint32_t allTaps() const { return taps[0] * taps[1] * taps[2]; }

    /// Where a place's entries begin.
    [[nodiscard]] VOLUTE_ITEM std::array<std::size_t, 3> entriesOf(const Box& along) const {
        const std::size_t second = std::size_t{box[0]} * taps[0];
        const std::size_t third = second + std::size_t{box[1]} * taps[1];
        return {std::size_t{along[0]} * taps[0], second + std::size_t{along[1]} * taps[1],
                third + std::size_t{along[2]} * taps[2]};
    }

    /// Calls visit(row) for each tap, the first axis fastest.
    template <class Memory, class Visit> VOLUTE_ITEM void forEachRow(const Box& along, Memory at, Visit visit) const {
        const std::array<std::size_t, 3> first = entriesOf(along);
        for (std::uint32_t z = 0; z < taps[2]; ++z) {
            for (std::uint32_t y = 0; y < taps[1]; ++y) {
                const std::int32_t line =
                    static_cast<std::int32_t>(along[3] * batchRows) + at(table, first[2] + z) + at(table, first[1] + y);
                for (std::uint32_t x = 0; x < taps[0]; ++x) {
                    visit(line + at(table, first[0] + x));
                }
            }
        }
    }

    template <class Memory> [[nodiscard]] VOLUTE_ITEM std::int32_t firstRow(const Box& along, Memory at) const {
        const std::array<std::size_t, 3> first = entriesOf(along);
        return static_cast<std::int32_t>(along[3] * batchRows) + at(table, first[0]) + at(table, first[1]) +
               at(table, first[2]);
    }

    template <class Memory>
    [[nodiscard]] VOLUTE_ITEM std::int32_t rowOf(const Box& along, std::uint32_t tap, Memory at) const {
        const std::array<std::size_t, 3> first = entriesOf(along);
        return static_cast<std::int32_t>(along[3] * batchRows) + at(table, first[0] + tap % taps[0]) +
               at(table, first[1] + tap / taps[0] % taps[1]) + at(table, first[2] + tap / taps[0] / taps[1]);
    }
};

/// For each channel, y = (x - mean) · scale + shift, and then y · slope where y < 0. The mean stands apart so that a
/// large one costs no digits.
struct ChannelMap {
    enum Part : std::uint8_t { Mean, Scale, Shift, Slope, Parts };

    /// [part][padded channel]
    View<const float> parts;

    template <class Memory> VOLUTE_ITEM float operator()(float value, std::uint32_t channel, Memory at) const {
        const std::size_t pitch = parts.size / Parts;
        const float mapped =
            (value - at(parts, channel)) * at(parts, Scale * pitch + channel) + at(parts, Shift * pitch + channel);
        // 1 or 0 without a branch, since the sign cannot be predicted.
        const float negative = 0.5F - copysignf(0.5F, mapped);
        return mapped * (negative * at(parts, Slope * pitch + channel) + (1 - negative)) + 0.0F;
    }
};

/// out[target, o] = after(bias[o] + Σ in[source, i] · weights[tap, i, o]), by fused multiply-adds in the order of tap
/// and i. It is no item kernel: each backend has its own tiling.
struct Convolve {
    static constexpr const char* stage = "a convolution";
    Gather sources;
    /// Of the same box, with one tap.
    Gather targets;
    /// For each of the sources' taps, its place in the weights.
    View<const std::uint32_t> taps;
    View<const float> in;
    /// [tap][input channel][padded output channel]
    View<const float> weights;
    View<const float> bias;
    ChannelMap after;
    View<float> out;
    std::uint32_t inputs;
    std::uint32_t outputs;
};

// The box of each kernel below is [site][group of Width channels].

template <unsigned Width> struct MapChannels {
    static constexpr const char* stage = "a scale and shift";
    Box box;
    ChannelMap map;
    View<const float> in;
    View<float> out;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        std::array<float, Width> values;
        VOLUTE_UNROLLED
        for (unsigned lane = 0; lane < Width; ++lane) {
            values[lane] = map(at(in, place.index * Width + lane), place.along[0] * Width + lane, at);
        }
        VOLUTE_UNROLLED
        for (unsigned lane = 0; lane < Width; ++lane) {
            at(out, place.index * Width + lane) = values[lane];
        }
    }
};

// clang-format off
enum class Pairing : std::uint8_t {
    First, Sigmoid, Tanh, Erf, Elu, Softplus, Gelu, Abs, Sign, Sqrt, Exp, Log, Clip, // of the first tensor alone
    Add, Subtract, Multiply, Divide, Power, Rectify, Larger, Smaller, Exceeds
};
// clang-format on

/// The bound keeps the exponential from overflowing.
VOLUTE_ITEM float sigmoid(float x) { return 1 / (1 + expf(x < -88 ? 88 : -x)); }

/// Several times as fast as the C library's. The series keeps the digits of a small x.
VOLUTE_ITEM float hyperbolicTangent(float x) {
    const float series = x + x * x * x * (x * x * (2.0F / 15) - 1.0F / 3);
    const float whole = 2 * sigmoid(2 * x) - 1;
    return fabsf(x) < 0.1F ? series : whole;
}

/// Of two tensors on the same sites. If Width is 1, either may have one channel for all.
template <unsigned Width> struct Pairwise {
    static constexpr const char* stage = "a layer on single values";
    Box box;
    Pairing pairing;
    View<const float> first;
    View<const float> second;
    View<float> out;
    /// The channels of those three.
    std::array<std::uint32_t, 3> channels;
    std::uint32_t firstOutput;
    /// Elu's alpha, or the bounds of Clip.
    std::array<float, 2> parameters;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::size_t site = place.along[1];
        const std::uint32_t channel = place.along[0] * Width;
        const std::size_t a = site * channels[0] + (channels[0] == 1 ? 0 : channel);
        const std::size_t b = site * channels[1] + (channels[1] == 1 ? 0 : channel);
        const auto forLanes = [&](auto combine) {
            std::array<float, Width> values;
            VOLUTE_UNROLLED
            for (unsigned lane = 0; lane < Width; ++lane) {
                values[lane] = combine(at(first, a + lane), at(second, b + lane));
            }
            VOLUTE_UNROLLED
            for (unsigned lane = 0; lane < Width; ++lane) {
                at(out, site * channels[2] + firstOutput + channel + lane) = values[lane];
            }
        };
        switch (pairing) {
        case Pairing::First:
            return forLanes([](float x, float /*y*/) { return x; });
        case Pairing::Sigmoid:
            return forLanes([](float x, float /*y*/) { return sigmoid(x); });
        case Pairing::Tanh:
            return forLanes([](float x, float /*y*/) { return hyperbolicTangent(x); });
        case Pairing::Erf:
            return forLanes([](float x, float /*y*/) { return erff(x); });
        case Pairing::Elu:
            return forLanes([&](float x, float /*y*/) { return x < 0 ? parameters[0] * expm1f(x) : x; });
        case Pairing::Softplus:
            return forLanes([](float x, float /*y*/) { return (x > 0 ? x : 0) + log1pf(expf(-fabsf(x))); });
        case Pairing::Gelu:
            return forLanes([](float x, float /*y*/) { return x / 2 * (1 + erff(x / sqrtf(2))); });
        case Pairing::Abs:
            return forLanes([](float x, float /*y*/) { return fabsf(x); });
        case Pairing::Sign:
            return forLanes([](float x, float /*y*/) { return x == 0 ? 0 : copysignf(1, x); });
        case Pairing::Sqrt:
            return forLanes([](float x, float /*y*/) { return sqrtf(x); });
        case Pairing::Exp:
            return forLanes([](float x, float /*y*/) { return expf(x); });
        case Pairing::Log:
            return forLanes([](float x, float /*y*/) { return logf(x); });
        case Pairing::Clip:
            return forLanes([&](float x, float /*y*/) { return fminf(fmaxf(x, parameters[0]), parameters[1]); });
        case Pairing::Add:
            return forLanes([](float x, float y) { return x + y; });
        case Pairing::Subtract:
            return forLanes([](float x, float y) { return x - y; });
        case Pairing::Multiply:
            return forLanes([](float x, float y) { return x * y; });
        case Pairing::Rectify:
            return forLanes([](float x, float y) { return x < 0 ? x * y : x; });
        case Pairing::Divide:
            return forLanes([](float x, float y) { return x / y; });
        case Pairing::Power:
            return forLanes([](float x, float y) { return powf(x, y); });
        case Pairing::Larger:
            return forLanes([](float x, float y) { return x > y ? x : y; });
        case Pairing::Smaller:
            return forLanes([](float x, float y) { return x < y ? x : y; });
        case Pairing::Exceeds:
            return forLanes([](float x, float y) { return x > y ? 1.0F : 0.0F; });
        }
    }
};

/// The box is [site][channel]. Channel c is made of the `count` inputs from first + c · step on: their largest, or
/// their sum times the factor.
struct PickChannels {
    static constexpr const char* stage = "picking channels";
    Box box;
    View<const float> in;
    View<float> out;
    std::uint32_t inputs;
    std::uint32_t first;
    std::int32_t step;
    std::uint32_t count;
    bool largest;
    float factor;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::size_t begin = std::size_t{place.along[1]} * inputs +
                                  static_cast<std::size_t>(first + std::int64_t{place.along[0]} * step);
        float result = at(in, begin);
        for (std::uint32_t i = 1; i < count; ++i) {
            const float value = at(in, begin + i);
            result = largest ? fmaxf(result, value) : result + value;
        }
        at(out, place.index) = result * factor;
    }
};

enum class Blending : std::uint8_t { Largest, Mean, Linear };

/// Pooling and resizing, over the taps that find a site. Where none does, the result is 0.
template <unsigned Width> struct Blend {
    static constexpr const char* stage = "pooling or resizing";
    Box box;
    Blending blending;
    Gather sources;
    /// For the mean, [site]: one over the count. For linear, [site][axis]: the second tap's weight.
    View<const float> factors;
    /// For linear: the axes that have two taps, fastest first.
    std::uint32_t axes;
    View<const float> in;
    View<float> out;

    template <class Memory> VOLUTE_ITEM void operator()(const Place& place, Memory at) const {
        const std::size_t site = place.along[1];
        std::array<float, Width> values{};
        bool found = false;
        std::uint32_t tap = 0;
        sources.forEachRow(Place::of(site, sources.box).along, at, [&](std::int32_t row) {
            const std::uint32_t offset = tap++;
            if (row < 0) {
                return;
            }
            float weight = blending == Blending::Mean ? at(factors, site) : 1;
            for (std::uint32_t axis = 0; axis < axes; ++axis) {
                const float second = at(factors, site * axes + axis);
                weight *= (offset >> axis & 1U) != 0 ? second : 1 - second;
            }
            const std::size_t first = (static_cast<std::size_t>(row) * box[0] + place.along[0]) * Width;
            VOLUTE_UNROLLED
            for (unsigned lane = 0; lane < Width; ++lane) {
                const float value = at(in, first + lane);
                const float larger = found && values[lane] > value ? values[lane] : value;
                values[lane] = blending == Blending::Largest ? larger : values[lane] + weight * value;
            }
            found = true;
        });
        VOLUTE_UNROLLED
        for (unsigned lane = 0; lane < Width; ++lane) {
            at(out, place.index * Width + lane) = values[lane];
        }
    }
};

} // namespace volute::items
