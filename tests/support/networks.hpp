#pragma once

#include "core/network/network.hpp"

#include <map>

namespace volute::test {

/// The bytes of a model in ONNX's own text syntax, from the graph's name on. Nodes are named by their outputs.
std::string onnxBytes(const std::string& graph, const std::map<std::string, std::string>& metadata = {});
network::Model modelFrom(const std::string& graph, const std::map<std::string, std::string>& metadata = {});
/// The text of a seeded parameter with values from -0.5 to 0.5.
std::string randomParameter(const std::string& name, const std::vector<std::size_t>& shape);

struct Features {
    network::Sites sites;
    Array<float> values;
};
/// The output of each layer, in order.
std::vector<Features> runLayers(Backend& backend, const network::Model& model, const Features& input);
/// With layers fused.
Features runNetwork(Backend& backend, const network::Model& model, const Features& input);

} // namespace volute::test
