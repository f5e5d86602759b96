#pragma once

#include "core/network/model.hpp"

#include <map>
#include <set>
#include <variant>

// ONNX's nodes without its protobuf classes, and the layers that they become.
namespace volute::onnx_graph {

/// A number that depends on the input's size.
struct Sized {
    network::Formula formula;
    /// The steps that it takes.
    std::size_t cost = 1;
};

struct Constant {
    std::vector<std::size_t> shape;
    /// For an input of Graph's example size.
    Array<double> values;
    /// By their index, those that differ at another size.
    std::map<std::size_t, Sized> sized;
    bool isWhole = false;

    [[nodiscard]] Sized at(std::size_t index) const;
};

/// One of the model's tensors under one of the graph's names, which may show it in another shape.
struct View {
    /// As Layer::inputs counts them.
    std::size_t tensor = 0;
    /// The batch n, the channels c, and x, y and z, in their order. An axis of size 1 may be missing.
    std::string axes;
    /// In place of the axes, on the way through a group norm or into blocks.
    std::vector<double> reshaped;
    /// A Pad that has not run, since a convolution may take it over.
    std::optional<network::Layer> padding;
};

using Attribute = std::variant<std::vector<double>, std::string>;

struct Node {
    std::string operation;
    std::string name;
    /// An empty one is left out.
    std::vector<std::string> inputs;
    std::vector<std::string> outputs;
    std::map<std::string, Attribute> attributes;
};

/// What the nodes so far have made.
struct Graph {
    network::Model model;
    std::int64_t opset = 1;
    std::map<std::string, Constant> constants;
    std::map<std::string, View> views;
    /// Reshapes are recognised at one size: that of the export if it is stated, or else one that many strides divide.
    struct Example {
        network::Coordinates extent;
        /// Whether it has one site at any size.
        bool isPooled = false;
    };
    /// For each tensor.
    std::vector<Example> examples;
    double batch = 1;
    bool statesSize = false;

    /// Such as ncxy.
    [[nodiscard]] std::string plainAxes() const;
    /// Which of the three axes x, y or z is.
    [[nodiscard]] std::size_t axisOf(char letter) const {
        return 3 - model.dimensions() + static_cast<std::size_t>(letter - 'x');
    }
    /// At the example's size.
    [[nodiscard]] std::vector<double> shapeOf(const View& view) const;
    [[nodiscard]] network::Lengths exampleLengths() const;
};

void addNode(Graph& graph, const Node& node);

/// Sets the model's transforms and generative layers.
void applyMetadata(network::Model& model, const std::map<std::string, std::string>& metadata);

/// Reads one node's inputs and attributes, and refuses in its name.
class NodeReader {
public:
    NodeReader(Graph& whole, const Node& read) : graph(whole), node(read) {}

    Graph& graph;
    const Node& node;

    [[noreturn]] void refuse(const std::string& cause, const std::string& remedy = {}) const;
    void require(bool condition, const std::string& cause) const {
        if (!condition) {
            refuse(cause);
        }
    }

    [[nodiscard]] bool has(std::size_t input) const {
        return input < node.inputs.size() && !node.inputs[input].empty();
    }
    [[nodiscard]] bool isConstant(std::size_t input) const {
        return has(input) && graph.constants.contains(node.inputs[input]);
    }
    /// In any shape.
    [[nodiscard]] View anyView(std::size_t input) const;
    /// With axes.
    [[nodiscard]] View view(std::size_t input) const;
    /// With the plain axes.
    [[nodiscard]] std::size_t tensor(std::size_t input) const;
    /// It may depend on the input's size.
    [[nodiscard]] const Constant& sized(std::size_t input, const std::string& role) const;
    /// A list that is an attribute in older opsets, and an input in newer ones. It may be empty.
    Constant list(std::size_t input, const std::string& attribute);
    /// From ONNX's axis, which may count from the end.
    [[nodiscard]] std::size_t axisIn(double axis, std::size_t rank) const;
    /// Finite in single precision. `role` is what it is, for messages.
    [[nodiscard]] const Constant& constant(std::size_t input, const std::string& role) const;
    /// With one value for each channel.
    [[nodiscard]] const Array<double>& perChannel(std::size_t input, const std::string& role,
                                                  std::size_t channels) const;

