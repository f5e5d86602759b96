// What exporters work out from parameters and sizes, which is done once, while the model is loaded.
#include "core/base/text.hpp"
#include "core/io/onnx/onnx_node.hpp"

#include <algorithm>
#include <numeric>

namespace volute::onnx_graph {
namespace {

using Sides = std::vector<std::size_t>;
using Arithmetic = double (*)(double, double);

std::size_t valuesIn(const NodeReader& reader, const Sides& shape) {
    double count = 1;
    std::ranges::for_each(shape, [&](std::size_t side) { count *= static_cast<double>(side); });
    reader.require(count <= 0x1p24, "makes a constant of more than 2^24 values");
    return static_cast<std::size_t>(count);
}

Sides sidesOf(const std::vector<double>& shape) {
    return mapped<Sides>(
        shape, [](double side) { return static_cast<std::size_t>(std::max<std::int64_t>(wholeNumber(side), 0)); });
}

/// Of this shape. `move` turns each place in it into one in `from`, whose axes of size 1 repeat.
Constant rearranged(const NodeReader& reader, const Constant& from, const Sides& shape,
                    const std::function<void(Sides&)>& move) {
    Constant result{shape, Array<double>(valuesIn(reader, shape)), {}, from.isWhole};
    for (std::size_t index = 0; index < result.values.size(); ++index) {
        Sides place(shape.size());
        for (std::size_t axis = shape.size(), rest = index; axis-- > 0; rest /= shape[axis]) {
            place[axis] = rest % shape[axis];
        }
        move(place);
        std::size_t source = 0;
        for (std::size_t axis = 0; axis < from.shape.size(); ++axis) {
            source = source * from.shape[axis] + place[place.size() - from.shape.size() + axis] % from.shape[axis];
        }
        result.values[index] = from.values[source];
        if (from.sized.contains(source)) {
            result.sized[index] = from.sized.at(source);
        }
    }
    return result;
}

Constant broadcast(const NodeReader& reader, const Constant& from, Sides shape) {
    shape.insert(shape.begin(), from.shape.size() - std::min(from.shape.size(), shape.size()), 1);
    for (std::size_t axis = 0; axis < from.shape.size(); ++axis) {
        std::size_t& side = shape[shape.size() - from.shape.size() + axis];
        reader.require(side == from.shape[axis] || side == 1 || from.shape[axis] == 1,
                       "joins constants whose shapes differ");
        side = side == 1 ? from.shape[axis] : side;
    }
    return rearranged(reader, from, shape, [](Sides& /*place*/) {});
}

Constant combined(const NodeReader& reader, const Constant& first, const Constant& second, Arithmetic arithmetic) {
    Constant result = broadcast(reader, first, second.shape);
    const Constant other = broadcast(reader, second, result.shape);
    for (std::size_t index = 0; index < result.values.size(); ++index) {
        if (result.sized.contains(index) || other.sized.contains(index)) {
            const Sized a = result.at(index);
            const Sized b = other.at(index);
            reader.require(a.cost + b.cost < 1000, "works out a size in too many steps");
            result.sized[index] = {
                [=](const network::Lengths& lengths) { return arithmetic(a.formula(lengths), b.formula(lengths)); },
                a.cost + b.cost + 1};
        }
        result.values[index] = arithmetic(result.values[index], other.values[index]);
    }
    return result;
}

Constant truncated(const NodeReader& reader, const Constant& constant) {
    Constant result = combined(reader, constant, {{}, {0}}, [](double x, double /*y*/) { return std::trunc(x); });
    result.isWhole = true;
    return result;
}

std::optional<Constant> calculated(NodeReader& reader, const Constant& first) {
    // clang-format off
    static const std::map<std::string, Arithmetic> all{
        {"Add", [](double x, double y) { return x + y; }},
        {"Sub", [](double x, double y) { return x - y; }},
        {"Mul", [](double x, double y) { return x * y; }},
        {"Div", [](double x, double y) { return x / y; }},
        {"Mod", [](double x, double y) { return x - y * std::floor(x / y); }},
        {"Pow", [](double x, double y) { return std::pow(x, y); }},
        {"Max", [](double x, double y) { return std::max(x, y); }},
        {"Min", [](double x, double y) { return std::min(x, y); }},
        {"Equal", [](double x, double y) { return x == y ? 1.0 : 0.0; }},
        {"Greater", [](double x, double y) { return x > y ? 1.0 : 0.0; }},
        {"Less", [](double x, double y) { return x < y ? 1.0 : 0.0; }},
        {"And", [](double x, double y) { return x * y; }},
        {"Not", [](double x, double /*y*/) { return 1 - x; }},
        {"Neg", [](double x, double /*y*/) { return -x; }},
        {"Abs", [](double x, double /*y*/) { return std::abs(x); }},
        {"Floor", [](double x, double /*y*/) { return std::floor(x); }},
        {"Ceil", [](double x, double /*y*/) { return std::ceil(x); }},
        {"Sqrt", [](double x, double /*y*/) { return std::sqrt(x); }},
        {"Exp", [](double x, double /*y*/) { return std::exp(x); }},
        {"Log", [](double x, double /*y*/) { return std::log(x); }},
        {"Tanh", [](double x, double /*y*/) { return std::tanh(x); }},
        {"Relu", [](double x, double /*y*/) { return std::max(x, 0.0); }},
        {"Reciprocal", [](double x, double /*y*/) { return 1 / x; }},
        {"Sigmoid", [](double x, double /*y*/) { return 1 / (1 + std::exp(-x)); }},
        {"Softplus", [](double x, double /*y*/) { return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x))); }}};
    // clang-format on
    const std::string& operation = reader.node.operation;
    const auto with = [&](const Constant& a, const char* name, const Constant& b) {
        return combined(reader, a, b, all.at(name));
    };
    if (operation == "Where") {
        const Constant either = with(reader.sized(1, "operand"), "Mul", first);
        return with(either, "Add", with(reader.sized(2, "operand"), "Mul", with(first, "Not", first)));
    }
    if (operation == "ReduceProd" && first.shape.size() == 1) {
        reader.require(reader.number("noop_with_empty_axes", 0) == 0, "reduces nothing");
        Constant product{Sides(reader.number("keepdims", 1) != 0 ? 1 : 0, 1), {1}, {}, first.isWhole};
        for (std::size_t index = 0; index < first.values.size(); ++index) {
            product = with(product, "Mul", rearranged(reader, first, {}, [index](Sides& place) { place = {index}; }));
        }
        return product;
    }
    if (!all.contains(operation) || reader.node.inputs.size() > 2) {
        return std::nullopt;
    }
    reader.require(reader.number("fmod", 0) == 0, "takes a remainder with the dividend's sign");
    Constant result = with(first, operation.c_str(), reader.has(1) ? reader.sized(1, "operand") : first);
    return result.isWhole ? truncated(reader, result) : result;
}

