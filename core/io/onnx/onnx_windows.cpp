// The operators that move sites: convolution, pooling and resizing.
#include "core/base/footprint.hpp"
#include "core/base/text.hpp"
#include "core/io/onnx/onnx_node.hpp"

#include <algorithm>

#include <utility>

namespace volute::onnx_graph {
namespace {

using network::AxisRule;
using network::Layer;
using network::Motion;

constexpr std::int64_t longestAxis = 1 << 29;

std::span<AxisRule> spatialAxes(const NodeReader& reader, Layer& layer) {
    reader.require(reader.graph.model.dimensions() > 0,
                   "needs an input with a batch, channels and one to three more axes");
    return std::span(layer.axes).last(reader.graph.model.dimensions());
}

/// `kernel` is that of the weights, if there are any.
void readWindow(NodeReader& reader, Layer& layer, std::span<const std::size_t> kernel) {
    const std::span<AxisRule> axes = spatialAxes(reader, layer);
    const std::size_t count = axes.size();
    const bool stated = kernel.empty() || !reader.numbers("kernel_shape").empty();
    const auto sizes =
        stated ? reader.integers("kernel_shape", count, 0, 1) : std::vector<std::int64_t>(kernel.begin(), kernel.end());
    reader.require(
        kernel.empty() ||
            std::ranges::equal(sizes, kernel, [](std::int64_t a, std::size_t b) { return std::cmp_equal(a, b); }),
        text("has weights of {} for a kernel of {}", join(kernel, "x"), join(sizes, "x")));
    const auto strides = reader.integers("strides", count, 1, 1, 64);
    const auto dilations = reader.integers("dilations", count, 1, 1);
    const auto pads = reader.integers("pads", 2 * count, 0, 0);
    const std::size_t padding = reader.choice("auto_pad", {"NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID"}) % 3;
    for (std::size_t axis = 0; axis < count; ++axis) {
        axes[axis] = {.kernel = sizes[axis],
                      .stride = strides[axis],
                      .dilation = dilations[axis],
                      .padding = static_cast<AxisRule::Padding>(padding),
                      .before = pads[axis],
                      .after = pads[count + axis]};
    }
    reader.require(layer.taps() <= items::mostTaps,
                   text("has a kernel of {} taps, and {} is the limit", layer.taps(), items::mostTaps));
}

void readTransposition(NodeReader& reader, Layer& layer) {
    const std::span<AxisRule> axes = spatialAxes(reader, layer);
    const auto extra = reader.integers("output_padding", axes.size(), 0, 0);
    const auto sizes = reader.integers("output_shape", axes.size(), 0, 0, longestAxis);
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        axes[axis].motion = Motion::Transposed;
        axes[axis].outputPadding = extra[axis];
        axes[axis].outputs = sizes[axis] > 0 ? std::optional(sizes[axis]) : std::nullopt;
    }
}

/// Groups become blocks on the diagonal of one matrix.
void layOutWeights(Layer& layer, const Constant& weights, std::size_t inputs, std::size_t groups) {
    const std::size_t pitch = items::paddedChannels(layer.channels);
    const std::size_t taps = layer.taps();
    requireMemory(bytesOf(taps, inputs, pitch, sizeof(float)), "the weights of " + layer.label(),
                  "Use a smaller model.");
    layer.weights.resize(taps * inputs * pitch);
    for (std::size_t index = 0; index < weights.values.size(); ++index) {
        const std::size_t first = index / taps / weights.shape[1];
        const std::size_t second =
            first / (weights.shape[0] / groups) * weights.shape[1] + index / taps % weights.shape[1];
        const auto [output, input] =
            layer.kind == Layer::Kind::Convolution ? std::pair(first, second) : std::pair(second, first);
        layer.weights[(index % taps * inputs + input) * pitch + output] = static_cast<float>(weights.values[index]);
    }
}

/// The scales or the sizes, of all axes, and whether they are sizes.
std::pair<std::vector<double>, bool> resizingOf(NodeReader& reader) {
    const auto stored = [&](std::size_t input, const char* role) {
        const Array<double> values = reader.has(input) ? reader.constant(input, role).values : Array<double>();
        return std::vector<double>(values.begin(), values.end());
    };
    if (reader.graph.opset < 11) {
        return {reader.has(1) ? stored(1, "scales") : reader.numbers("scales"), false};
    }
    const std::vector<double> sizes = stored(3, "sizes");
    return {sizes.empty() ? stored(2, "scales") : sizes, !sizes.empty()};
}

} // namespace

