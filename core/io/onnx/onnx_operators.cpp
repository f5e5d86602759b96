// The list of operators, with the norms, Concat, and Volute's own.

#include "core/base/text.hpp"
#include "core/io/onnx/onnx_node.hpp"

#include <algorithm>

namespace volute::onnx_graph {
namespace {

using items::ChannelMap;
using items::Pairing;
using network::Layer;
using Kind = Layer::Kind;

/// A list may have one value for each group of channels.
Layer normalisation(NodeReader& reader, Kind kind, std::size_t tensor, std::size_t together = 1) {
    Layer layer = reader.layerOn(kind, tensor);
    layer.epsilon = reader.number("epsilon", 1e-5);
    reader.require(layer.epsilon >= 0, "has a negative epsilon");
    const auto fill = [&](ChannelMap::Part part, std::size_t input, const char* role) {
        const Array<double>& values = reader.perChannel(input, role, layer.channels / together);
        for (std::size_t channel = 0; channel < layer.channels; ++channel) {
            layer.mapPart(part)[channel] = static_cast<float>(values[channel / together]);
        }
    };
    fill(ChannelMap::Scale, 1, "scale");
    if (reader.has(2) || reader.node.operation != "LayerNormalization") {
        fill(ChannelMap::Shift, 2, "shift");
    }
    return layer;
}

/// PyTorch's group norm is this, on a tensor that is reshaped into its groups.
View addInstanceNorm(NodeReader& reader) {
    View view = reader.anyView(0);
    const bool inGroups = view.reshaped.size() == 3;
    const std::size_t tensor = inGroups ? view.tensor : reader.tensor(0);
    const std::size_t together =
        inGroups ? reader.graph.model.channelsOf(tensor) / static_cast<std::size_t>(view.reshaped[1]) : 1;
    Layer layer = normalisation(reader, Kind::InstanceNorm, tensor, together);
    layer.together = together;
    view.tensor = reader.append(std::move(layer));
    return view;
}

View addGroupNorm(NodeReader& reader) {
    const std::size_t channels = reader.graph.model.channelsOf(reader.tensor(0));
    const auto groups = static_cast<std::size_t>(reader.integers("num_groups", 1, 0, 1, items::mostChannels).front());
    reader.require(channels % groups == 0,
                   text("cannot divide {} into {} groups", counted(channels, "channel"), groups));
    reader.numbers("stash_type");
    Layer layer =
        normalisation(reader, Kind::InstanceNorm, reader.tensor(0), reader.graph.opset < 21 ? channels / groups : 1);
    layer.together = channels / groups;
    return reader.plain(reader.append(std::move(layer)));
}

View addLayerNorm(NodeReader& reader) {
    const View view = reader.view(0);
    reader.require(view.axes.substr(reader.axisIn(reader.number("axis", -1), view.axes.size())) == "c",
                   "normalises over more than the channels");
    reader.numbers("stash_type");
    Layer last = normalisation(reader, Kind::ScaleAndShift, view.tensor);
    const std::size_t centred = reader.paired(Pairing::Subtract, {view.tensor, reader.meanOfChannels(view.tensor)});
    const std::size_t variance = reader.meanOfChannels(reader.paired(Pairing::Multiply, {centred, centred}));
    last.inputs = {reader.paired(Pairing::Divide,
                                 {centred, reader.paired(Pairing::Sqrt, {reader.affine(variance, 1, last.epsilon)})})};
    return {reader.append(std::move(last)), view.axes};
}

View addBatchNorm(NodeReader& reader) {
    reader.numbers("momentum");
    reader.require(reader.number("spatial", 1) == 1, "has statistics for each voxel");
    const bool trains = reader.graph.opset >= 14 ? reader.number("training_mode", 0) != 0
                                                 : reader.number("is_test", 0) == 0 && reader.node.outputs.size() > 1;
    Layer layer = normalisation(reader, trains ? Kind::BatchNorm : Kind::ScaleAndShift, reader.tensor(0));
    if (trains) {
        return reader.plain(reader.append(std::move(layer)));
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
    return reader.plain(reader.append(std::move(layer)));
}

std::size_t concatenated(const NodeReader& reader, const View& like) {
    Layer layer = reader.layerOn(Kind::Concatenate, like.tensor);
    layer.inputs.clear();
    layer.channels = 0;
    for (std::size_t input = 0; input < reader.node.inputs.size(); ++input) {
        layer.inputs.push_back(reader.operand(input, like));
        layer.channels += reader.graph.model.channelsOf(layer.inputs.back());
    }
    layer.inputs = reader.onSameSites(layer.inputs);
    return reader.append(std::move(layer));
}

View addConcatenation(NodeReader& reader) {
    const View like = reader.firstView();
    reader.require(like.axes[reader.axisIn(reader.number("axis", 1), like.axes.size())] == 'c',
                   "joins along an axis other than the channels");
    return {concatenated(reader, like), like.axes};
}

View addData(NodeReader& reader) {
    const bool solves = reader.node.operation == "volute.DataConsistency";
    std::size_t tensor = reader.tensor(0);
    reader.require(reader.graph.model.channelsOf(tensor) == 2,
                   "needs an image of two channels, its real and imaginary part");
    if (solves) {
        reader.require(!reader.isConstant(1) || std::ranges::all_of(reader.constant(1, "lambda").values,
                                                                    [](double value) { return value >= 0; }),
                       "has a negative lambda");
        tensor = concatenated(reader, reader.plain(tensor));
        reader.require(reader.graph.model.channelsOf(tensor) == 3, "needs a lambda that is one number or one channel");
    }
    Layer layer = reader.layerOn(Kind::Data, tensor);
    layer.channels = 2;
    layer.iterations = solves ? static_cast<std::size_t>(reader.integers("iterations", 1, 4, 1).front()) : 0;
    // What it gives without samples.
    layer.factor = solves ? 1 : 0;
    return reader.plain(reader.append(std::move(layer)));
}

Operators allOperators() {
    Operators all{{"BatchNormalization", addBatchNorm}, {"InstanceNormalization", addInstanceNorm},
                  {"GroupNormalization", addGroupNorm}, {"LayerNormalization", addLayerNorm},
                  {"Concat", addConcatenation},         {"volute.DataConsistency", addData},
                  {"volute.DataGradient", addData}};
    all.merge(valueOperators());
    all.merge(shapeOperators());
    all.merge(windowOperators());
    return all;
}

} // namespace

void addNode(Graph& graph, const Node& node) {
    static const Operators operators = allOperators();
    NodeReader reader(graph, node);
    for (const std::string& output : node.outputs) {
        reader.require(!graph.views.contains(output) && !graph.constants.contains(output),
                       text("writes '{}' a second time", output));
    }
    if (std::optional<Constant> constant = folded(reader)) {
        graph.constants[node.outputs.front()] = std::move(*constant);
    } else if (const auto known = operators.find(node.operation); known != operators.end()) {
        View view = known->second(reader);
        graph.views[node.outputs.front()] = std::move(view);
    } else {
        reader.refuse("is not a supported operator");
    }
    reader.requireAllRead();
}

} // namespace volute::onnx_graph
