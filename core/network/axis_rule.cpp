#include "core/network/axis_rule.hpp"

#include <algorithm>
#include <cmath>

namespace volute::network {
namespace {

std::int64_t spanOf(const AxisRule& rule) { return (rule.kernel - 1) * rule.dilation + 1; }

void sharePadding(AxisRule& rule, std::int64_t total) {
    total = std::max<std::int64_t>(total, 0);
    rule.before = rule.padding == AxisRule::Padding::SameUpper ? total / 2 : total - total / 2;
    rule.after = total - rule.before;
}

std::optional<std::int64_t> beyondBorder(AxisRule::Border border, std::int64_t place, std::int64_t length) {
    if (border == AxisRule::Border::Zero) {
        return std::nullopt;
    }
    if (border == AxisRule::Border::Edge || length == 1) {
        return std::clamp<std::int64_t>(place, 0, length - 1);
    }
    const std::int64_t period = border == AxisRule::Border::Wrap ? length : 2 * (length - 1);
    const std::int64_t within = place - floorDivide(place, period) * period;
    return within < length ? within : period - within;
}

std::int64_t fitWindow(AxisRule& rule, std::int64_t length) {
    if (rule.padding != AxisRule::Padding::Given) {
        sharePadding(rule, floorDivide(length - 1, rule.stride) * rule.stride + spanOf(rule) - length);
    }
    const std::int64_t room = length + rule.before + rule.after - spanOf(rule);
    const std::int64_t last = floorDivide(room + (rule.roundsUp ? rule.stride - 1 : 0), rule.stride);
    // A window that rounding up adds must still start within the input.
    return rule.roundsUp && last * rule.stride >= length + rule.before ? last : last + 1;
}

std::int64_t fitTransposed(AxisRule& rule, std::int64_t length) {
    const std::int64_t whole = rule.stride * (length - 1) + rule.outputPadding + spanOf(rule);
    if (!rule.outputs && rule.padding == AxisRule::Padding::Given) {
        return whole - rule.before - rule.after;
    }
    const std::int64_t wanted = rule.outputs.value_or(length * rule.stride);
    sharePadding(rule, whole - wanted);
    return wanted;
}

std::int64_t fitResizing(AxisRule& rule, std::int64_t length) {
    if (rule.outputs) {
        rule.scale = static_cast<double>(*rule.outputs) / static_cast<double>(length);
    }
    return rule.outputs.value_or(static_cast<std::int64_t>(static_cast<double>(length) * rule.scale));
}

} // namespace

AxisRule AxisRule::fittedTo(std::optional<std::int64_t> length) const {
    AxisRule fitted = *this;
    const auto fit =
        std::array{fitWindow, fitTransposed, fitResizing, fitResizing}.at(static_cast<std::size_t>(motion));
    // Without an end, the padding is that of a length which the stride divides.
    const std::int64_t count = fit(fitted, length.value_or(stride * spanOf(*this)));
    fitted.inputs = length;
    fitted.outputs = length ? std::optional(count) : std::nullopt;
    return fitted;
}

std::int64_t AxisRule::growth() const {
    return motion == Motion::Transposed ? stride : std::max<std::int64_t>(1, std::llround(scale));
}

double AxisRule::position(std::int64_t output) const {
    const auto place = static_cast<double>(output);
    if (mapping == Mapping::AlignCorners) {
        const auto length = static_cast<double>(inputs.value_or(1));
        return outputs == 1 ? 0 : place * (length - 1) / static_cast<double>(outputs.value_or(2) - 1);
    }
    if (mapping == Mapping::Asymmetric) {
        return place / scale;
    }
    if (mapping == Mapping::TorchHalfPixel && outputs == 1) {
        return 0;
    }
    return (place + 0.5) / scale - (mapping == Mapping::TensorFlowHalfPixel ? 0 : 0.5);
}

double AxisRule::fraction(std::int64_t output) const { return position(output) - std::floor(position(output)); }

std::optional<std::int64_t> AxisRule::source(std::int64_t output, std::int64_t tap) const {
    std::int64_t input = output * stride - before + tap * dilation;
    if (motion == Motion::Transposed) {
        const std::int64_t place = output + before - tap * dilation;
        input = place / stride;
        if (input * stride != place) {
            return std::nullopt;
        }
    } else if (motion != Motion::Window) {
        const double at = position(output);
        const std::array rounded{std::ceil(at - 0.5), std::floor(at + 0.5), std::floor(at), std::ceil(at)};
        input = static_cast<std::int64_t>(motion == Motion::Linear ? std::floor(at)
                                                                   : rounded.at(static_cast<std::size_t>(rounding))) +
                tap;
        return inputs ? std::clamp<std::int64_t>(input, 0, *inputs - 1) : input;
    }
    return !inputs || (input >= 0 && input < *inputs) ? input : beyondBorder(border, input, *inputs);
}

std::int64_t AxisRule::tapsWithin(std::int64_t output, bool padded) const {
    std::int64_t count = 0;
    for (std::int64_t tap = 0; tap < kernel; ++tap) {
        const bool inPadded = !inputs || output * stride - before + tap * dilation < *inputs + after;
        const bool counts = padded ? inPadded : source(output, tap).has_value();
        count += counts ? 1 : 0;
    }
    return count;
}

AxisRule::Run AxisRule::candidates(std::int64_t input, bool reached) const {
    if (motion == Motion::Window) {
        return reached ? Run{input + before, kernel, -dilation} : Run{input + before - (spanOf(*this) - 1) / 2};
    }
    if (motion == Motion::Transposed) {
        return reached ? Run{input * stride - before, kernel, dilation} : Run{input * stride, stride};
    }
    const auto edge = [this](std::int64_t place) {
        return static_cast<std::int64_t>(std::floor(static_cast<double>(place) * scale));
    };
    return {edge(input), std::max<std::int64_t>(1, edge(input + 1) - edge(input))};
}

} // namespace volute::network
