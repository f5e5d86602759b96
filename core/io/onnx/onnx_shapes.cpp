// The operators that reshape, cut, pad or reduce a tensor.
#include "core/base/text.hpp"
#include "core/io/onnx/onnx_node.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

namespace volute::onnx_graph {
namespace {

using network::AxisRule;
using network::Layer;

double productOf(const std::vector<double>& shape) {
    return std::accumulate(shape.begin(), shape.end(), 1.0, std::multiplies{});
}

template <class Axes> std::string lettersOf(const NodeReader& reader, const View& view, const Axes& axes) {
    std::string letters;
    std::ranges::for_each(axes, [&](double axis) { letters += view.axes[reader.axisIn(axis, view.axes.size())]; });
    return letters;
}

std::vector<double> reshapedTo(NodeReader& reader, const std::vector<double>& shape) {
    const Array<double>& given = reader.sized(1, "shape").values;
    std::vector<double> result(given.begin(), given.end());
    const bool copiesZeros = reader.number("allowzero", 0) == 0;
    for (std::size_t axis = 0; axis < std::min(result.size(), shape.size()); ++axis) {
        result[axis] = result[axis] == 0 && copiesZeros ? shape[axis] : result[axis];
    }
    if (const auto open = std::ranges::find(result, -1); open != result.end()) {
        *open = std::round(-productOf(shape) / productOf(result));
    }
    reader.require(productOf(result) == productOf(shape) &&
                       std::ranges::all_of(result, [](double side) { return side >= 0 && side == std::floor(side); }),
                   text("cannot reshape {} to {}", join(shape, "x"), join(given, "x")));
    return result;
}

/// Without those of size 1.
std::string longAxes(const Graph& graph, View view) {
    const bool isPooled = graph.examples[view.tensor].isPooled;
    std::erase_if(view.axes, [&](char letter) {
        return letter == 'c' ? graph.model.channelsOf(view.tensor) == 1 : letter >= 'x' && isPooled;
    });
    return view.axes;
}

/// Axes of size 1 may come and go. Anything else must be a step of a group norm or of pixel_unshuffle.
View addReshape(NodeReader& reader) {
    const Graph& graph = reader.graph;
    const View view = reader.anyView(0);
    const std::vector<double> shape = shapeAfter(reader, graph.shapeOf(view));
    const std::string plain = graph.plainAxes();
    const std::string space = plain.substr(std::min<std::size_t>(plain.size(), 2));
    for (const std::string& axes : {view.axes, plain, plain.substr(0, 1), plain.substr(0, 2), plain.substr(0, 3),
                                    "n" + space, "n" + space + "c"}) {
        if (View other{view.tensor, axes};
            graph.shapeOf(other) == shape && longAxes(graph, other) == longAxes(graph, view)) {
            return other;
        }
    }
    const bool intoGroups =
        shape.size() == 3 && std::fmod(static_cast<double>(graph.model.channelsOf(view.tensor)), shape[1]) == 0;
    reader.require(view.axes == plain && (intoGroups || shape.size() == 6) && shape[0] == graph.batch,
                   text("reshapes {} to {}, which is no step of a group norm or of pixel_unshuffle",
                        join(graph.shapeOf(view), "x"), join(shape, "x")));
    return {view.tensor, plain, shape};
}

View addTranspose(NodeReader& reader) {
    const View view = reader.anyView(0);
    const std::vector<double> order = reader.numbers("perm");
    if (const std::vector<double>& cut = view.reshaped; !cut.empty()) {
        reader.require(order == std::vector<double>{0, 1, 3, 5, 2, 4} && cut.size() == 6 && cut[3] == cut[5] &&
                           reader.graph.shapeOf(reader.plain(view.tensor)) ==
                               std::vector{cut[0], cut[1], cut[2] * cut[3], cut[4] * cut[5]},
                       "transposes a reshaped tensor otherwise than pixel_unshuffle does");
        return {addBlocks(reader, view.tensor, static_cast<std::size_t>(cut[3]), true, true),
                view.axes,
                {cut[0], cut[1], cut[3], cut[5], cut[2], cut[4]}};
    }
    const auto axes = lettersOf(reader, view, order);
    reader.require(std::ranges::is_permutation(axes, view.axes) && axes.front() == view.axes.front(),
                   "moves the batch");
    return {view.tensor, axes};
}

std::size_t picked(const NodeReader& reader, std::size_t tensor, std::int64_t first, std::int64_t count,
                   std::int64_t step = 1) {
    Layer layer = reader.layerOn(Layer::Kind::Pick, tensor);
    layer.first = static_cast<std::size_t>(first);
    layer.channels = static_cast<std::size_t>(count);
    layer.step = step;
    return reader.append(std::move(layer));
}

View addSlice(NodeReader& reader) {
    View view = reader.view(0);
    const Graph& graph = reader.graph;
    for (const Cut& cut : cutsOf(reader, view.axes.size())) {
        const char letter = view.axes[cut.axis];
        const std::int64_t length = wholeNumber(graph.shapeOf(view)[cut.axis]);
        const auto [first, count] = cut.within(length, graph.exampleLengths());
        if (letter == 'c') {
            view.tensor = picked(reader, view.tensor, first, count, cut.step);
        } else if (letter == 'n' || cut.step < 0) {
            reader.require(count == length && cut.step > 0, "cuts the batch, or runs backwards through the image");
        } else {
            // A window of one tap, whose padding is negative.
            Layer layer = reader.layerOn(Layer::Kind::MaxPool, view.tensor);
            layer.axes.at(graph.axisOf(letter)).stride = cut.step;
            layer.fit = [cut, tensor = view.tensor, axis = graph.axisOf(letter)](auto& rules,
                                                                                 const network::Lengths& lengths) {
                const auto [from, kept] = cut.within(lengths(tensor, axis), lengths);
                rules[axis].before = -from;
                rules[axis].after = from + (kept - 1) * cut.step + 1 - lengths(tensor, axis);
            };
            if (cut.endsAtPlace) {
                reader.fixSize();
            }
            view.tensor = reader.append(std::move(layer));
        }
    }
    return view;
}

void requireChannels(NodeReader& reader, const View& view) {
    reader.require(view.axes[reader.axisIn(reader.number("axis", 0), view.axes.size())] == 'c',
                   "works along an axis other than the channels");
}

View addSplit(NodeReader& reader) {
    const View view = reader.view(0);
    requireChannels(reader, view);
    reader.numbers("num_outputs");
    const std::vector<std::string>& outputs = reader.node.outputs;
    const std::size_t channels = reader.graph.model.channelsOf(view.tensor);
    const Array<double> given = reader.list(1, "split").values;
    reader.require(given.empty() || given.size() == outputs.size(), "has no size for each output");
    std::int64_t first = 0;
    for (std::size_t output = 0; output < outputs.size(); ++output) {
        const auto left = static_cast<std::int64_t>(channels) - first;
        const std::int64_t count = given.empty()
                                       ? std::min(static_cast<std::int64_t>(divideUp(channels, outputs.size())), left)
                                       : wholeNumber(given[output]);
        reader.require(count <= left, "has parts that are larger than its input");
        reader.graph.views[outputs[output]] = {picked(reader, view.tensor, first, count), view.axes};
        first += count;
    }
    return reader.graph.views[outputs.front()];
}

View addGather(NodeReader& reader) {
    View view = reader.view(0);
    requireChannels(reader, view);
    const Constant& indices = reader.constant(1, "indices");
    reader.require(indices.values.size() == 1 && indices.shape.size() <= 1, "takes more than one channel");
    const std::size_t channel = reader.axisIn(indices.values.front(), reader.graph.model.channelsOf(view.tensor));
    std::erase(view.axes, indices.shape.empty() ? 'c' : '\0');
    return {picked(reader, view.tensor, static_cast<std::int64_t>(channel), 1), view.axes};
}

/// What is pooled stays so, since it is spread wherever it meets an image.
View addExpand(NodeReader& reader) {
    const View view = reader.view(0);
    const Array<double>& shape = reader.sized(1, "shape").values;
    reader.require(shape.size() == view.axes.size() && view.axes.find('c') < shape.size(), "adds axes");
    const std::int64_t channels = wholeNumber(shape[view.axes.find('c')]);
    const bool repeats = reader.graph.model.channelsOf(view.tensor) == 1 && channels > 1;
    return {repeats ? picked(reader, view.tensor, 0, channels, 0) : view.tensor, view.axes};
}

View addTile(NodeReader& reader) {
    const View view = reader.view(0);
    const Array<double>& repeats = reader.constant(1, "repeats").values;
    const std::size_t axis = view.axes.find('c');
    reader.require(repeats.size() == view.axes.size() && axis < repeats.size() && repeats[axis] >= 1 &&
                       repeats[axis] <= items::mostChannels &&
                       std::ranges::count(repeats, 1) + (repeats[axis] > 1 ? 1 : 0) == std::ssize(repeats),
                   "repeats more than the channels");
    Layer layer = reader.layerOn(Layer::Kind::Concatenate, view.tensor);
    layer.inputs.resize(static_cast<std::size_t>(repeats[axis]), view.tensor);
    layer.channels *= layer.inputs.size();
    return {reader.append(std::move(layer)), view.axes};
}

View addPad(NodeReader& reader) {
    View view = reader.plain(reader.tensor(0));
    const Constant pads = reader.list(1, "pads");
    const auto border = static_cast<AxisRule::Border>(reader.choice("mode", {"constant", "reflect", "edge", "wrap"}));
    const Array<double> value = reader.list(2, "value").values;
    reader.require(border != AxisRule::Border::Zero || value.empty() || value.front() == 0,
                   "pads with a value other than 0");
    std::string letters = view.axes;
    if (reader.has(3)) {
        letters = lettersOf(reader, view, reader.constant(3, "axes").values);
    }
    reader.require(pads.values.size() == 2 * letters.size(), "has no two numbers for each axis");
    std::vector<std::tuple<std::size_t, network::Formula, network::Formula>> sides;
    for (std::size_t index = 0; index < letters.size(); ++index) {
        if (letters[index] >= 'x') {
            sides.emplace_back(reader.graph.axisOf(letters[index]), pads.at(index).formula,
                               pads.at(letters.size() + index).formula);
        } else {
            reader.require(pads.values[index] == 0 && pads.values[letters.size() + index] == 0,
                           "pads the batch or the channels");
        }
    }
    Layer& layer = view.padding.emplace(reader.layer(Layer::Kind::MaxPool));
    layer.fit = [sides, border](auto& rules, const network::Lengths& lengths) {
        for (const auto& [axis, before, after] : sides) {
            rules[axis] = {
                .before = wholeNumber(before(lengths)), .after = wholeNumber(after(lengths)), .border = border};
        }
    };
    if (pads.sized.empty()) {
        std::exchange(layer.fit, nullptr)(layer.axes, {});
    }
    return view;
}

std::size_t pooled(const NodeReader& reader, std::size_t tensor, bool largest) {
    Layer layer = reader.layerOn(Layer::Kind::GlobalPool, tensor);
    layer.largest = largest;
    return reader.append(std::move(layer));
}

/// Over the channels, over the whole image, or both.
View addReduction(NodeReader& reader) {
    View view = reader.view(0);
    const std::string& operation = reader.node.operation;
    const auto letters = lettersOf(reader, view, reader.list(1, "axes").values);
    const auto inSpace = [](char letter) { return letter >= 'x'; };
    const auto pooledAxes = std::ranges::count_if(letters, inSpace);
    reader.numbers("noop_with_empty_axes");
    reader.require(!letters.empty() && letters.find('n') == std::string::npos, "reduces over the batch");
    reader.require(pooledAxes == 0 || (pooledAxes == std::ranges::count_if(view.axes, inSpace) &&
                                       operation != "ReduceSum" && operation != "ReduceL2"),
                   "reduces the image otherwise than to the mean or the largest of all its axes");
    const bool largest = operation == "ReduceMax";
    if (operation == "ReduceL2") {
        view.tensor = reader.paired(items::Pairing::Multiply, {view.tensor, view.tensor});
    }
    view.tensor = pooledAxes > 0 ? pooled(reader, view.tensor, largest) : view.tensor;
    if (letters.find('c') != std::string::npos) {
        view.tensor = reader.meanOfChannels(view.tensor);
        Layer& layer = reader.graph.model.layers.back();
        layer.largest = largest;
        layer.factor = operation == "ReduceMean" ? layer.factor : 1;
    }
    if (reader.number("keepdims", 1) == 0) {
        std::erase_if(view.axes, [&](char letter) { return letters.find(letter) != std::string::npos; });
    }
    return {operation == "ReduceL2" ? reader.paired(items::Pairing::Sqrt, {view.tensor}) : view.tensor, view.axes};
}

View addGlobalPool(NodeReader& reader) {
    return reader.plain(pooled(reader, reader.tensor(0), reader.node.operation == "GlobalMaxPool"));
}

} // namespace

std::vector<double> shapeAfter(NodeReader& reader, const std::vector<double>& shape) {
    const std::string& operation = reader.node.operation;
    if (operation == "Reshape") {
        return reshapedTo(reader, shape);
    }
    if (operation == "Flatten") {
        const double axis = reader.number("axis", 1);
        const auto cut =
            shape.begin() + static_cast<std::ptrdiff_t>(reader.axisIn(axis, shape.size() + (axis < 0 ? 0 : 1)));
        return {productOf({shape.begin(), cut}), productOf({cut, shape.end()})};
    }
    const Array<double> given = reader.list(1, "axes").values;
    const bool adds = operation == "Unsqueeze";
    const std::size_t rank = shape.size() + (adds ? given.size() : 0);
    std::set<std::size_t> axes;
    std::ranges::for_each(given, [&](double axis) { axes.insert(reader.axisIn(axis, rank)); });
    reader.require(axes.size() == given.size(), "names an axis twice");
    std::vector<double> result;
    for (std::size_t axis = 0, own = 0; axis < rank; ++axis) {
        if (adds) {
            result.push_back(axes.contains(axis) ? 1 : shape[own++]);
        } else if (shape[axis] != 1 || (!axes.empty() && !axes.contains(axis))) {
            result.push_back(shape[axis]);
        }
    }
    return result;
}

std::pair<std::int64_t, std::int64_t> Cut::within(std::int64_t length, const network::Lengths& lengths) const {
    const auto placeOf = [&](const Sized& given, std::int64_t least, std::int64_t most) {
        const std::int64_t place = wholeNumber(given.formula(lengths));
        return std::min(std::max(place < 0 ? place + length : place, least), most);
    };
    const std::int64_t last = step > 0 ? length : length - 1;
    const std::int64_t first = placeOf(start, 0, last);
    return {first, std::max<std::int64_t>(
                       0, (placeOf(end, step > 0 ? 0 : -1, last) - first + step - (step > 0 ? 1 : -1)) / step)};
}

std::vector<Cut> cutsOf(NodeReader& reader, std::size_t rank) {
    const Constant starts = reader.list(1, "starts");
    const Constant ends = reader.list(2, "ends");
    Array<double> axes = reader.list(3, "axes").values;
    Array<double> steps = reader.list(4, "steps").values;
    const std::size_t count = starts.values.size();
    if (axes.empty()) {
        axes.resize(count);
        std::iota(axes.begin(), axes.end(), 0);
    }
    steps.resize(steps.empty() ? count : steps.size(), 1);
    reader.require(
        ends.values.size() == count && axes.size() == count && steps.size() == count &&
            std::ranges::all_of(steps, [](double step) { return std::abs(step) >= 1 && std::abs(step) <= 64; }),
        "needs a start, an end and a step of up to 64 for each axis");
    std::vector<Cut> cuts;
    cuts.reserve(count);
    for (std::size_t index = 0; index < count; ++index) {
        cuts.push_back({reader.axisIn(axes[index], rank), starts.at(index), ends.at(index), wholeNumber(steps[index]),
                        !ends.sized.contains(index) && ends.values[index] >= 0 && ends.values[index] < 0x1p30});
    }
    return cuts;
}

Operators shapeOperators() {
    return {{"Reshape", addReshape},
            {"Flatten", addReshape},
            {"Squeeze", addReshape},
            {"Unsqueeze", addReshape},
            {"Transpose", addTranspose},
            {"Slice", addSlice},
            {"Split", addSplit},
            {"Gather", addGather},
            {"Expand", addExpand},
            {"Tile", addTile},
            {"Pad", addPad},
            {"ReduceMean", addReduction},
            {"ReduceMax", addReduction},
            {"ReduceSum", addReduction},
            {"ReduceL2", addReduction},
            {"GlobalAveragePool", addGlobalPool},
            {"GlobalMaxPool", addGlobalPool}};
}

} // namespace volute::onnx_graph
