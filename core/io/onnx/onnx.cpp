#include "core/io/onnx/onnx.hpp"

#include "core/base/footprint.hpp"
#include "core/base/text.hpp"
#include "core/io/arrays/array_file.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/images/image_array.hpp"
#include "core/io/onnx/onnx_node.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>

namespace volute {
namespace {

using namespace onnx_graph;
using Tensor = onnx::TensorProto;

constexpr std::size_t largestModel = std::size_t{1} << 30;
constexpr std::int64_t latestOpset = 23;

template <class Stored, class Field> Array<double> valuesOf(const Tensor& tensor, const Field& field) {
    if (!tensor.has_raw_data()) {
        return {field.begin(), field.end()};
    }
    Array<Stored> stored(tensor.raw_data().size() / sizeof(Stored));
    std::copy_n(tensor.raw_data().begin(), stored.size() * sizeof(Stored), reinterpret_cast<char*>(stored.data()));
    return {stored.begin(), stored.end()};
}

Constant constantOf(const Tensor& tensor, const std::string& subject) {
    if (tensor.data_location() == Tensor::EXTERNAL) {
        throw refusal(subject + " is in a separate file", "Export with external_data=False.");
    }
    Constant constant{{tensor.dims().begin(), tensor.dims().end()}};
    switch (tensor.data_type()) {
    case Tensor::FLOAT:
        constant.values = valuesOf<float>(tensor, tensor.float_data());
        break;
    case Tensor::DOUBLE:
        constant.values = valuesOf<double>(tensor, tensor.double_data());
        break;
    case Tensor::INT64:
        constant.values = valuesOf<std::int64_t>(tensor, tensor.int64_data());
        break;
    case Tensor::BOOL:
        constant.values = valuesOf<std::uint8_t>(tensor, tensor.int32_data());
        break;
    default:
        throw refusal(subject + " is not in single precision", "Export the model as float32, and not quantised.");
    }
    double count = 1;
    std::ranges::for_each(constant.shape, [&](std::size_t side) { count *= static_cast<double>(side); });
    if (count != static_cast<double>(constant.values.size())) {
        throw refusal(text("{} has {} for a shape of {}", subject, counted(constant.values.size(), "value"),
                           join(constant.shape, "x")),
                      "The file is damaged: export it again.");
    }
    return constant;
}

Attribute attributeOf(const onnx::AttributeProto& attribute) {
    if (attribute.has_s()) {
        return attribute.s();
    }
    std::vector<double> values(attribute.ints().begin(), attribute.ints().end());
    values.insert(values.end(), attribute.floats().begin(), attribute.floats().end());
    if (attribute.has_i() || attribute.has_f()) {
        values.push_back(attribute.has_i() ? static_cast<double>(attribute.i()) : attribute.f());
    }
    return values;
}

bool isStandard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

void readNode(Graph& graph, const onnx::NodeProto& stored) {
    Node node{(isStandard(stored.domain()) ? "" : stored.domain() + ".") + stored.op_type(),
              stored.name(),
              {stored.input().begin(), stored.input().end()},
              {stored.output().begin(), stored.output().end()}};
    node.outputs.resize(std::max<std::size_t>(1, node.outputs.size()));
    node.name = node.name.empty() ? node.outputs.front() : node.name;
    if (node.operation == "Constant" && stored.attribute_size() == 1 && stored.attribute(0).has_t()) {
        graph.constants[node.outputs.front()] =
            constantOf(stored.attribute(0).t(), text("{}: Constant '{}'", graph.model.name, node.name));
        return;
    }
    for (const onnx::AttributeProto& attribute : stored.attribute()) {
        node.attributes[attribute.name()] = attributeOf(attribute);
    }
    addNode(graph, node);
}

/// The first that is no parameter. Any other is refused by the node that reads it.
void readInput(Graph& graph, const onnx::GraphProto& stored) {
    network::Model& model = graph.model;
    const auto input = std::ranges::find_if(stored.input(),
                                            [&](const auto& value) { return !graph.constants.contains(value.name()); });
    const onnx::TypeProto::Tensor type =
        input != stored.input().end() ? input->type().tensor_type() : onnx::TypeProto::Tensor();
    const int rank = type.shape().dim_size();
    const std::int64_t channels = rank == 0 ? 0 : type.shape().dim(std::min(1, rank - 1)).dim_value();
    if (type.elem_type() != Tensor::FLOAT || rank > 5 || channels < 1 || channels > items::mostChannels) {
        throw refusal(model.name + ": its input is not a float32 tensor with a batch, a fixed number of channels and "
                                   "up to three more axes",
                      "Export it with an example input such as torch.zeros(1, 2, 64, 64).");
    }
    model.rank = static_cast<std::size_t>(rank);
    model.inputChannels = static_cast<std::size_t>(channels);
    graph.tensors[input->name()] = 0;
}

} // namespace

network::Model parseOnnx(std::string_view bytes, const std::string& name) {
    onnx::ModelProto stored;
    if (bytes.size() > largestModel || !stored.ParseFromArray(bytes.data(), static_cast<int>(bytes.size())) ||
        !stored.has_graph()) {
        throw refusal(name + ": is not an ONNX model of up to 1 GiB, or is damaged",
                      "Export it with torch.onnx.export; docs/models.md shows how.");
    }
    Graph graph{{name}, 0};
    for (const onnx::OperatorSetIdProto& set : stored.opset_import()) {
        graph.opset = isStandard(set.domain()) ? set.version() : graph.opset;
    }
    if (graph.opset < 1 || graph.opset > latestOpset) {
        throw refusal(text("{}: its opset is {}, and {} is the latest known", name, graph.opset, latestOpset),
                      "Export it with opset_version=17.");
    }
    for (const Tensor& tensor : stored.graph().initializer()) {
        graph.constants[tensor.name()] = constantOf(tensor, text("{}: the parameter '{}'", name, tensor.name()));
    }
    readInput(graph, stored.graph());
    std::ranges::for_each(stored.graph().node(), [&](const onnx::NodeProto& node) { readNode(graph, node); });
    if (stored.graph().output_size() != 1 || !graph.tensors.contains(stored.graph().output(0).name())) {
        throw refusal(name + ": does not have exactly one output, computed from its input",
                      "Return one tensor from the model.");
    }
    graph.model.output = graph.tensors.at(stored.graph().output(0).name());
    std::map<std::string, std::string> metadata;
    std::ranges::for_each(stored.metadata_props(), [&](const auto& entry) { metadata[entry.key()] = entry.value(); });
    applyMetadata(graph.model, metadata);
    return std::move(graph.model);
}

std::string readModelBytes(const std::string& name) {
    if (ArrayName(name).name.empty()) {
        return InputFile(name).readText(0, largestModel + 1);
    }
    const ImageArray array = readImageArray(name);
    if (array.stored.parts != StoredValues::Parts::Real || array.shape.size() != 1) {
        throw refusal(name + ": is not a list of bytes, so it is not a model", "Give an ONNX file.");
    }
    std::string bytes(array.size(), 0);
    for (std::size_t i = 0; i < bytes.size(); ++i) {
        bytes[i] = static_cast<char>(static_cast<unsigned char>(std::fmin(std::fmax(array.at(i).real(), 0), 255)));
    }
    return bytes;
}

network::Model loadModel(const std::string& name) {
    return name.empty() ? parseOnnx(shippedModelBytes(), "the shipped model") : parseOnnx(readModelBytes(name), name);
}

} // namespace volute