std::size_t addConvolution(NodeReader& reader) {
    const bool transposed = reader.node.operation == "ConvTranspose";
    Layer layer = reader.layer(transposed ? Layer::Kind::TransposedConvolution : Layer::Kind::Convolution);
    const std::size_t inputs = layer.channels;
    const Constant& weights = reader.constant(1, "weights");
    const auto groups = static_cast<std::size_t>(reader.integers("group", 1, 1, 1, items::mostChannels).front());
    const std::vector<std::size_t>& shape = weights.shape;
    reader.require(shape.size() == reader.graph.model.rank && shape.size() > 2 && !weights.values.empty() &&
                       shape[0] % groups == 0 && (transposed ? shape[0] : shape[1] * groups) == inputs,
                   text("has weights of {}, which do not fit its {}D input of {}", join(shape, "x"),
                        reader.graph.model.dimensions(), counted(inputs, "channel")));
    layer.channels = transposed ? shape[1] * groups : shape[0];
    readWindow(reader, layer, std::span(shape).subspan(2));
    if (transposed) {
        readTransposition(reader, layer);
    }
    layOutWeights(layer, weights, inputs, groups);
    layer.bias.resize(items::paddedChannels(layer.channels));
    if (reader.has(2)) {
        std::ranges::copy(reader.perChannel(2, "bias", layer.channels), layer.bias.begin());
    }
    return reader.append(std::move(layer));
}

std::size_t addPooling(NodeReader& reader) {
    Layer layer = reader.layer(reader.node.operation == "MaxPool" ? Layer::Kind::MaxPool : Layer::Kind::AveragePool);
    readWindow(reader, layer, {});
    reader.numbers("storage_order"); // of the indices, which nothing may read
    layer.countsPadding = reader.number("count_include_pad", 0) != 0;
    for (AxisRule& axis : spatialAxes(reader, layer)) {
        axis.roundsUp = reader.number("ceil_mode", 0) != 0;
    }
    return reader.append(std::move(layer));
}

std::size_t addResizing(NodeReader& reader) {
    const bool linear = reader.choice("mode", {"nearest", "linear"}) == 1;
    Layer layer = reader.layer(linear ? Layer::Kind::Linear : Layer::Kind::Nearest);
    AxisRule rule{.motion = linear ? Motion::Linear : Motion::Nearest,
                  .kernel = linear ? 2 : 1,
                  .mapping = AxisRule::Mapping::Asymmetric,
                  .rounding = AxisRule::Rounding::Floor};
    if (reader.graph.opset >= 11) {
        rule.mapping = static_cast<AxisRule::Mapping>(
            reader.choice("coordinate_transformation_mode",
                          {"half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric", "tf_half_pixel_for_nn"}));
        rule.rounding = static_cast<AxisRule::Rounding>(
            reader.choice("nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"}));
        reader.choice("keep_aspect_ratio_policy", {"stretch"});
        reader.require(reader.number("antialias", 0) == 0, "uses antialiasing");
        // These change only the modes that are refused.
        std::ranges::for_each(std::array{"cubic_coeff_a", "exclude_outside", "extrapolation_value"},
                              [&](const char* name) { reader.numbers(name); });
    }
    const auto [values, areSizes] = resizingOf(reader);
    const std::span<AxisRule> axes = spatialAxes(reader, layer);
    reader.require(values.size() == reader.graph.model.rank &&
                       values[1] == (areSizes ? static_cast<double>(layer.channels) : 1) &&
                       (areSizes || values[0] == 1),
                   "needs a scale or size for each axis, and may not resize the batch or the channels");
    for (std::size_t axis = 0; axis < axes.size(); ++axis) {
        const double value = values[2 + axis];
        reader.require(areSizes ? value >= 1 && value <= longestAxis : value >= 1.0 / 64 && value <= 64,
                       text("has a scale or size of {}", value));
        axes[axis] = rule;
        axes[axis].scale = areSizes ? 1 : value;
        axes[axis].outputs = areSizes ? std::optional(static_cast<std::int64_t>(value)) : std::nullopt;
    }
    return reader.append(std::move(layer));
}

} // namespace volute::onnx_graph
