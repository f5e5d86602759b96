#include "tests/support/networks.hpp"

#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/io/onnx/onnx.hpp"

#include <onnx/defs/parser.h>

#include <numeric>

namespace volute::test {
namespace {

Features runInspected(Backend& backend, const network::Model& model, const Features& input,
                      const network::Inspector& inspect) {
    const network::Plan plan(backend, std::make_unique<network::Schedule>(model, input.sites));
    network::Network runner(backend, model);
    runner.reserve({&plan, 1});
    backend.upload<float>(input.values, runner.input(plan));
    return {*plan.schedule->tensors[plan.schedule->output].sites,
            backend.download(runner.run(plan, Observer(), inspect))};
}

} // namespace

std::string onnxBytes(const std::string& graph, const std::map<std::string, std::string>& metadata) {
    onnx::ModelProto model;
    const std::string source = "<ir_version: 8, opset_import: [\"\" : 15]> " + graph;
    if (const auto status = onnx::OnnxParser::Parse(model, source.c_str()); !status.IsOK()) {
        throw std::invalid_argument(status.ErrorMessage().substr(0, 400));
    }
    for (const auto& [key, value] : metadata) {
        onnx::StringStringEntryProto& entry = *model.add_metadata_props();
        entry.set_key(key);
        entry.set_value(value);
    }
    return model.SerializeAsString();
}

network::Model modelFrom(const std::string& graph, const std::map<std::string, std::string>& metadata) {
    return parseOnnx(onnxBytes(graph, metadata), "model.onnx");
}

std::string randomParameter(const std::string& name, const std::vector<std::size_t>& shape) {
    Random random(std::accumulate(name.begin(), name.end(), std::uint64_t{0}));
    std::vector<std::string> values(std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies{}));
    std::ranges::generate(values, [&] { return std::to_string(random.uniform() - 0.5); });
    return text("float[{}] {} = {{{}}}", join(shape, ","), name, join(values, ","));
}

std::vector<Features> runLayers(Backend& backend, const network::Model& model, const Features& input) {
    std::vector<Features> layers;
    runInspected(backend, model, input, [&](const network::LayerOutput& output) {
        layers.push_back({output.sites, backend.download(output.features)});
    });
    return layers;
}

Features runNetwork(Backend& backend, const network::Model& model, const Features& input) {
    return runInspected(backend, model, input, {});
}

} // namespace volute::test
