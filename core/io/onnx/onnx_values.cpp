// The operators that act on each value alone, or on those of several tensors at one place.
#include "core/io/onnx/onnx_node.hpp"

#include <algorithm>

namespace volute::onnx_graph {
namespace {

using items::ChannelMap;
using items::Pairing;
using Kind = network::Layer::Kind;

/// Nothing unless the constant has one value for each channel, or one for all.
std::optional<network::Layer> asChannelMap(NodeReader& reader, Pairing pairing, std::size_t stored) {
    const bool rectifies = pairing == Pairing::Rectify;
    const Constant& constant = reader.sized(stored, rectifies ? "slope" : "operand");
    const bool divides = pairing == Pairing::Divide;
    const bool canDivide =
        stored == 1 && std::ranges::all_of(constant.values, [](double value) { return std::abs(value) > 1e-30; });
    if (pairing > Pairing::Rectify || pairing == Pairing::Power || (divides && !canDivide) || !constant.sized.empty()) {
        return std::nullopt;
    }
    const View computed = reader.view(1 - stored);
    network::Layer layer = reader.layerOn(rectifies ? Kind::Rectifier : Kind::ScaleAndShift, computed.tensor);
    const std::size_t count = constant.values.size();
    // Before opset 7, a list of slopes runs along the channels.
    const bool listed = rectifies && reader.graph.opset < 7;
    if ((!listed && reader.alignedShape(constant.shape, computed)[1] != count) ||
        (count != 1 && count != layer.channels)) {
        return std::nullopt;
    }
    const ChannelMap::Part linear = pairing == Pairing::Multiply || divides ? ChannelMap::Scale : ChannelMap::Shift;
    const std::span<float> part = layer.mapPart(rectifies ? ChannelMap::Slope : linear);
    for (std::size_t channel = 0; channel < part.size(); ++channel) {
        const double value = constant.values[channel % count];
        part[channel] = static_cast<float>(divides ? 1 / value : value) *
                        (pairing == Pairing::Subtract && stored == 1 ? -1.0F : 1.0F);
    }
    if (pairing == Pairing::Subtract && stored == 0) {
        std::ranges::fill(layer.mapPart(ChannelMap::Scale), -1.0F);
    }
    return layer;
}

View addPair(NodeReader& reader, Pairing pairing) {
    const View like = pairing == Pairing::Rectify ? reader.view(0) : reader.firstView();
    const std::size_t other = reader.isConstant(0) ? 0 : 1;
    if (auto map = reader.isConstant(other) ? asChannelMap(reader, pairing, other) : std::nullopt) {
        return {reader.append(std::move(*map)), like.axes};
    }
    if (pairing == Pairing::Power && reader.isConstant(1) && reader.sized(1, "exponent").sized.empty() &&
        reader.sized(1, "exponent").values == Array<double>{2}) {
        return {reader.paired(Pairing::Multiply, {like.tensor, like.tensor}), like.axes};
    }
    // Max and Min may have any number of inputs.
    const bool takesMany = pairing == Pairing::Larger || pairing == Pairing::Smaller;
    std::size_t result = reader.operand(0, like);
    for (std::size_t input = 1; input < (takesMany ? reader.node.inputs.size() : 2); ++input) {
        result = reader.paired(pairing, {result, reader.operand(input, like)});
    }
    return {result, like.axes};
}

/// A truth is 1 or 0.
View addComparison(NodeReader& reader, bool swapped, bool negated) {
    const View like = reader.firstView();
    const std::size_t exceeds =
        reader.paired(Pairing::Exceeds, {reader.operand(swapped ? 1 : 0, like), reader.operand(swapped ? 0 : 1, like)});
    return {negated ? reader.affine(exceeds, -1, 1) : exceeds, like.axes};
}

/// This is exact, since no value that is not finite gets past the watch.
View addChoice(NodeReader& reader) {
    const View like = reader.firstView();
    const std::size_t truth = reader.operand(0, like);
    const std::size_t either = reader.paired(Pairing::Multiply, {truth, reader.operand(1, like)});
    const std::size_t other = reader.paired(Pairing::Multiply, {reader.affine(truth, -1, 1), reader.operand(2, like)});
    return {reader.paired(Pairing::Add, {either, other}), like.axes};
}

std::size_t rectified(const NodeReader& reader, std::size_t x, double slope) {
    network::Layer layer = reader.layerOn(network::Layer::Kind::Rectifier, x);
    std::ranges::fill(layer.mapPart(items::ChannelMap::Slope), static_cast<float>(slope));
    return reader.append(std::move(layer));
}

std::size_t clipped(NodeReader& reader, std::size_t x) {
    const auto bound = [&](std::size_t input, const char* name, float fallback) {
        const Constant given = reader.list(input, name);
        reader.require(given.values.size() <= 1 && given.sized.empty(), "has a bound that is not one stored number");
        return given.values.empty() ? fallback : static_cast<float>(given.values.front());
    };
    constexpr float most = std::numeric_limits<float>::max();
    return reader.paired(Pairing::Clip, {x}, {bound(1, "min", -most), bound(2, "max", most)});
}

std::size_t hardSigmoid(const NodeReader& reader, std::size_t x, double slope, double shift) {
    return reader.paired(Pairing::Clip, {reader.affine(x, slope, shift)}, {0, 1});
}

std::size_t gelu(NodeReader& reader, std::size_t x) {
    if (reader.choice("approximate", {"none", "tanh"}) == 0) {
        return reader.paired(Pairing::Gelu, {x});
    }
    // x · sigmoid(2 √(2/π) · (x + 0.044715 x³))
    const double factor = 2 * std::sqrt(2 / pi);
    const std::size_t inner = reader.affine(reader.paired(Pairing::Multiply, {x, x}), 0.044715 * factor, factor);
    const std::size_t gate = reader.paired(Pairing::Sigmoid, {reader.paired(Pairing::Multiply, {x, inner})});
    return reader.paired(Pairing::Multiply, {x, gate});
}

std::size_t elu(NodeReader& reader, std::size_t x, double alpha) {
    return reader.paired(Pairing::Elu, {x}, {static_cast<float>(reader.number("alpha", alpha)), 0});
}

std::size_t unchanged(NodeReader& reader, std::size_t x) {
    std::ranges::for_each(std::array{"ratio", "seed", "is_test", "saturate"},
                          [&](const char* name) { reader.numbers(name); });
    reader.require(reader.number("to", 1) == 1, "leaves single precision");
    if (reader.has(2) && std::ranges::count(reader.constant(2, "mode").values, 0.0) == 0) {
        reader.refuse("drops values at random", "Export the model in eval mode.");
    }
    return x;
}

} // namespace

Operators valueOperators() {
    Operators all{{"Where", addChoice},
                  {"Greater", [](NodeReader& reader) { return addComparison(reader, false, false); }},
                  {"Less", [](NodeReader& reader) { return addComparison(reader, true, false); }},
                  {"GreaterOrEqual", [](NodeReader& reader) { return addComparison(reader, true, true); }},
                  {"LessOrEqual", [](NodeReader& reader) { return addComparison(reader, false, true); }}};
    for (const auto& entry : std::map<std::string, Pairing>{{"Add", Pairing::Add},
                                                            {"Sub", Pairing::Subtract},
                                                            {"Mul", Pairing::Multiply},
                                                            {"Div", Pairing::Divide},
                                                            {"Pow", Pairing::Power},
                                                            {"PRelu", Pairing::Rectify},
                                                            {"Max", Pairing::Larger},
                                                            {"Min", Pairing::Smaller}}) {
        all[entry.first] = [pairing = entry.second](NodeReader& reader) { return addPair(reader, pairing); };
    }
    const auto add = [&](const std::string& name, const std::function<std::size_t(NodeReader&, std::size_t)>& make) {
        all[name] = [make](NodeReader& reader) {
            const View x = reader.view(0);
            return View{make(reader, x.tensor), x.axes};
        };
    };
    for (const auto& entry : std::map<std::string, Pairing>{{"Sigmoid", Pairing::Sigmoid},
                                                            {"Tanh", Pairing::Tanh},
                                                            {"Erf", Pairing::Erf},
                                                            {"Softplus", Pairing::Softplus},
                                                            {"Abs", Pairing::Abs},
                                                            {"Sign", Pairing::Sign},
                                                            {"Sqrt", Pairing::Sqrt},
                                                            {"Exp", Pairing::Exp},
                                                            {"Log", Pairing::Log}}) {
        add(entry.first,
            [pairing = entry.second](NodeReader& reader, std::size_t x) { return reader.paired(pairing, {x}); });
    }
    std::ranges::for_each(std::array{"Identity", "Dropout", "Cast"}, [&](const char* name) { add(name, unchanged); });
    add("Clip", clipped);
    add("Gelu", gelu);
    add("Relu", [](NodeReader& reader, std::size_t x) { return rectified(reader, x, 0); });
    add("LeakyRelu",
        [](NodeReader& reader, std::size_t x) { return rectified(reader, x, reader.number("alpha", 0.01)); });
    add("Elu", [](NodeReader& reader, std::size_t x) { return elu(reader, x, 1); });
    add("Selu", [](NodeReader& reader, std::size_t x) {
        return reader.affine(elu(reader, x, 1.6732632), reader.number("gamma", 1.050701), 0);
    });
    add("Neg", [](NodeReader& reader, std::size_t x) { return reader.affine(x, -1, 0); });
    add("IsNaN", [](NodeReader& reader, std::size_t x) { return reader.affine(x, 0, 0); });
    add("Reciprocal",
        [](NodeReader& reader, std::size_t x) { return reader.paired(Pairing::Divide, {reader.affine(x, 0, 1), x}); });
    add("HardSigmoid", [](NodeReader& reader, std::size_t x) {
        return hardSigmoid(reader, x, reader.number("alpha", 0.2), reader.number("beta", 0.5));
    });
    add("HardSwish", [](NodeReader& reader, std::size_t x) {
        return reader.paired(Pairing::Multiply, {x, hardSigmoid(reader, x, 1.0 / 6, 0.5)});
    });
    add("Swish", [](NodeReader& reader, std::size_t x) {
        return reader.paired(Pairing::Multiply,
                             {x, reader.paired(Pairing::Sigmoid, {reader.affine(x, reader.number("alpha", 1), 0)})});
    });
    add("Mish", [](NodeReader& reader, std::size_t x) {
        return reader.paired(Pairing::Multiply,
                             {x, reader.paired(Pairing::Tanh, {reader.paired(Pairing::Softplus, {x})})});
    });
    return all;
}

} // namespace volute::onnx_graph
