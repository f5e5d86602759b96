#include "core/network/schedule.hpp"

#include "core/base/text.hpp"

#include <algorithm>

namespace volute::network {
namespace {

using Kind = Layer::Kind;

std::string describeExtent(const Model& model, const Sites& sites) {
    const Coordinates extent = sites.extent.value_or(Coordinates{});
    return join(std::span(extent).last(model.dimensions()), "x");
}

bool canFollow(const Schedule::Step& step, const Layer& layer) {
    return step.layer != nullptr && step.layer->convolves() &&
           (layer.kind == Kind::ScaleAndShift || layer.kind == Kind::Rectifier) &&
           (step.followers.empty() || step.followers.back()->kind < layer.kind);
}

/// Whether each value is read by the one item that then writes its place.
bool worksInPlace(const Schedule::Step& step) {
    return step.layer != nullptr && step.layer->kind >= Kind::ScaleAndShift && step.layer->kind != Kind::Concatenate;
}

void requireFitting(const Model& model, const Layer& constant, const Sites& sites) {
    bool fits = constant.shape[0] == 1 || constant.shape[0] == sites.batch;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto length = static_cast<std::int64_t>(constant.shape[2 + axis]);
        fits = fits && (length == 1 || length == sites.length(axis));
    }
    if (!fits) {
        throw model.refusal(constant, "has a constant that does not fit the input's size",
                            "Use the size that the model was exported for.");
    }
}

/// Undoes the strides that these rules grow by. Without such strides, there are no sites.
Schedule::Tensor ascended(Schedule::Tensor tensor, const AxisRules& rules) {
    Coordinates stride{1, 1, 1};
    const Coordinates wanted{rules[0].growth(), rules[1].growth(), rules[2].growth()};
    for (; tensor.descent != nullptr && stride != wanted; tensor.descent = tensor.descent->earlier) {
        tensor.sites = tensor.descent->fine;
        std::ranges::transform(stride, tensor.descent->stride, stride.begin(),
                               [](std::int64_t a, std::int64_t b) { return std::min<std::int64_t>(a * b, 1 << 30); });
    }
    return stride == wanted ? tensor : Schedule::Tensor{};
}

} // namespace

Schedule::Schedule(const Model& model, Sites input) : model_(model) {
    if (const auto& fixed = model.fixedSize; fixed && input.extent != fixed->extent) {
        throw model.refusal(model.layers[fixed->layer],
                            text("has the size of the export, {}, built in, and the input is {}",
                                 describeExtent(model, {1, fixed->extent}), describeExtent(model, input)),
                            "Export it with dynamic_shapes or volute.torch.export, or resize by a scale_factor.");
    }
    std::vector<std::size_t> readers(model.layers.size() + 1);
    ++readers[model.output];
    for (const Layer& layer : model.layers) {
        std::ranges::for_each(layer.inputs, [&](std::size_t tensor) { ++readers[tensor]; });
    }
    tensors.push_back({keep(std::move(input)), model.inputChannels});

    for (const Layer& layer : model.layers) {
        auto inputs =
            mapped<std::vector<std::size_t>>(layer.inputs, [&](std::size_t source) { return tensorOf_[source]; });
        if (!steps.empty() && steps.back().output == inputs[0] && readers[layer.inputs[0]] == 1 &&
            canFollow(steps.back(), layer)) {
            steps.back().followers.push_back(&layer);
            tensorOf_.push_back(inputs[0]);
        } else {
            tensorOf_.push_back(addLayer(layer, inputs));
        }
    }
    output = tensorOf_[model.output];
    cutStages();
    assignSlots();
}

const Sites* Schedule::keep(Sites sites) {
    const auto known = std::ranges::find(sites_, sites);
    return known != sites_.end() ? &*known : &sites_.emplace_back(std::move(sites));
}

std::size_t Schedule::addStep(const Layer* layer, std::vector<std::size_t> inputs, Tensor result,
                              const AxisRules* rules) {
    std::optional<std::size_t> index;
    if (rules != nullptr) {
        const Link link{tensors[inputs[0]].sites, result.sites, *rules};
        index = static_cast<std::size_t>(std::ranges::find(links, link) - links.begin());
        links.resize(std::max(links.size(), *index + 1), link);
    }
    tensors.push_back(result);
    return steps.emplace_back(Step{layer, std::move(inputs), tensors.size() - 1, index}).output;
}

Lengths Schedule::lengthsFor(const Layer& layer) const {
    return [this, &layer](std::size_t tensor, std::size_t axis) {
        if (const auto length = tensors[tensorOf_.at(tensor)].sites->length(axis)) {
            return *length;
        }
        throw model_.refusal(layer, "depends on the size of a grid, and points have none", "Use [[mask]].");
    };
}

std::size_t Schedule::addLayer(const Layer& layer, const std::vector<std::size_t>& inputs) {
    if (layer.movesSites()) {
        return addMoving(layer, inputs[0]);
    }
    const Tensor last = tensors[inputs.back()];
    if (layer.kind == Kind::GlobalPool) {
        std::function<bool(const Site&)> listsAll;
        if (last.sites->list) {
            listsAll = [](const Site& /*site*/) { return true; };
        }
        return addStep(&layer, inputs, {keep(gridSites(last.sites->batch, {1, 1, 1}, listsAll)), layer.channels},
                       nullptr);
    }
    if (layer.kind == Kind::Spread) {
        AxisRules rules;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            rules[axis] = {.motion = Motion::Nearest, .inputs = 1, .outputs = last.sites->length(axis)};
        }
        return addStep(&layer, {inputs[0]}, {last.sites, layer.channels, last.descent}, &rules);
    }
    const std::size_t result = addOnSameSites(layer, inputs);
    if (layer.value) {
        steps.back().value = static_cast<float>(layer.value(lengthsFor(layer)));
    }
    return result;
}

