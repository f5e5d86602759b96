#pragma once

#include <array>
#include <cstdint>
#include <optional>

namespace volute::network {

using Coordinates = std::array<std::int64_t, 3>;

/// Rounded down, for negative numbers too.
constexpr std::int64_t floorDivide(std::int64_t value, std::int64_t divisor) {
    return value / divisor - (value % divisor < 0 ? 1 : 0);
}

enum class Motion : std::uint8_t { Window, Transposed, Nearest, Linear };

/// How a layer's output relates to its input along one axis, in ONNX's terms. The default changes nothing.
struct AxisRule {
    enum class Padding : std::uint8_t { Given, SameUpper, SameLower };
    enum class Mapping : std::uint8_t { HalfPixel, TorchHalfPixel, AlignCorners, Asymmetric, TensorFlowHalfPixel };
    enum class Rounding : std::uint8_t { PreferFloor, PreferCeil, Floor, Ceil };
    /// What a window finds in the padding.
    enum class Border : std::uint8_t { Zero, Reflect, Edge, Wrap };

    Motion motion = Motion::Window;
    std::int64_t kernel = 1;
    std::int64_t stride = 1;
    std::int64_t dilation = 1;
    Padding padding = Padding::Given;
    /// A negative padding crops.
    std::int64_t before = 0;
    std::int64_t after = 0;
    Border border = Border::Zero;
    std::int64_t outputPadding = 0;
    bool roundsUp = false;
    double scale = 1;
    Mapping mapping = Mapping::HalfPixel;
    Rounding rounding = Rounding::PreferFloor;
    /// The two lengths. Points have none.
    std::optional<std::int64_t> inputs;
    std::optional<std::int64_t> outputs;

    bool operator==(const AxisRule&) const = default;

    /// With the lengths, the padding and the scale worked out.
    [[nodiscard]] AxisRule fittedTo(std::optional<std::int64_t> length) const;
    /// The outputs for each input, to the nearest whole number; 1 for a window.
    [[nodiscard]] std::int64_t growth() const;

    // Of a fitted rule.
    /// Nothing if the tap finds no input.
    [[nodiscard]] std::optional<std::int64_t> source(std::int64_t output, std::int64_t tap) const;
    /// A window's taps that lie within the input; and with `padded`, within its padding too.
    [[nodiscard]] std::int64_t tapsWithin(std::int64_t output, bool padded) const;
    /// The second tap's weight in linear resizing.
    [[nodiscard]] double fraction(std::int64_t output) const;

    /// `count` places from `first` on, `step` apart.
    struct Run {
        std::int64_t first = 0;
        std::int64_t count = 1;
        std::int64_t step = 1;
    };
    /// Calls visit(output) for those that an input site gives rise to: its own cells, or all that it reaches.
    template <class Visit> void forEachOutput(std::int64_t input, bool reached, const Visit& visit) const {
        const Run run = candidates(input, reached);
        for (std::int64_t i = 0; i < run.count; ++i) {
            const std::int64_t place = run.first + i * run.step;
            const std::int64_t output = motion == Motion::Window ? floorDivide(place, stride) : place;
            const bool meets = motion != Motion::Window || !reached || output * stride == place;
            if (meets && (!outputs || (output >= 0 && output < *outputs))) {
                visit(output);
            }
        }
    }

private:
    [[nodiscard]] Run candidates(std::int64_t input, bool reached) const;
    /// Where an output lies among the inputs, in resizing.
    [[nodiscard]] double position(std::int64_t output) const;
};

} // namespace volute::network