Constant sizesOf(NodeReader& reader) {
    Constant sizes{.isWhole = true};
    if (reader.isConstant(0)) {
        const Sides& shape = reader.graph.constants.at(reader.node.inputs[0]).shape;
        sizes.values.assign(shape.begin(), shape.end());
    } else {
        const View view = reader.anyView(0);
        std::ranges::copy(reader.graph.shapeOf(view), std::back_inserter(sizes.values));
        for (std::size_t index = 0; index < view.axes.size() && view.reshaped.empty(); ++index) {
            if (view.axes[index] >= 'x' && !reader.graph.examples[view.tensor].isPooled) {
                sizes.sized[index] = {[tensor = view.tensor,
                                       axis = reader.graph.axisOf(view.axes[index])](const network::Lengths& lengths) {
                    return static_cast<double>(lengths(tensor, axis));
                }};
            }
        }
    }
    sizes.shape.assign(1, sizes.values.size());
    const Constant ends{{2}, {reader.number("start", 0), reader.number("end", 99)}};
    const auto [first, count] = Cut{0, ends.at(0), ends.at(1), 1, false}.within(std::ssize(sizes.values), {});
    return rearranged(reader, sizes, {static_cast<std::size_t>(count)},
                      [skipped = static_cast<std::size_t>(first)](Sides& place) { place[0] += skipped; });
}

Constant sliced(NodeReader& reader, Constant constant) {
    for (const Cut& cut : cutsOf(reader, constant.shape.size())) {
        Sides shape = constant.shape;
        const auto [first, count] =
            cut.within(static_cast<std::int64_t>(shape[cut.axis]), [&](auto... /*which*/) -> std::int64_t {
                reader.refuse("cuts a parameter to the input's size");
            });
        shape[cut.axis] = static_cast<std::size_t>(count);
        constant = rearranged(reader, constant, shape, [&cut, from = first](Sides& place) {
            place[cut.axis] = static_cast<std::size_t>(from + cut.step * static_cast<std::int64_t>(place[cut.axis]));
        });
    }
    return constant;
}

