// The operators that move sites or have weights: convolution, pooling and resizing.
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
    layer.bias.resize(pitch);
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
std::pair<Constant, bool> resizingOf(NodeReader& reader) {
    if (reader.graph.opset < 11) {
        return {reader.list(1, "scales"), false};
    }
    const Constant sizes = reader.has(3) ? reader.sized(3, "sizes") : Constant();
    return {sizes.values.empty() ? reader.constant(2, "scales") : sizes, !sizes.values.empty()};
}

/// A Pad before a convolution becomes its own padding, which saves a copy and leaves a sparse network's sites alone.
std::optional<Layer> paddingToTakeOver(NodeReader& reader) {
    const auto found = reader.has(0) ? reader.graph.views.find(reader.node.inputs[0]) : reader.graph.views.end();
    const std::optional<Layer> pad = found != reader.graph.views.end() ? found->second.padding : std::nullopt;
    const bool takes = pad && !pad->fit && reader.node.operation == "Conv" &&
                       reader.word("auto_pad", "NOTSET") == "NOTSET" &&
                       std::ranges::all_of(reader.numbers("pads"), [](double own) { return own == 0; });
    return takes ? pad : std::nullopt;
}

View addConvolution(NodeReader& reader) {
    const bool transposed = reader.node.operation == "ConvTranspose";
    const std::optional<Layer> pad = paddingToTakeOver(reader);
    Layer layer = reader.layerOn(transposed ? Layer::Kind::TransposedConvolution : Layer::Kind::Convolution,
                                 pad ? pad->inputs.front() : reader.tensor(0));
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
    for (std::size_t axis = 0; axis < 3 && pad; ++axis) {
        layer.axes[axis].before = pad->axes[axis].before;
        layer.axes[axis].after = pad->axes[axis].after;
        layer.axes[axis].border = pad->axes[axis].border;
    }
    layOutWeights(layer, weights, inputs, groups);
    if (reader.has(2)) {
        std::ranges::copy(reader.perChannel(2, "bias", layer.channels), layer.bias.begin());
    }
    return reader.plain(reader.append(std::move(layer)));
}

/// Gemm or MatMul, on a tensor whose channels come last.
View addLinear(NodeReader& reader) {
    const View view = reader.view(0);
    Layer layer = reader.layerOn(Layer::Kind::Convolution, view.tensor);
    const Constant& matrix = reader.constant(1, "weights");
    const bool byRows = reader.number("transB", 0) != 0;
    reader.require(view.axes.back() == 'c' && matrix.shape.size() == 2 &&
                       matrix.shape[byRows ? 1 : 0] == layer.channels && !matrix.values.empty() &&
                       reader.number("transA", 0) == 0 && reader.number("alpha", 1) == 1 &&
                       reader.number("beta", 1) == 1,
                   "is no linear layer over the channels");
    const std::size_t inputs = std::exchange(layer.channels, matrix.shape[byRows ? 0 : 1]);
    // A transposed convolution's weights have the inputs first.
    layer.kind = byRows ? Layer::Kind::Convolution : Layer::Kind::TransposedConvolution;
    layOutWeights(layer, matrix, inputs, 1);
    layer.kind = Layer::Kind::Convolution;
    if (reader.has(2)) {
        std::ranges::copy(reader.perChannel(2, "bias", layer.channels), layer.bias.begin());
    }
    return {reader.append(std::move(layer)), view.axes};
}

View addBlockShuffle(NodeReader& reader) {
    const auto side = static_cast<std::size_t>(reader.integers("blocksize", 1, 0, 1, 16).front());
    return reader.plain(addBlocks(reader, reader.tensor(0), side, reader.node.operation == "SpaceToDepth",
                                  reader.choice("mode", {"DCR", "CRD"}) == 1));
}

View addPooling(NodeReader& reader) {
    Layer layer = reader.layer(reader.node.operation == "MaxPool" ? Layer::Kind::MaxPool : Layer::Kind::AveragePool);
    readWindow(reader, layer, {});
    reader.numbers("storage_order"); // of the indices, which nothing may read
    layer.countsPadding = reader.number("count_include_pad", 0) != 0;
    for (AxisRule& axis : spatialAxes(reader, layer)) {
        axis.roundsUp = reader.number("ceil_mode", 0) != 0;
    }
    return reader.plain(reader.append(std::move(layer)));
}

View addResizing(NodeReader& reader) {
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
    const auto [given, areSizes] = resizingOf(reader);
    const Array<double>& values = given.values;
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
    if (areSizes && !given.sized.empty()) {
        layer.fit = [sizes = given, count = axes.size()](auto& rules, const network::Lengths& lengths) {
            for (std::size_t axis = 0; axis < count; ++axis) {
                rules[3 - count + axis].outputs = wholeNumber(sizes.at(2 + axis).formula(lengths));
            }
        };
    } else if (areSizes) {
        reader.fixSize();
    }
    return reader.plain(reader.append(std::move(layer)));
}

} // namespace

// A convolution whose weights are 1 or 0.
std::size_t addBlocks(const NodeReader& reader, std::size_t tensor, std::size_t side, bool intoChannels,
                      bool channelsFirst) {
    Layer layer = reader.layerOn(intoChannels ? Layer::Kind::Convolution : Layer::Kind::TransposedConvolution, tensor);
    const std::size_t inputs = layer.channels;
    const std::size_t taps = side * side;
    const std::size_t few = intoChannels ? inputs : inputs / taps;
    reader.require(reader.graph.model.dimensions() == 2 && side <= 16 && few * taps <= items::mostChannels &&
                       (intoChannels || few * taps == inputs),
                   text("cannot turn {} in {}D into blocks of {}", counted(inputs, "channel"),
                        reader.graph.model.dimensions(), side));
    layer.channels = intoChannels ? few * taps : few;
    const auto length = static_cast<std::int64_t>(side);
    std::ranges::fill(
        spatialAxes(reader, layer),
        AxisRule{.motion = intoChannels ? Motion::Window : Motion::Transposed, .kernel = length, .stride = length});
    Constant weights{{few * taps, few, side, side}, Array<double>(few * taps * few * taps)};
    for (std::size_t channel = 0; channel < few; ++channel) {
        for (std::size_t tap = 0; tap < taps; ++tap) {
            weights
                .values[((channelsFirst ? channel * taps + tap : tap * few + channel) * few + channel) * taps + tap] =
                1;
        }
    }
    layOutWeights(layer, weights, inputs, 1);
    return reader.append(std::move(layer));
}

Operators windowOperators() {
    return {{"Conv", addConvolution}, {"ConvTranspose", addConvolution}, {"Gemm", addLinear},
            {"MatMul", addLinear},    {"SpaceToDepth", addBlockShuffle}, {"DepthToSpace", addBlockShuffle},
            {"MaxPool", addPooling},  {"AveragePool", addPooling},       {"Resize", addResizing},
            {"Upsample", addResizing}};
}

} // namespace volute::onnx_graph