    std::vector<double> numbers(const std::string& attribute);
    double number(const std::string& attribute, double fallback);
    std::string word(const std::string& attribute, const std::string& fallback);
    /// The index of the attribute's value among `choices`, of which the first is its default.
    std::size_t choice(const std::string& attribute, const std::vector<std::string>& choices);
    /// `count` whole numbers from `least` to `most`.
    std::vector<std::int64_t> integers(const std::string& attribute, std::size_t count, std::int64_t fallback,
                                       std::int64_t least, std::int64_t most = 1024);
    /// An attribute that nothing has asked for could change the result.
    void requireAllRead() const;

    /// A layer on this tensor, with its channels.
    [[nodiscard]] network::Layer layerOn(network::Layer::Kind kind, std::size_t tensor) const;
    [[nodiscard]] network::Layer layer(network::Layer::Kind kind) const { return layerOn(kind, tensor(0)); }
    /// Returns its output.
    [[nodiscard]] std::size_t append(network::Layer layer) const;
    [[nodiscard]] View plain(std::size_t tensor) const { return {tensor, graph.plainAxes()}; }
    /// Notes that the layer which is appended next has the size of the export built in.
    void fixSize() const;

    // Small layers, of which several operators are made. Each returns its output.
    [[nodiscard]] std::size_t paired(items::Pairing pairing, std::vector<std::size_t> tensors,
                                     std::array<float, 2> parameters = {}) const;
    [[nodiscard]] std::size_t affine(std::size_t tensor, double scale, double shift) const;
    [[nodiscard]] std::size_t meanOfChannels(std::size_t tensor) const;
    /// Spreads any that are pooled over the sites of one that is not.
    [[nodiscard]] std::vector<std::size_t> onSameSites(std::vector<std::size_t> tensors) const;
    /// An input as a tensor that is aligned with this view, whether it is computed or constant.
    [[nodiscard]] std::size_t operand(std::size_t input, const View& like) const;
    /// The first input that is computed.
    [[nodiscard]] View firstView() const;
    /// Broadcast against a view: batch, channel and three axes.
    [[nodiscard]] std::array<std::size_t, 5> alignedShape(const std::vector<std::size_t>& shape,
                                                          const View& like) const;

private:
    std::set<std::string> read_;
};

/// Each gives the view of its node's first output.
using Operators = std::map<std::string, std::function<View(NodeReader&)>>;
Operators valueOperators();
Operators shapeOperators();
Operators windowOperators();

/// The output, if the node can be worked out while the model is loaded.
std::optional<Constant> folded(NodeReader& reader);
/// Of Reshape, Flatten, Squeeze or Unsqueeze.
std::vector<double> shapeAfter(NodeReader& reader, const std::vector<double>& shape);

/// Along one axis of a Slice, as ONNX has them.
struct Cut {
    std::size_t axis;
    Sized start;
    Sized end;
    std::int64_t step;
    /// Whether the end is a stored place, which counts from the start.
    bool endsAtPlace;

    /// The first place and how many there are.
    [[nodiscard]] std::pair<std::int64_t, std::int64_t> within(std::int64_t length,
                                                               const network::Lengths& lengths) const;
};
std::vector<Cut> cutsOf(NodeReader& reader, std::size_t rank);
/// Within 2^30 of 0, whatever the number is.
std::int64_t wholeNumber(double number);

/// Between blocks of this side and channels. With `channelsFirst`, a channel's block stays together, as in PyTorch.
std::size_t addBlocks(const NodeReader& reader, std::size_t tensor, std::size_t side, bool intoChannels,
                      bool channelsFirst);

} // namespace volute::onnx_graph
