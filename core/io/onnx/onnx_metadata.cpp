#include "core/base/names.hpp"
#include "core/io/onnx/onnx.hpp"
#include "core/io/onnx/onnx_node.hpp"

namespace volute::onnx_graph {
namespace {

using items::Feature;

constexpr std::size_t metadataVersion = 1;

void setInputs(network::Model& model, const std::string& value) {
    using Source = Feature::Source;
    Array<Feature>& inputs = model.transforms.inputs;
    inputs.clear();
    for (const std::string& name : split(lowercase(value), ",")) {
        if (const std::string given(trim(name)); given.starts_with("state:")) {
            const std::size_t count =
                std::min<std::size_t>(parseCount(given.substr(6)).value_or(0), items::mostChannels);
            for (std::size_t channel = 0; channel < count; ++channel) {
                inputs.push_back({Source::State, static_cast<std::uint16_t>(model.stateChannels())});
            }
            continue;
        }
        // In the order of Source, and then of ImageNetwork's numbers.
        const std::size_t chosen =
            parseChoice(name, {"image", "correction", "start", "neighbours", "magnitude", "strength", "noise", "misfit",
                               "coverage", "reach", "state:count"});
        const auto source = std::min(static_cast<Source>(chosen), Source::Number);
        inputs.push_back({source, static_cast<std::uint16_t>(chosen - static_cast<std::size_t>(source))});
        if (source < Source::Magnitude) {
            inputs.push_back({source, 1});
        }
    }
    if (model.isUnrolled() &&
        (model.takes(Source::Correction) || std::ranges::count(inputs, Feature{Source::Number, 0}) > 0)) {
        throw refusal("a model that meets the samples itself has no correction or strength",
                      "Take noise, and work out the rest in the model.");
    }
    if (inputs.size() != model.inputChannels) {
        throw refusal(
            text("that makes {}, and the model takes {}", counted(inputs.size(), "channel"), model.inputChannels),
            "An image, a correction, a start and neighbours are two channels each, and the others are one.");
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

double numberIn(const std::string& value, double least, double most) {
    const std::optional<double> number = parseReal(value);
    if (!number || std::isnan(*number) || *number < least || *number > most) {
        throw refusal(text("'{}' is not a number from {} to {}", value, least, most),
                      "docs/models.md lists the values.");
    }
    return *number;
}

network::Range rangeIn(const std::string& value) {
    const std::vector<std::string> ends = split(value, ",");
    if (ends.size() != 2) {
        throw refusal(text("'{}' is not a range", value), "Give the least and the most, such as 0.01,0.5.");
    }
    const double least = numberIn(ends[0], 0, 1e6);
    return {least, numberIn(ends[1], least, 1e6)};
}

std::size_t iterationsIn(const std::string& value) {
    const std::optional<std::size_t> count = parseCount(value);
    if (!count || *count < 1 || *count > 10000) {
        throw refusal(text("'{}' is not a count from 1 to 10000", value), "Give a whole number.");
    }
    return *count;
}

void setTransform(network::Transforms& transforms, const std::string& key, const std::string& value) {
    const std::vector<std::pair<std::string, std::function<void()>>> setters{
        {"volute.format_version",
         [&] {
             if (parseCount(value) != metadataVersion) {
                 throw refusal(text("'{}' is not a version that this Volute knows", value), "Use a later Volute.");
             }
         }},
        // These two are about the layers.
        {"volute.inputs", [] {}},
        {"volute.generative", [] {}},
        {"volute.normalise",
         [&] {
             transforms.normalising = static_cast<network::Normalising>(parseChoice(value, {"peak", "level", "none"}));
         }},
        {"volute.phase", [&] { transforms.removesPhase = parseChoice(value, {"keep", "remove"}) == 1; }},
        {"volute.residual", [&] { transforms.residual = parseChoice(value, {"false", "true"}) == 1; }},
        {"volute.start",
         [&] { transforms.start = static_cast<network::Start>(parseChoice(value, {"wavelet", "adjoint"})); }},
        {"volute.planes", [&] { transforms.takesAllPlanes = parseChoice(value, {"z", "all"}) == 1; }},
        {"volute.phase_smoothing", [&] { transforms.phaseSmoothing = numberIn(value, 0.5, 64); }},
        {"volute.least_level", [&] { transforms.leastLevel = numberIn(value, 0, 1000); }},
        {"volute.support_threshold", [&] { transforms.supportThreshold = numberIn(value, 0, 1); }},
        {"volute.least_strength", [&] { transforms.leastStrength = numberIn(value, 1e-6, 1000); }},
        {"volute.error", [&] { transforms.error = numberIn(value, 1e-4, 1000); }},
        {"volute.iterations", [&] { transforms.iterations = iterationsIn(value); }},
        {"volute.most_iterations", [&] { transforms.mostIterations = iterationsIn(value); }},
        {"volute.tolerance", [&] { transforms.tolerance = numberIn(value, 0, 1); }},
        {"volute.trained_noise", [&] { transforms.noise = rangeIn(value); }},
        {"volute.trained_coverage", [&] { transforms.coverage = rangeIn(value); }},
        {"volute.trained_reach", [&] { transforms.reach = rangeIn(value); }}};
    const auto keys = mapped<std::vector<std::string>>(setters, [](const auto& setter) { return setter.first; });
    setters[parseChoice(key, keys)].second();
}

void forEachOwnKey(const std::map<std::string, std::string>& metadata, const std::string& subject,
                   const std::function<void(const std::string&, const std::string&)>& set) {
    for (const auto& [key, value] : metadata) {
        try {
            if (lowercase(key).starts_with("volute.")) {
                set(key, value);
            }
        } catch (const Error& error) {
            throw error.about(subject + key);
        }
    }
}

} // namespace

void applyMetadata(network::Model& model, const std::map<std::string, std::string>& metadata) {
    if (model.inputChannels <= 2) {
        setInputs(model, model.inputChannels == 1 ? "magnitude" : "image");
    }
    forEachOwnKey(metadata, model.name + ": metadata ", [&](const std::string& key, const std::string& value) {
        setTransform(model.transforms, key, value);
        if (lowercase(key) == "volute.inputs") {
            setInputs(model, value);
        } else if (lowercase(key) == "volute.generative") {
            markGenerative(model, value);
        }
    });
    if (model.transforms.takesAllPlanes && (!model.isUnrolled() || model.dimensions() != 2)) {
        throw refusal(model.name + ": metadata volute.planes: only an unrolled 2D model can take all planes",
                      "Leave that key out.");
    }
}

} // namespace volute::onnx_graph

namespace volute {

network::Transforms transformsOf(const std::map<std::string, std::string>& metadata) {
    network::Transforms transforms;
    onnx_graph::forEachOwnKey(metadata, "metadata ", [&](const std::string& key, const std::string& value) {
        onnx_graph::setTransform(transforms, key, value);
    });
    return transforms;
}

} // namespace volute