std::size_t Schedule::addMoving(const Layer& layer, std::size_t input) {
    const Sites* from = tensors[input].sites;
    AxisRules rules = layer.axes;
    if (layer.fit) {
        layer.fit(rules, lengthsFor(layer));
    }
    bool stays = !layer.generative;
    bool shrinks = false;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const AxisRule given = rules[axis];
        if (!from->extent && (given.outputs || given.mapping == AxisRule::Mapping::AlignCorners)) {
            throw model_.refusal(layer, "depends on the size of a grid, and points have none",
                                 "Use [[mask]], or resize by a factor without align_corners.");
        }
        const AxisRule& rule = rules[axis] = given.fittedTo(from->length(axis));
        if (rule.outputs.value_or(1) < 1) {
            throw model_.refusal(layer, text("leaves nothing of its input of {}", describeExtent(model_, *from)),
                                 "Use a larger input.");
        }
        stays = stays && rule.motion == Motion::Window && rule.stride == 1 && rule.outputs == rule.inputs &&
                rule.before == (rule.kernel - 1) * rule.dilation / 2;
        shrinks = shrinks || rule.scale < 1;
    }
    Tensor result{from, layer.channels, tensors[input].descent};
    if (!stays) {
        const bool descends = rules[2].motion == Motion::Window;
        const Tensor known =
            descends || shrinks || layer.generative || !from->list ? Tensor{} : ascended(result, rules);
        result.sites = keep(known.sites != nullptr ? clippedSites(*known.sites, rules)
                                                   : movedSites(*from, rules, layer.generative));
        const Coordinates stride{rules[0].stride, rules[1].stride, rules[2].stride};
        result.descent = descends ? &descents_.emplace_back(from, stride, result.descent) : known.descent;
    }
    return addStep(&layer, {input}, result, &rules);
}

std::size_t Schedule::addOnSameSites(const Layer& layer, std::vector<std::size_t> inputs) {
    const Sites* all = tensors[inputs[0]].sites;
    for (const std::size_t input : inputs) {
        const Sites* source = tensors[input].sites;
        if (source->extent != all->extent) {
            const Coordinates multiple = model_.granularity();
            throw model_.refusal(
                layer,
                text("joins tensors of {} and {}", describeExtent(model_, *all), describeExtent(model_, *source)),
                text("Pad the input to a multiple of {}.", join(std::span(multiple).last(model_.dimensions()), "x")));
        }
        all = source == all ? all : keep(unitedSites(*all, *source));
    }
    if (layer.kind == Kind::Constant) {
        requireFitting(model_, layer, *all);
    }
    const AxisRules unmoved{};
    const Descent* descent = nullptr;
    for (std::size_t& input : inputs) {
        descent = descent == nullptr && tensors[input].sites == all ? tensors[input].descent : descent;
        input =
            tensors[input].sites == all ? input : addStep(nullptr, {input}, {all, tensors[input].channels}, &unmoved);
    }
    return addStep(&layer, std::move(inputs), {all, layer.channels, descent}, nullptr);
}

std::vector<std::size_t> Schedule::lastReads() const {
    std::vector<std::size_t> lastRead(tensors.size());
    for (std::size_t index = 0; index < steps.size(); ++index) {
        lastRead[steps[index].output] = index;
        std::ranges::for_each(steps[index].inputs, [&](std::size_t tensor) { lastRead[tensor] = index; });
    }
    lastRead[output] = steps.size();
    return lastRead;
}

void Schedule::cutStages() {
    const std::vector<std::size_t> lastRead = lastReads();
    stages = {{0, steps.size(), output}};
    for (std::size_t index = 0; index < steps.size(); ++index) {
        if (const Step& step = steps[index]; step.layer != nullptr && step.layer->kind == Kind::Data) {
            stages.back().end = index;
            stages.back().result = step.inputs[0];
            for (std::size_t tensor = 0; tensor < step.output; ++tensor) {
                stages.back().carried.insert(stages.back().carried.end(), lastRead[tensor] > index ? 1 : 0, tensor);
            }
            stages.push_back({index, steps.size(), output});
        }
    }
}

void Schedule::assignSlots() {
    const std::vector<std::size_t> lastRead = lastReads();
    std::vector<std::size_t> owners{0};
    slotSizes = {tensors[0].values()};
    for (std::size_t index = 0; index < steps.size(); ++index) {
        Tensor& result = tensors[steps[index].output];
        // The free slot that grows least, and then the one with the least to spare.
        std::optional<std::pair<std::size_t, std::size_t>> least;
        result.slot = slotSizes.size();
        for (std::size_t slot = 0; slot < slotSizes.size(); ++slot) {
            const std::size_t owner = owners[slot];
            const bool overwritten =
                lastRead[owner] == index && worksInPlace(steps[index]) && tensors[owner].channels == result.channels;
            const std::pair cost(result.values() - std::min(result.values(), slotSizes[slot]),
                                 overwritten ? 0 : slotSizes[slot]);
            if ((lastRead[owner] < index || overwritten) && (!least || cost < *least)) {
                least = cost;
                result.slot = slot;
            }
        }
        slotSizes.resize(std::max(slotSizes.size(), result.slot + 1));
        owners.resize(slotSizes.size());
        slotSizes[result.slot] = std::max(slotSizes[result.slot], result.values());
        owners[result.slot] = steps[index].output;
    }
}

} // namespace volute::network
