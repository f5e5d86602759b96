// The list of operators, and those that leave the sites as they are.
#include "core/base/footprint.hpp"
#include "core/base/text.hpp"
#include "core/io/onnx/onnx_node.hpp"

#include <algorithm>

namespace volute::onnx_graph {
namespace {

using items::ChannelMap;
using network::Layer;
using Kind = Layer::Kind;

/// Broadcast against the model's tensors: batch, channel and three axes.
std::array<std::size_t, 5> alignedShape(const NodeReader& reader, std::vector<std::size_t> shape) {
    const std::size_t rank = reader.graph.model.rank;
    reader.require(shape.size() <= rank && std::ranges::count(shape, 0) == 0,
                   text("has a constant of {}, which does not fit its input", join(shape, "x")));
    shape.insert(shape.begin(), std::max<std::size_t>(rank, 2) - shape.size(), 1);
    shape.insert(shape.begin() + 2, 5 - shape.size(), 1);
    return {shape[0], shape[1], shape[2], shape[3], shape[4]};
}

/// As a tensor on the sites of the input `like`.
std::size_t addConstant(NodeReader& reader, std::size_t input, std::size_t like) {
    const Constant& constant = reader.constant(input, "operand");
    Layer layer = reader.layer(Kind::Constant, like);
    layer.name += " (its constant)";
    layer.shape = alignedShape(reader, constant.shape);
    layer.channels = layer.shape[1];
    layer.weights.assign(constant.values.begin(), constant.values.end());
    return reader.append(std::move(layer));
}

/// Nothing unless the constant has one value for each channel, or one for all.
std::optional<Layer> asChannelMap(NodeReader& reader, items::Pairing pairing, std::size_t stored) {
    const Constant& constant = reader.constant(stored, pairing == items::Pairing::Rectify ? "slope" : "operand");
    Layer layer = reader.layer(pairing == items::Pairing::Rectify ? Kind::Rectifier : Kind::ScaleAndShift, 1 - stored);
    const std::size_t count = constant.values.size();
    // Before opset 7, a list of slopes runs along the channels.
    const bool listed = pairing == items::Pairing::Rectify && reader.graph.opset < 7;
    if ((!listed && alignedShape(reader, constant.shape)[1] != count) || (count != 1 && count != layer.channels)) {
        return std::nullopt;
    }
    const ChannelMap::Part linear = pairing == items::Pairing::Multiply ? ChannelMap::Scale : ChannelMap::Shift;
    const std::span<float> part = layer.mapPart(pairing == items::Pairing::Rectify ? ChannelMap::Slope : linear);
    for (std::size_t channel = 0; channel < part.size(); ++channel) {
        part[channel] = static_cast<float>(constant.values[channel % count]) *
                        (pairing == items::Pairing::Subtract && stored == 1 ? -1.0F : 1.0F);
    }
    if (pairing == items::Pairing::Subtract && stored == 0) {
        std::ranges::fill(layer.mapPart(ChannelMap::Scale), -1.0F);
    }
    return layer;
}

template <items::Pairing Chosen> std::size_t addPair(NodeReader& reader) {
    const std::size_t computed = reader.isConstant(0) && Chosen != items::Pairing::Rectify ? 1 : 0;
    Layer layer = reader.layer(Kind::Pairwise, computed);
    const std::size_t other = 1 - computed;
    if (std::optional<Layer> map = reader.isConstant(other) ? asChannelMap(reader, Chosen, other) : std::nullopt) {
        return reader.append(std::move(*map));
    }
    const std::size_t operand = reader.isConstant(other) ? addConstant(reader, other, computed) : reader.tensor(other);
    const std::size_t channels = reader.graph.model.channelsOf(operand);
    reader.require(channels == layer.channels || channels == 1 || layer.channels == 1,
                   text("joins {} channels with {}", layer.channels, channels));
    layer.inputs.insert(other == 0 ? layer.inputs.begin() : layer.inputs.end(), operand);
    layer.channels = std::max(layer.channels, channels);
    layer.pairing = Chosen;
    return reader.append(std::move(layer));
}

std::size_t addRectifier(NodeReader& reader) {
    Layer layer = reader.layer(Kind::Rectifier);
    std::ranges::fill(layer.mapPart(ChannelMap::Slope),
                      static_cast<float>(reader.node.operation == "Relu" ? 0 : reader.number("alpha", 0.01)));
    return reader.append(std::move(layer));
}

std::size_t addSigmoid(NodeReader& reader) {
    Layer layer = reader.layer(Kind::Pairwise);
    layer.pairing = items::Pairing::Sigmoid;
    return reader.append(std::move(layer));
}

Layer normalisation(NodeReader& reader, Kind kind) {
    Layer layer = reader.layer(kind);
    layer.epsilon = reader.number("epsilon", 1e-5);
    reader.require(layer.epsilon >= 0, "has a negative epsilon");
    std::ranges::copy(reader.perChannel(1, "scale", layer.channels), layer.mapPart(ChannelMap::Scale).begin());
    std::ranges::copy(reader.perChannel(2, "shift", layer.channels), layer.mapPart(ChannelMap::Shift).begin());
    return layer;
}

std::size_t addInstanceNorm(NodeReader& reader) { return reader.append(normalisation(reader, Kind::InstanceNorm)); }

std::size_t addBatchNorm(NodeReader& reader) {
    reader.numbers("momentum");
    reader.require(reader.number("spatial", 1) == 1, "has statistics for each voxel");
    const bool trains = reader.graph.opset >= 14 ? reader.number("training_mode", 0) != 0
                                                 : reader.number("is_test", 0) == 0 && reader.node.outputs.size() > 1;
    Layer layer = normalisation(reader, trains ? Kind::BatchNorm : Kind::ScaleAndShift);
    if (trains) {
        return reader.append(std::move(layer));
    }
    std::ranges::copy(reader.perChannel(3, "mean", layer.channels), layer.mapPart(ChannelMap::Mean).begin());
    const Array<double>& variances = reader.perChannel(4, "variance", layer.channels);
    for (std::size_t channel = 0; channel < layer.channels; ++channel) {
        float& scale = layer.mapPart(ChannelMap::Scale)[channel];
        const double divided = scale / std::sqrt(variances[channel] + layer.epsilon);
        if (variances[channel] < 0 || !(std::abs(divided) <= std::numeric_limits<float>::max())) {
            reader.refuse(text("has a variance of {} in channel {}, with an epsilon of {}", variances[channel], channel,
                               layer.epsilon),
                          variances[channel] < 0 ? "Its statistics are damaged: compute them again and export."
                                                 : "Give it an epsilon above 0.");
        }
        scale = static_cast<float>(divided);
    }
    return reader.append(std::move(layer));
}

std::size_t addConcatenation(NodeReader& reader) {
    const auto rank = static_cast<double>(reader.graph.model.rank);
    const double axis = reader.number("axis", 1);
    reader.require((axis < 0 ? axis + rank : axis) == std::min(1.0, rank - 1),
                   "joins along an axis other than the channels");
    const std::size_t like = reader.isConstant(0) ? reader.node.inputs.size() - 1 : 0;
    Layer layer = reader.layer(Kind::Concatenate, like);
    layer.inputs.clear();
    layer.channels = 0;
    for (std::size_t input = 0; input < reader.node.inputs.size(); ++input) {
        layer.inputs.push_back(reader.isConstant(input) ? addConstant(reader, input, like) : reader.tensor(input));
        layer.channels += reader.graph.model.channelsOf(layer.inputs.back());
    }
    return reader.append(std::move(layer));
}

std::size_t passThrough(NodeReader& reader) {
    std::ranges::for_each(std::array{"ratio", "seed", "is_test"}, [&](const char* name) { reader.numbers(name); });
    if (reader.has(2) && std::ranges::count(reader.constant(2, "mode").values, 0.0) == 0) {
        reader.refuse("drops values at random", "Export the model in eval mode.");
    }
    return reader.tensor(0);
}

/// What exporters do to parameters before they use them.
Constant reshaped(NodeReader& reader) {
    Constant constant = reader.graph.constants.at(reader.node.inputs[0]);
    if (reader.node.operation == "Unsqueeze") {
        std::vector<double> axes = reader.numbers("axes");
        if (reader.has(1)) {
            std::ranges::copy(reader.constant(1, "axes").values, std::back_inserter(axes));
        }
        const auto rank = static_cast<double>(constant.shape.size() + axes.size());
        std::ranges::for_each(axes, [rank](double& axis) { axis += axis < 0 ? rank : 0; });
        std::ranges::sort(axes);
        for (const double axis : axes) {
            reader.require(axis >= 0 && axis <= static_cast<double>(constant.shape.size()), "has an axis out of range");
            constant.shape.insert(constant.shape.begin() + static_cast<std::ptrdiff_t>(axis), 1);
        }
    }
    return constant;
}

/// PyTorch makes a resize's scales of two lists.
Constant joinedLists(NodeReader& reader) {
    Constant joined;
    for (std::size_t input = 0; input < reader.node.inputs.size(); ++input) {
        const Constant& list = reader.constant(input, "list");
        reader.require(list.shape.size() == 1 && reader.number("axis", 0) <= 0, "joins constants that are not lists");
        requireMemory(bytesOf(joined.values.size() + list.values.size(), 2, sizeof(double)), "a model's constants",
                      "Use a smaller model.");
        joined.values.insert(joined.values.end(), list.values.begin(), list.values.end());
    }
    joined.shape = {joined.values.size()};
    return joined;
}

const std::map<std::string, std::size_t (*)(NodeReader&)>& operators() {
    static const std::map<std::string, std::size_t (*)(NodeReader&)> all{{"Add", addPair<items::Pairing::Add>},
                                                                         {"AveragePool", addPooling},
                                                                         {"BatchNormalization", addBatchNorm},
                                                                         {"Concat", addConcatenation},
                                                                         {"Conv", addConvolution},
                                                                         {"ConvTranspose", addConvolution},
                                                                         {"Dropout", passThrough},
                                                                         {"Identity", passThrough},
                                                                         {"InstanceNormalization", addInstanceNorm},
                                                                         {"LeakyRelu", addRectifier},
                                                                         {"MaxPool", addPooling},
                                                                         {"Mul", addPair<items::Pairing::Multiply>},
                                                                         {"PRelu", addPair<items::Pairing::Rectify>},
                                                                         {"Relu", addRectifier},
                                                                         {"Resize", addResizing},
                                                                         {"Sigmoid", addSigmoid},
                                                                         {"Sub", addPair<items::Pairing::Subtract>},
                                                                         {"Upsample", addResizing}};
    return all;
}

} // namespace

void addNode(Graph& graph, const Node& node) {
    NodeReader reader(graph, node);
    const std::string& output = node.outputs.front();
    reader.require(!graph.tensors.contains(output) && !graph.constants.contains(output),
                   text("writes '{}' a second time", output));
    if ((node.operation == "Identity" || node.operation == "Unsqueeze") && reader.isConstant(0)) {
        graph.constants[output] = reshaped(reader);
    } else if (node.operation == "Concat" && !node.inputs.empty() &&
               std::ranges::all_of(node.inputs, [&](const auto& name) { return graph.constants.contains(name); })) {
        graph.constants[output] = joinedLists(reader);
    } else if (const auto known = operators().find(node.operation); known != operators().end()) {
        const std::size_t tensor = known->second(reader);
        graph.tensors[output] = tensor;
    } else {
        std::vector<std::string> names;
        std::ranges::for_each(operators(), [&](const auto& entry) { names.push_back(entry.first); });
        reader.refuse("is not a supported operator", text("Build the model from {}.", join(names, ", ")));
    }
    reader.requireAllRead();
}

} // namespace volute::onnx_graph
