#include "core/base/names.hpp"
#include "core/io/onnx/onnx_node.hpp"

namespace volute::onnx_graph {
namespace {

using items::Feature;

constexpr std::size_t metadataVersion = 1;

void setInputs(network::Model& model, const std::string& value) {
    const std::array<std::vector<Feature>, 4> groups{{{Feature::Real, Feature::Imaginary},
                                                      {Feature::Magnitude},
                                                      {Feature::CorrectionReal, Feature::CorrectionImaginary},
                                                      {Feature::Strength}}};
    Array<Feature>& inputs = model.transforms.inputs;
    inputs.clear();
    for (const std::string& name : split(value, ",")) {
        std::ranges::copy(groups.at(parseChoice(name, {"image", "magnitude", "correction", "strength"})),
                          std::back_inserter(inputs));
    }
    if (inputs.size() != model.inputChannels) {
        throw refusal(
            text("that makes {}, and the model takes {}", counted(inputs.size(), "channel"), model.inputChannels),
            "An image and a correction are two channels each; a magnitude and a strength are one.");
    }
}

void markGenerative(network::Model& model, const std::string& value) {
    for (const std::string& name : split(value, ",")) {
        const auto layer = std::ranges::find_if(
            model.layers, [&](const network::Layer& known) { return known.name == name && known.convolves(); });
        if (layer != model.layers.end()) {
            layer->generative = true;
        } else if (!name.empty()) {
            throw refusal(text("there is no convolution named '{}'", name),
                          "Give the names of Conv and ConvTranspose nodes, with commas between them.");
        }
    }
}

void set(network::Model& model, const std::string& key, const std::string& value) {
    switch (parseChoice(key, {"volute.format_version", "volute.inputs", "volute.normalise", "volute.phase",
                              "volute.residual", "volute.generative"})) {
    case 0:
        if (parseCount(value) != metadataVersion) {
            throw refusal(text("'{}' is not a version that this Volute knows", value), "Use a later Volute.");
        }
        return;
    case 1:
        setInputs(model, value);
        return;
    case 2:
        model.transforms.normalising = static_cast<network::Normalising>(parseChoice(value, {"peak", "level", "none"}));
        return;
    case 3:
        model.transforms.removesPhase = parseChoice(value, {"keep", "remove"}) == 1;
        return;
    case 4:
        model.transforms.residual = parseChoice(value, {"false", "true"}) == 1;
        return;
    default:
        markGenerative(model, value);
    }
}

} // namespace

void applyMetadata(network::Model& model, const std::map<std::string, std::string>& metadata) {
    if (model.inputChannels <= 2) {
        setInputs(model, model.inputChannels == 1 ? "magnitude" : "image");
    }
    for (const auto& [key, value] : metadata) {
        try {
            if (lowercase(key).starts_with("volute.")) {
                set(model, key, value);
            }
        } catch (const Error& error) {
            throw error.about(text("{}: metadata {}", model.name, key));
        }
    }
}

} // namespace volute::onnx_graph
