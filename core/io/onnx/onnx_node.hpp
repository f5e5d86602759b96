#pragma once

#include "core/network/model.hpp"

#include <map>
#include <set>
#include <variant>

// ONNX's nodes without its protobuf classes, and the layers that they become.
namespace volute::onnx_graph {

struct Constant {
    std::vector<std::size_t> shape;
    Array<double> values;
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
    /// By name, as Layer::inputs counts them.
    std::map<std::string, std::size_t> tensors;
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
    [[nodiscard]] std::size_t tensor(std::size_t input) const;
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

    /// A layer on the first input, with its channels.
    [[nodiscard]] network::Layer layer(network::Layer::Kind kind, std::size_t input = 0) const;
    /// Returns its output.
    [[nodiscard]] std::size_t append(network::Layer layer) const;

private:
    std::set<std::string> read_;
};

// Each returns the node's output.
std::size_t addConvolution(NodeReader& reader);
std::size_t addPooling(NodeReader& reader);
std::size_t addResizing(NodeReader& reader);

} // namespace volute::onnx_graph