Constant gathered(NodeReader& reader, const Constant& from) {
    const Constant& indices = reader.constant(1, "indices");
    const std::size_t axis = reader.axisIn(reader.number("axis", 0), from.shape.size());
    reader.require(indices.shape.size() <= 1, "has indices that are no list");
    Sides shape = from.shape;
    shape[axis] = indices.values.size();
    Constant result = rearranged(reader, from, shape, [&](Sides& place) {
        place[axis] = reader.axisIn(indices.values[place[axis]], from.shape[axis]);
    });
    if (indices.shape.empty()) {
        result.shape.erase(result.shape.begin() + static_cast<std::ptrdiff_t>(axis));
    }
    return result;
}

Constant transposed(NodeReader& reader, const Constant& from) {
    const std::size_t rank = from.shape.size();
    Sides order = sidesOf(reader.numbers("perm"));
    Sides all(rank);
    std::iota(all.rbegin(), all.rend(), 0);
    order = order.empty() ? all : order;
    reader.require(std::ranges::is_permutation(order, all), "has no order of its axes");
    return rearranged(reader, from, mapped<Sides>(order, [&](std::size_t axis) { return from.shape[axis]; }),
                      [&](Sides& place) {
                          const Sides given = place;
                          for (std::size_t axis = 0; axis < rank; ++axis) {
                              place[order[axis]] = given[axis];
                          }
                      });
}

/// Along the first axis.
Constant joined(NodeReader& reader, const Constant& first) {
    reader.require(reader.axisIn(reader.number("axis", 0), first.shape.size()) == 0,
                   "joins constants along a later axis");
    Constant result{first.shape, {}, {}, first.isWhole};
    result.shape[0] = 0;
    for (std::size_t input = 0; input < reader.node.inputs.size(); ++input) {
        const Constant& part = reader.sized(input, "list");
        reader.require(part.shape.size() == first.shape.size() &&
                           std::equal(part.shape.begin() + 1, part.shape.end(), first.shape.begin() + 1),
                       "joins constants whose shapes differ");
        result.shape[0] += part.shape[0];
        valuesIn(reader, result.shape);
        std::ranges::for_each(
            part.sized, [&](const auto& entry) { result.sized[result.values.size() + entry.first] = entry.second; });
        result.values.insert(result.values.end(), part.values.begin(), part.values.end());
    }
    return result;
}

/// A side that follows the input's is left at 1, since a constant is laid over any size.
Sides shapeToFill(const Constant& shape) {
    Sides sides = sidesOf({shape.values.begin(), shape.values.end()});
    std::ranges::for_each(shape.sized, [&](const auto& entry) { sides[entry.first] = 1; });
    return sides;
}

} // namespace

std::optional<Constant> folded(NodeReader& reader) {
    const std::string& operation = reader.node.operation;
    if (operation == "Shape") {
        return sizesOf(reader);
    }
    if (!reader.isConstant(0)) {
        return std::nullopt;
    }
    // Values that are not finite are refused by the layer that reads them, in its name.
    const Constant& first = reader.graph.constants.at(reader.node.inputs[0]);
    if (operation == "Cast" || operation == "CastLike") {
        reader.numbers("saturate");
        const double type = reader.number("to", 1);
        const bool isWhole = reader.isConstant(1) ? reader.sized(1, "type").isWhole : type == 6 || type == 7;
        return isWhole ? truncated(reader, first) : Constant{first.shape, first.values, first.sized};
    }
    if (!std::ranges::all_of(reader.node.inputs,
                             [&](const auto& name) { return name.empty() || reader.graph.constants.contains(name); })) {
        return std::nullopt;
    }
    if (operation == "Reshape" || operation == "Flatten" || operation == "Squeeze" || operation == "Unsqueeze") {
        return Constant{sidesOf(shapeAfter(reader, {first.shape.begin(), first.shape.end()})), first.values,
                        first.sized, first.isWhole};
    }
    if (operation == "ConstantOfShape") {
        return broadcast(reader, {{}, {reader.number("value", 0)}}, shapeToFill(first));
    }
    const std::map<std::string, std::function<Constant()>> movers{
        {"Identity", [&] { return first; }},
        {"Expand", [&] { return broadcast(reader, first, shapeToFill(reader.sized(1, "shape"))); }},
        {"Slice", [&] { return sliced(reader, first); }},
        {"Gather", [&] { return gathered(reader, first); }},
        {"Transpose", [&] { return transposed(reader, first); }},
        {"Concat", [&] { return joined(reader, first); }}};
    return movers.contains(operation) ? movers.at(operation)() : calculated(reader, first);
}

} // namespace volute::onnx_graph
