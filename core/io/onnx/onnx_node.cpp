#include "core/io/onnx/onnx_node.hpp"

#include "core/base/text.hpp"

#include <algorithm>
#include <utility>

namespace volute::onnx_graph {

using network::Layer;

std::int64_t wholeNumber(double number) { return std::llround(std::fmin(std::fmax(number, -0x1p30), 0x1p30)); }

Sized Constant::at(std::size_t index) const {
    const auto found = sized.find(index);
    return found != sized.end() ? found->second
                                : Sized{[value = values[index]](const network::Lengths& /*lengths*/) { return value; }};
}

std::string Graph::plainAxes() const { return model.rank == 1 ? "c" : std::string("ncxyz").substr(0, model.rank); }

std::vector<double> Graph::shapeOf(const View& view) const {
    const auto sizeOf = [&](char letter) {
        if (letter < 'x') {
            return letter == 'n' ? batch : static_cast<double>(model.channelsOf(view.tensor));
        }
        return static_cast<double>(examples[view.tensor].extent[axisOf(letter)]);
    };
    return view.reshaped.empty() ? mapped<std::vector<double>>(view.axes, sizeOf) : view.reshaped;
}

network::Lengths Graph::exampleLengths() const {
    return [this](std::size_t tensor, std::size_t axis) { return examples[tensor].extent[axis]; };
}

void NodeReader::refuse(const std::string& cause, const std::string& remedy) const {
    throw graph.model.refusal(
        {.name = node.name, .operation = node.operation}, cause,
        remedy.empty() ? "Change that layer and export again; docs/models.md lists what is supported." : remedy);
}

View NodeReader::anyView(std::size_t input) const {
    require(has(input), text("lacks its input {}", input));
    const auto found = graph.views.find(node.inputs[input]);
    require(found != graph.views.end(),
            text("reads '{}', which is not computed from the model's input", node.inputs[input]));
    View& known = found->second;
    if (std::optional<Layer> padding = std::exchange(known.padding, std::nullopt)) {
        known.tensor = append(std::move(*padding));
    }
    return known;
}

View NodeReader::view(std::size_t input) const {
    View found = anyView(input);
    if (!found.reshaped.empty()) {
        refuse("reads a tensor that is reshaped, which only a group norm and pixel_unshuffle may",
               "Leave the image's axes as they are, as in x.mean((2, 3), keepdim=True), and export again.");
    }
    return found;
}

View NodeReader::firstView() const {
    std::size_t input = 0;
    while (input + 1 < node.inputs.size() && isConstant(input)) {
        ++input;
    }
    return view(input);
}

std::size_t NodeReader::tensor(std::size_t input) const {
    const View found = view(input);
    require(found.axes == graph.plainAxes(),
            "reads a tensor whose axes are not the batch, the channels and then the image's");
    return found.tensor;
}

std::size_t NodeReader::axisIn(double axis, std::size_t rank) const {
    axis += axis < 0 ? static_cast<double>(rank) : 0;
    require(axis >= 0 && axis < static_cast<double>(rank), "has an axis out of range");
    return static_cast<std::size_t>(axis);
}

Constant NodeReader::list(std::size_t input, const std::string& attribute) {
    const std::vector<double> given = numbers(attribute);
    return has(input) ? sized(input, attribute) : Constant{{given.size()}, {given.begin(), given.end()}};
}

const Constant& NodeReader::constant(std::size_t input, const std::string& role) const {
    const Constant& found = sized(input, role);
    require(found.sized.empty(), text("works out its {} from the input's size", role));
    return found;
}

const Constant& NodeReader::sized(std::size_t input, const std::string& role) const {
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

Layer NodeReader::layerOn(Layer::Kind kind, std::size_t tensor) const {
    return {.kind = kind,
            .name = node.name,
            .operation = node.operation,
            .inputs = {tensor},
            .channels = graph.model.channelsOf(tensor)};
}

std::size_t NodeReader::append(Layer layer) const {
    require(layer.channels >= 1 && layer.channels <= items::mostChannels,
            text("has {} channels, and {} is the limit", layer.channels, items::mostChannels));
    Graph::Example example =
        graph.examples[layer.kind == Layer::Kind::Spread ? layer.inputs.back() : layer.inputs.front()];
    std::array rules = layer.axes;
    if (layer.fit) {
        layer.fit(rules, graph.exampleLengths());
    }
    for (std::size_t axis = 0; axis < 3 && layer.movesSites(); ++axis) {
        const std::int64_t length = rules[axis].fittedTo(example.extent[axis]).outputs.value_or(1);
        example.extent[axis] = std::clamp<std::int64_t>(length, 1, 1 << 30);
        example.isPooled = example.isPooled && length == 1;
    }
    graph.examples.push_back(layer.kind == Layer::Kind::GlobalPool ? Graph::Example{{1, 1, 1}, true} : example);
    graph.model.layers.push_back(std::move(layer));
    return graph.model.layers.size();
}

void NodeReader::fixSize() const {
    if (graph.statesSize && !graph.model.fixedSize) {
        graph.model.fixedSize = {graph.examples.front().extent, graph.model.layers.size()};
    }
}

std::vector<std::size_t> NodeReader::onSameSites(std::vector<std::size_t> tensors) const {
    const auto isPooled = [this](std::size_t tensor) { return graph.examples[tensor].isPooled; };
    const auto whole = std::ranges::find_if_not(tensors, isPooled);
    for (std::size_t& tensor : tensors) {
        if (whole != tensors.end() && isPooled(tensor)) {
            Layer spread = layerOn(Layer::Kind::Spread, tensor);
            spread.inputs.push_back(*whole);
            tensor = append(std::move(spread));
        }
    }
    return tensors;
}

std::size_t NodeReader::paired(items::Pairing pairing, std::vector<std::size_t> tensors,
                               std::array<float, 2> parameters) const {
    Layer layer = layerOn(Layer::Kind::Pairwise, tensors.front());
    const std::size_t channels = graph.model.channelsOf(tensors.back());
    require(channels == layer.channels || channels == 1 || layer.channels == 1,
            text("joins {} channels with {}", layer.channels, channels));
    layer.inputs = onSameSites(std::move(tensors));
    layer.channels = std::max(layer.channels, channels);
    layer.pairing = pairing;
    layer.parameters = parameters;
    return append(std::move(layer));
}

std::size_t NodeReader::affine(std::size_t tensor, double scale, double shift) const {
    Layer layer = layerOn(Layer::Kind::ScaleAndShift, tensor);
    std::ranges::fill(layer.mapPart(items::ChannelMap::Scale), static_cast<float>(scale));
    std::ranges::fill(layer.mapPart(items::ChannelMap::Shift), static_cast<float>(shift));
    return append(std::move(layer));
}

std::size_t NodeReader::meanOfChannels(std::size_t tensor) const {
    Layer layer = layerOn(Layer::Kind::Pick, tensor);
    layer.together = std::exchange(layer.channels, 1);
    layer.factor = 1 / static_cast<float>(layer.together);
    return append(std::move(layer));
}

std::array<std::size_t, 5> NodeReader::alignedShape(const std::vector<std::size_t>& shape, const View& like) const {
    const std::string misfit = text("has a constant of {}, which does not fit its input", join(shape, "x"));
    require(shape.size() <= like.axes.size() && std::ranges::count(shape, 0) == 0, misfit);
    std::array<std::size_t, 5> aligned{1, 1, 1, 1, 1};
    std::vector<std::size_t> order;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) {
        const char letter = like.axes[like.axes.size() - shape.size() + axis];
        const std::size_t place = letter >= 'x' ? 2 + graph.axisOf(letter) : static_cast<std::size_t>(letter == 'c');
        aligned.at(place) = shape[axis];
        order.insert(order.end(), shape[axis] > 1 ? 1 : 0, place);
    }
    require(std::ranges::is_sorted(order), misfit);
    return aligned;
}

std::size_t NodeReader::operand(std::size_t input, const View& like) const {
    if (!isConstant(input)) {
        const View own = view(input);
        require(own.axes == like.axes, "joins tensors whose axes differ");
        return own.tensor;
    }
    const Constant& stored = sized(input, "operand");
    Layer layer = layerOn(Layer::Kind::Constant, like.tensor);
    layer.name += " (its constant)";
    layer.shape = alignedShape(stored.shape, like);
    layer.channels = layer.shape[1];
    layer.weights.assign(stored.values.begin(), stored.values.end());
    if (!stored.sized.empty()) {
        require(stored.values.size() == 1, "works out several values from the input's size");
        layer.value = stored.at(0).formula;
    } else if (std::ranges::count(stored.values, stored.values.front()) == std::ssize(stored.values)) {
        // As from zeros_like, whose size is no part of the model.
        layer.shape = {1, layer.channels, 1, 1, 1};
    }
    return append(std::move(layer));
}

} // namespace volute::onnx_graph
