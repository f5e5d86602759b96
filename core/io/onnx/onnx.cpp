#include "core/io/onnx/onnx.hpp"

#include "core/base/footprint.hpp"
#include "core/base/text.hpp"
#include "core/io/arrays/array_file.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/images/image_array.hpp"
#include "core/io/onnx/onnx_node.hpp"

#include <onnx/onnx_pb.h>

#include <algorithm>
#include <filesystem>

namespace volute {
namespace {

using namespace onnx_graph;
using Tensor = onnx::TensorProto;

constexpr std::size_t largestModel = std::size_t{1} << 30;
constexpr std::int64_t latestOpset = 29;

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
        throw refusal(subject + " is in a separate file", "Give the model as a file, with that one beside it.");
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
        constant.isWhole = true;
        break;
    case Tensor::INT32:
        constant.values = valuesOf<std::int32_t>(tensor, tensor.int32_data());
        constant.isWhole = true;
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

Constant constantOf(const onnx::AttributeProto& attribute, const std::string& subject) {
    if (attribute.has_t()) {
        return constantOf(attribute.t(), subject);
    }
    if (attribute.has_i() || attribute.has_f()) {
        return {{}, {attribute.has_i() ? static_cast<double>(attribute.i()) : attribute.f()}, {}, attribute.has_i()};
    }
    Array<double> values(attribute.ints().begin(), attribute.ints().end());
    values.insert(values.end(), attribute.floats().begin(), attribute.floats().end());
    return {{values.size()}, values, {}, attribute.floats().empty()};
}

bool isStandard(const std::string& domain) { return domain.empty() || domain == "ai.onnx"; }

void readNode(Graph& graph, const onnx::NodeProto& stored) {
    Node node{(isStandard(stored.domain()) ? "" : stored.domain() + ".") + stored.op_type(),
              stored.name(),
              {stored.input().begin(), stored.input().end()},
              {stored.output().begin(), stored.output().end()}};
    node.outputs.resize(std::max<std::size_t>(1, node.outputs.size()));
    node.name = node.name.empty() ? node.outputs.front() : node.name;
    const std::string subject = text("{}: {} '{}'", graph.model.name, node.operation, node.name);
    if (node.operation == "Constant" && stored.attribute_size() == 1 && !graph.views.contains(node.outputs.front())) {
        graph.constants[node.outputs.front()] = constantOf(stored.attribute(0), subject);
        return;
    }
    for (const onnx::AttributeProto& attribute : stored.attribute()) {
        const Array<double> values = constantOf(attribute, subject).values;
        node.attributes[attribute.name()] =
            attribute.has_s() ? Attribute(attribute.s()) : std::vector<double>(values.begin(), values.end());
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
    graph.views[input->name()] = {0, graph.plainAxes()};
    graph.batch = rank > 1 ? static_cast<double>(std::max<std::int64_t>(type.shape().dim(0).dim_value(), 1)) : 1;
    network::Coordinates& extent = graph.examples.emplace_back(Graph::Example{{1, 1, 1}}).extent;
    graph.statesSize = true;
    for (int axis = 2; axis < rank; ++axis) {
        const std::int64_t length = type.shape().dim(axis).dim_value();
        const bool isStated = length > 0 && length < 1 << 29;
        extent.at(static_cast<std::size_t>(axis + 3 - rank)) = isStated ? length : std::int64_t{768} * (axis - 1);
        graph.statesSize = graph.statesSize && isStated;
    }
}

/// Calls visit(tensor, path, entries) for each parameter that lies in another file.
template <class Visit> void forEachExternal(onnx::ModelProto& stored, const std::string& name, const Visit& visit) {
    for (Tensor& tensor : *stored.mutable_graph()->mutable_initializer()) {
        if (tensor.data_location() != Tensor::EXTERNAL) {
            continue;
        }
        std::map<std::string, std::string> entries;
        std::ranges::for_each(tensor.external_data(), [&](const auto& entry) { entries[entry.key()] = entry.value(); });
        const std::filesystem::path location = std::filesystem::path(entries["location"]).lexically_normal();
        if (location.empty() || location.is_absolute() || *location.begin() == "..") {
            throw refusal(text("{}: keeps weights in '{}', which is outside its folder", name, entries["location"]),
                          "Export it again.");
        }
        visit(tensor, (std::filesystem::path(name).parent_path() / location).string(), entries);
    }
}

/// As one file would have it.
std::string withExternalWeights(std::string bytes, const std::string& name) {
    onnx::ModelProto stored;
    if (bytes.size() > largestModel || !stored.ParseFromString(bytes)) {
        return bytes; // which is refused when it is loaded
    }
    std::size_t total = bytes.size();
    forEachExternal(stored, name, [&](Tensor& tensor, const std::string& path, auto& entries) {
        if (!isFile(path)) {
            throw refusal(text("{}: keeps its weights in {}, which is not there", name, path),
                          "Copy that file with the model, under that name.");
        }
        const InputFile file(path);
        const std::size_t offset = parseCount(entries["offset"]).value_or(0);
        const std::size_t length = parseCount(entries["length"]).value_or(file.size() - std::min(offset, file.size()));
        file.requireSize(static_cast<double>(offset) + static_cast<double>(length));
        if (total += length; total > largestModel) {
            throw refusal(name + ": has more than 1 GiB of weights", "Use a smaller model.");
        }
        tensor.set_raw_data(file.readText(offset, length));
        tensor.clear_external_data();
        tensor.clear_data_location();
    });
    return total > bytes.size() ? stored.SerializeAsString() : bytes;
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
                      text("Export it with opset_version={} or less.", latestOpset));
    }
    for (const Tensor& tensor : stored.graph().initializer()) {
        graph.constants[tensor.name()] = constantOf(tensor, text("{}: the parameter '{}'", name, tensor.name()));
    }
    readInput(graph, stored.graph());
    std::ranges::for_each(stored.graph().node(), [&](const onnx::NodeProto& node) { readNode(graph, node); });
    if (stored.graph().output_size() != 1 || !graph.views.contains(stored.graph().output(0).name())) {
        throw refusal(name + ": does not have exactly one output, computed from its input",
                      "Return one tensor from the model.");
    }
    const Node last{"output", stored.graph().output(0).name(), {stored.graph().output(0).name()}};
    graph.model.output = NodeReader(graph, last).tensor(0);
    std::map<std::string, std::string> metadata;
    std::ranges::for_each(stored.metadata_props(), [&](const auto& entry) { metadata[entry.key()] = entry.value(); });
    applyMetadata(graph.model, metadata);
    return std::move(graph.model);
}

std::string readModelBytes(const std::string& name) {
    if (ArrayName(name).name.empty()) {
        return withExternalWeights(InputFile(name).readText(0, largestModel + 1), name);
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

std::set<std::string> externalWeightFiles(const std::string& name) {
    std::set<std::string> files;
    try {
        if (onnx::ModelProto stored; stored.ParseFromString(InputFile(name).readText(0, largestModel))) {
            forEachExternal(stored, name, [&](Tensor& /*tensor*/, const std::string& path, auto& /*entries*/) {
                files.insert(path);
            });
        }
    } catch (const Error&) {
        return files; // loading it will say what is wrong
    }
    return files;
}

network::Model loadModel(const std::string& name) {
    return name.empty() ? parseOnnx(shippedModelBytes(), "the shipped model") : parseOnnx(readModelBytes(name), name);
}

} // namespace volute
