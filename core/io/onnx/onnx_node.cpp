#include "core/io/onnx/onnx_node.hpp"

#include "core/base/text.hpp"

#include <algorithm>

namespace volute::onnx_graph {

using network::Layer;

void NodeReader::refuse(const std::string& cause, const std::string& remedy) const {
    throw graph.model.refusal(
        {.name = node.name, .operation = node.operation}, cause,
        remedy.empty() ? "Change that layer and export again; docs/models.md lists what is supported." : remedy);
}

std::size_t NodeReader::tensor(std::size_t input) const {
    require(has(input), text("lacks its input {}", input));
    const auto found = graph.tensors.find(node.inputs[input]);
    require(found != graph.tensors.end(),
            text("reads '{}', which is not computed from the model's input", node.inputs[input]));
    return found->second;
}

const Constant& NodeReader::constant(std::size_t input, const std::string& role) const {
    if (!isConstant(input)) {
        refuse("has no stored " + role, "Export the model in eval mode, with its parameters.");
    }
    const Constant& found = graph.constants.at(node.inputs[input]);
    const auto bad = std::ranges::find_if(
        found.values, [](double value) { return !(std::abs(value) <= std::numeric_limits<float>::max()); });
    if (bad != found.values.end()) {
        refuse(text("has a value that is not finite in its {}, at index {}", role, bad - found.values.begin()),
               "Training diverged: export an earlier checkpoint.");
    }
    return found;
}

const Array<double>& NodeReader::perChannel(std::size_t input, const std::string& role, std::size_t channels) const {
    const Array<double>& values = constant(input, role).values;
    require(values.size() == channels,
            text("has {} in its {} for {}", counted(values.size(), "value"), role, counted(channels, "channel")));
    return values;
}

std::vector<double> NodeReader::numbers(const std::string& attribute) {
    read_.insert(attribute);
    const auto found = node.attributes.find(attribute);
    if (found == node.attributes.end()) {
        return {};
    }
    const auto* values = std::get_if<std::vector<double>>(&found->second);
    if (values == nullptr || !std::ranges::all_of(*values, [](double value) { return std::isfinite(value); })) {
        refuse("has no finite numbers for " + attribute);
    }
    return *values;
}

double NodeReader::number(const std::string& attribute, double fallback) {
    const std::vector<double> values = numbers(attribute);
    return values.empty() ? fallback : values.front();
}

std::string NodeReader::word(const std::string& attribute, const std::string& fallback) {
    read_.insert(attribute);
    const auto found = node.attributes.find(attribute);
    if (found == node.attributes.end()) {
        return fallback;
    }
    require(std::holds_alternative<std::string>(found->second), "has no text for " + attribute);
    return std::get<std::string>(found->second);
}

std::size_t NodeReader::choice(const std::string& attribute, const std::vector<std::string>& choices) {
    const std::string value = word(attribute, choices.front());
    const auto found = std::ranges::find(choices, value);
    if (found == choices.end()) {
        refuse(text("has the {} '{}', which is not supported", attribute, value),
               text("Use {}.", join(choices, " or ")));
    }
    return static_cast<std::size_t>(found - choices.begin());
}

std::vector<std::int64_t> NodeReader::integers(const std::string& attribute, std::size_t count, std::int64_t fallback,
                                               std::int64_t least, std::int64_t most) {
    std::vector<double> values = numbers(attribute);
    values.resize(values.empty() ? count : values.size(), static_cast<double>(fallback));
    require(
        values.size() == count && std::ranges::all_of(values,
                                                      [&](double value) {
                                                          return value >= static_cast<double>(least) &&
                                                                 value <= static_cast<double>(most);
                                                      }),
        text("needs {} numbers from {} to {} for {}, and has {}", count, least, most, attribute, join(values, ", ")));
    return {values.begin(), values.end()};
}

void NodeReader::requireAllRead() const {
    for (const auto& entry : node.attributes) {
        require(read_.contains(entry.first), text("has the attribute {}, which is not supported", entry.first));
    }
}

Layer NodeReader::layer(Layer::Kind kind, std::size_t input) const {
    return {.kind = kind,
            .name = node.name,
            .operation = node.operation,
            .inputs = {tensor(input)},
            .channels = graph.model.channelsOf(tensor(input))};
}

std::size_t NodeReader::append(Layer layer) const {
    require(layer.channels >= 1 && layer.channels <= items::mostChannels,
            text("has {} channels, and {} is the limit", layer.channels, items::mostChannels));
    graph.model.layers.push_back(std::move(layer));
    return graph.model.layers.size();
}

} // namespace volute::onnx_graph
