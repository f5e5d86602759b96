#include "core/network/network.hpp"

#include "core/base/scope_exit.hpp"
#include "core/base/text.hpp"
#include "core/compute/views.hpp"
#include "core/compute/watch.hpp"

#include <utility>

namespace volute::network {
namespace {

using namespace items;
using Kind = Layer::Kind;
using Step = Schedule::Step;

constexpr unsigned wide = 8;

Array<float> constantOn(const Step& step, const Sites& sites) {
    const Layer& layer = *step.layer;
    Array<float> features;
    features.reserve(sites.count() * layer.channels);
    for (std::size_t row = 0; row < sites.count(); ++row) {
        const Site site = sites.at(row);
        for (std::size_t channel = 0; channel < layer.channels; ++channel) {
            std::size_t index = static_cast<std::size_t>(site[0]) % layer.shape[0] * layer.channels + channel;
            for (std::size_t axis = 2; axis < 5; ++axis) {
                index = index * layer.shape[axis] + static_cast<std::size_t>(site[axis - 1]) % layer.shape[axis];
            }
            features.push_back(step.value.value_or(layer.weights[index]));
        }
    }
    return features;
}

Array<float> mapOfFollowers(const Step& step) {
    Array<float> map = step.followers.empty() ? identityMap(step.layer->channels) : step.followers.front()->map;
    if (step.followers.size() > 1) {
        const std::size_t pitch = paddedChannels(step.layer->channels);
        std::ranges::copy(std::span(step.followers.back()->map).last(pitch), &map[ChannelMap::Slope * pitch]);
    }
    return map;
}

bool usesOwnStatistics(const Step& step) {
    return step.layer != nullptr && (step.layer->kind == Kind::InstanceNorm || step.layer->kind == Kind::BatchNorm);
}

std::size_t sumsNeeded(const Schedule& schedule) {
    std::size_t most = 0;
    for (const Step& step : schedule.steps) {
        const Schedule::Tensor& input = schedule.tensors[step.inputs[0]];
        if (usesOwnStatistics(step) || (step.layer != nullptr && step.layer->kind == Kind::GlobalPool)) {
            most = std::max(most, 2 * divideUp(input.sites->count(), sitesPerSum) * input.channels);
        }
    }
    return most;
}

template <class T> View<T> rowsOf(View<T> whole, std::size_t channels, std::size_t begin, std::size_t end) {
    return {whole.address + begin * channels, (end - begin) * channels};
}

constexpr Layout inputLayout{"the network's input"};
constexpr Layout featureLayout{"the features"};

void locate(BadValues& bad, const Model& model, const Layer& layer, const Sites& sites) {
    // A faulty device may give any index.
    const Site site = sites.at(std::min<std::size_t>(bad.found.firstBad / layer.channels, sites.count() - 1));
    bad.layer = {layer.label(), text("site {}; channel {}", join(std::span(site).last(model.dimensions()), ", "),
                                     bad.found.firstBad % layer.channels)};
}

void watchLayer(Backend& backend, const Model& model, const LayerOutput& output) {
    withContext([&] { watch(backend, output.features, featureLayout); },
                [&](BadValues& bad) { locate(bad, model, output.layer, output.sites); });
}

} // namespace

Plan::Plan(Backend& backend, std::unique_ptr<const Schedule> planned) : schedule(std::move(planned)) {
    for (const Schedule::Link& link : schedule->links) {
        passes.push_back(findNeighbours(backend, link));
    }
    for (const Step& step : schedule->steps) {
        Array<float> extra;
        if (step.layer != nullptr && step.layer->convolves()) {
            extra = mapOfFollowers(step);
        } else if (step.layer != nullptr && step.link && !passes[*step.link].empty()) {
            extra = blendingFactors(backend, *step.layer, schedule->links[*step.link], passes[*step.link].front());
        } else if (step.layer != nullptr && step.layer->kind == Kind::Constant) {
            extra = constantOn(step, *schedule->tensors[step.output].sites);
        }
        extras.push_back(backend.upload(extra));
    }
}

Network::Network(Backend& backend, const Model& model)
    : backend_(backend), model_(model), sums_(backend.allocate<double>(0)), places_(backend.allocate<Reading>(0)) {
    for (const Layer& layer : model.layers) {
        parameters_.push_back({layer.convolves() ? backend.upload(layer.weights) : backend.allocate<float>(0),
                               backend.upload(layer.bias),
                               backend.upload(layer.map.empty() ? identityMap(layer.channels) : layer.map)});
    }
}

void Network::reserve(std::span<const Plan> plans, std::size_t runs) {
    std::vector<std::size_t> sizes;
    std::size_t sums = 0;
    for (const Plan& plan : plans) {
        const std::vector<std::size_t>& needed = plan.schedule->slotSizes;
        sizes.resize(std::max(sizes.size(), needed.size()));
        std::ranges::transform(needed, sizes, sizes.begin(), std::ranges::max);
        sums = std::max(sums, sumsNeeded(*plan.schedule));
    }
    slots_.clear();
    std::ranges::for_each(sizes, [this](std::size_t size) { slots_.push_back(backend_.allocate<float>(size)); });
    sums_ = backend_.allocate<double>(sums);
    places_ = backend_.allocate<Reading>(runs * (model_.layers.size() + 1));
    readings_.resize(places_.size());
    sightings_.reserve(places_.size());
}

Buffer<float>& Network::tensor(const Plan& plan, std::size_t index) {
    const Schedule::Tensor& tensor = plan.schedule->tensors[index];
    slots_.at(tensor.slot).resize(tensor.values());
    return slots_[tensor.slot];
}

const Network::Parameters& Network::parametersOf(const Layer& layer) const {
    return parameters_[static_cast<std::size_t>(&layer - model_.layers.data())];
}

void Network::convolve(const Plan& plan, const Step& step, const Buffer<float>& after) {
    const Parameters& parameters = parametersOf(*step.layer);
    for (const Pass& pass : plan.passes[step.link.value_or(0)]) {
        backend_.run({Convolve{pass.sources.view(backend_),
                               pass.targets.view(backend_),
                               viewOf(backend_, pass.taps),
                               viewOf(backend_, std::as_const(tensor(plan, step.inputs[0]))),
                               viewOf(backend_, parameters.weights),
                               viewOf(backend_, parameters.bias),
                               {viewOf(backend_, after)},
                               viewOf(backend_, tensor(plan, step.output)),
                               narrow(plan.schedule->tensors[step.inputs[0]].channels),
                               narrow(step.layer->channels)}});
    }
}

void Network::blend(const Plan& plan, std::size_t index) {
    const Step& step = plan.schedule->steps[index];
    const Schedule::Tensor& result = plan.schedule->tensors[step.output];
    const Kind kind = step.layer != nullptr && step.layer->movesSites() ? step.layer->kind : Kind::Nearest;
    const Blending weighted = kind == Kind::Linear ? Blending::Linear : Blending::Mean;
    const std::size_t width = result.channels % wide == 0 ? wide : 1;
    for (const Pass& pass : plan.passes[step.link.value_or(0)]) {
        const Buffer<float>& factors = plan.extras[index];
        runEither<Blend, wide, 1>(
            backend_, width > 1, boxOf(result.channels / width, result.sites->count()),
            kind == Kind::MaxPool || kind == Kind::Nearest ? Blending::Largest : weighted, pass.sources.view(backend_),
            viewOf(backend_, factors), narrow(kind == Kind::Linear ? factors.size() / result.sites->count() : 0),
            viewOf(backend_, std::as_const(tensor(plan, step.inputs[0]))), viewOf(backend_, tensor(plan, step.output)));
    }
}

void Network::normalise(const Plan& plan, const Step& step) {
    const Layer& layer = *step.layer;
    const Sites& sites = *plan.schedule->tensors[step.output].sites;
    Buffer<float>& out = tensor(plan, step.output);
    const std::size_t together = layer.kind == Kind::InstanceNorm ? 1 : sites.batch;
    for (std::size_t item = 0; item < sites.batch; item += together) {
        const std::size_t begin = sites.firstOf(item);
        const std::size_t end = sites.firstOf(item + together);
        if (begin < end) {
            const View<const float> in =
                rowsOf(viewOf(backend_, std::as_const(tensor(plan, step.inputs[0]))), layer.channels, begin, end);
            const View<double> sums = viewOf(backend_, sums_);
            backend_.run({SumPieces{boxOf(layer.channels, divideUp(end - begin, sitesPerSum)), in, sums, false}});
            backend_.run(
                {FindMoments{boxOf(layer.channels / layer.together), in, sums, layer.epsilon, narrow(layer.together)}});
            backend_.run({Standardise{boxOf(layer.channels, end - begin), in, sums,
                                      rowsOf(viewOf(backend_, out), layer.channels, begin, end)}});
        }
    }
    mapChannels(layer, out, out);
}

void Network::pool(const Plan& plan, const Step& step) {
    const Layer& layer = *step.layer;
    const Sites& sites = *plan.schedule->tensors[step.inputs[0]].sites;
    const View<double> sums = viewOf(backend_, sums_);
    for (std::size_t item = 0; item < sites.batch; ++item) {
        const std::size_t begin = sites.firstOf(item);
        const std::size_t end = sites.firstOf(item + 1);
        const View<const float> in =
            rowsOf(viewOf(backend_, std::as_const(tensor(plan, step.inputs[0]))), layer.channels, begin, end);
        backend_.run({SumPieces{boxOf(layer.channels, divideUp(end - begin, sitesPerSum)), in, sums, layer.largest}});
        backend_.run({PoolPieces{boxOf(layer.channels), in, sums, layer.largest,
                                 rowsOf(viewOf(backend_, tensor(plan, step.output)), layer.channels, item, item + 1)}});
    }
}

void Network::pick(const Plan& plan, const Step& step) {
    const Layer& layer = *step.layer;
    const Schedule::Tensor& input = plan.schedule->tensors[step.inputs[0]];
    backend_.run({PickChannels{
        boxOf(layer.channels, input.sites->count()), viewOf(backend_, std::as_const(tensor(plan, step.inputs[0]))),
        viewOf(backend_, tensor(plan, step.output)), narrow(input.channels), narrow(layer.first),
        static_cast<std::int32_t>(layer.step), narrow(layer.together), layer.largest, layer.factor}});
}

void Network::mapChannels(const Layer& layer, const Buffer<float>& in, Buffer<float>& out) {
    const std::size_t width = layer.channels % wide == 0 ? wide : 1;
    runEither<MapChannels, wide, 1>(backend_, width > 1, boxOf(layer.channels / width, out.size() / layer.channels),
                                    ChannelMap{viewOf(backend_, parametersOf(layer).map)}, viewOf(backend_, in),
                                    viewOf(backend_, out));
}

void Network::pair(const Plan& plan, std::size_t index) {
    const Step& step = plan.schedule->steps[index];
    const Layer& layer = *step.layer;
    const auto channelsOf = [&](std::size_t input) { return plan.schedule->tensors[input].channels; };
    const auto launch = [&](const Buffer<float>& a, const Buffer<float>& b, std::size_t inA, std::size_t inB,
                            std::size_t firstOutput) {
        // Tensors of one shape can be taken as the channels of one site, whose number is more often a multiple.
        const bool isFlat =
            inA == inB && inA == layer.channels && a.size() % wide == 0 && a.size() > 0 && a.size() < 1U << 31U;
        const std::size_t outputs = isFlat ? a.size() : layer.channels;
        inA = isFlat ? a.size() : inA;
        inB = isFlat ? a.size() : inB;
        const std::size_t width = inA == inB && inA % wide == 0 ? wide : 1;
        runEither<Pairwise, wide, 1>(
            backend_, width > 1, boxOf(std::max(inA, inB) / width, a.size() / inA), layer.pairing, viewOf(backend_, a),
            viewOf(backend_, b), viewOf(backend_, tensor(plan, step.output)),
            std::array{narrow(inA), narrow(inB), narrow(outputs)}, narrow(firstOutput), layer.parameters);
    };
    if (layer.kind == Kind::Constant) {
        launch(plan.extras[index], plan.extras[index], layer.channels, layer.channels, 0);
    } else if (layer.kind == Kind::Pairwise) {
        launch(tensor(plan, step.inputs.front()), tensor(plan, step.inputs.back()), channelsOf(step.inputs.front()),
               channelsOf(step.inputs.back()), 0);
    } else {
        std::size_t firstOutput = 0;
        for (const std::size_t input : step.inputs) {
            launch(tensor(plan, input), tensor(plan, input), channelsOf(input), channelsOf(input), firstOutput);
            firstOutput += channelsOf(input);
        }
    }
}

void Network::runStep(const Plan& plan, std::size_t index) {
    const Step& step = plan.schedule->steps[index];
    if (step.layer != nullptr && step.layer->convolves()) {
        convolve(plan, step, parametersOf(*step.layer).map);
    } else if (step.link) {
        blend(plan, index);
    } else if (usesOwnStatistics(step)) {
        normalise(plan, step);
    } else if (step.layer->kind == Kind::GlobalPool) {
        pool(plan, step);
    } else if (step.layer->kind == Kind::Pick || step.layer->kind == Kind::Data) {
        pick(plan, step);
    } else if (step.layer->kind == Kind::ScaleAndShift || step.layer->kind == Kind::Rectifier) {
        mapChannels(*step.layer, tensor(plan, step.inputs[0]), tensor(plan, step.output));
    } else {
        pair(plan, index);
    }
}

template <class Look> void Network::runLayerByLayer(const Plan& plan, std::size_t index, const Look& look) {
    const Step& step = plan.schedule->steps[index];
    const Sites& sites = *plan.schedule->tensors[step.output].sites;
    runStep(plan, index);
    Buffer<float>& out = tensor(plan, step.output);
    if (step.layer != nullptr) {
        look({*step.layer, sites, out});
    }
    for (const Layer* follower : step.followers) {
        mapChannels(*follower, out, out);
        look({*follower, sites, out});
    }
}

template <class Look> void Network::runFused(const Plan& plan, std::size_t index, const Look& look) {
    const Step& step = plan.schedule->steps[index];
    convolve(plan, step, plan.extras[index]);
    look({*step.layer, *plan.schedule->tensors[step.output].sites, tensor(plan, step.output)});
}

void Network::runWatched(const Plan& plan, std::size_t begin, std::size_t end, const Observer& observer,
                         const Inspector& inspect) {
    const auto look = [&](const LayerOutput& output) {
        watchLayer(backend_, model_, output);
        if (inspect) {
            inspect(output);
        }
    };
    for (std::size_t index = begin; index < end; ++index) {
        observer.throwIfStopped();
        if (inspect || plan.schedule->steps[index].followers.empty()) {
            runLayerByLayer(plan, index, look);
            continue;
        }
        try {
            runFused(plan, index, look);
        } catch (const ValueFault&) {
            runLayerByLayer(plan, index, look); // to find which of the three it was
            throw;
        }
    }
}

const Buffer<float>& Network::run(const Plan& plan, const Observer& observer, const Inspector& inspect) {
    watch(backend_, input(plan), inputLayout);
    runWatched(plan, 0, plan.schedule->steps.size(), observer, inspect);
    return tensor(plan, plan.schedule->output);
}

const Buffer<float>& Network::run(const Plan& plan, const Schedule::Stage& stage, const Observer& observer) {
    const bool isFirst = &stage == plan.schedule->stages.data();
    if (isFirst) {
        watch(backend_, input(plan), inputLayout);
    }
    runWatched(plan, stage.begin + (isFirst ? 0 : 1), stage.end, observer, {});
    return tensor(plan, stage.result);
}

const Buffer<float>& Network::queue(const Plan& plan, const Schedule::Stage& stage, const Observer& observer,
                                    bool everyLayer) {
    const std::size_t run = sightings_.empty() ? 0 : sightings_.back().run + 1;
    const auto sight = [&](const Layer* layer, const Sites* sites, RealInput features) {
        backend_.scanInto(features, BufferView(places_).subview(sightings_.size(), 1));
        sightings_.push_back({layer, sites, run});
    };
    const auto look = [&](const LayerOutput& output) { sight(&output.layer, &output.sites, output.features); };
    std::size_t index = stage.begin;
    if (&stage == plan.schedule->stages.data()) {
        sight(nullptr, nullptr, input(plan));
    } else {
        const Step& given = plan.schedule->steps[index++];
        look({*given.layer, *plan.schedule->tensors[given.output].sites, tensor(plan, given.output)});
    }
    for (; index < stage.end; ++index) {
        observer.throwIfStopped();
        if (everyLayer || plan.schedule->steps[index].followers.empty()) {
            runLayerByLayer(plan, index, look);
        } else {
            runFused(plan, index, look);
        }
    }
    return tensor(plan, stage.result);
}

void Network::check(const std::function<void(std::size_t)>& again, const LayerTally& tally) {
    const ScopeExit ending([this] { sightings_.clear(); });
    backend_.download<Reading>(BufferView(places_).subview(0, sightings_.size()),
                               std::span(readings_).first(sightings_.size()));
    for (std::size_t index = 0; index < sightings_.size(); ++index) {
        const auto [layer, sites, run] = sightings_[index];
        const ValueScan& found = readings_[index].scan;
        if (!found.allFinite()) {
            again(run);
            BadValues bad{layer != nullptr ? featureLayout : inputLayout, found};
            if (layer != nullptr && sites->count() > 0) {
                locate(bad, model_, *layer, *sites);
            }
            throw ValueFault(std::move(bad));
        }
        if (tally && layer != nullptr) {
            tally(*layer, sites->count(), found);
        }
    }
}

Footprint networkBytes(const Backend& backend, const Model& model, const Schedule& schedule) {
    double weights = 0;
    std::ranges::for_each(model.layers,
                          [&](const Layer& layer) { weights += bytesOf(layer.weights.size(), sizeof(float)); });
    double activations = bytesOf(sumsNeeded(schedule), sizeof(double));
    std::ranges::for_each(schedule.slotSizes,
                          [&](std::size_t values) { activations += bytesOf(values, sizeof(float)); });
    return onHost(weights) + backend.footprintOf(weights + activations);
}

Footprint planBytes(const Backend& backend, const Schedule& schedule, bool listed) {
    double tables = 0;
    double lists = 0;
    for (const Step& step : schedule.steps) {
        const Kind kind = step.layer != nullptr ? step.layer->kind : Kind::Nearest;
        const Schedule::Tensor& result = schedule.tensors[step.output];
        const std::size_t factors = kind == Kind::Linear || kind == Kind::AveragePool ? 3 : 0;
        tables += bytesOf(result.sites->count(), kind == Kind::Constant ? result.channels : factors, sizeof(float));
    }
    if (listed) {
        std::ranges::for_each(schedule.links, [&](const Schedule::Link& link) { tables += listedBytes(link); });
        std::ranges::for_each(schedule.allSites(),
                              [&](const Sites& sites) { lists += bytesOf(sites.count(), sizeof(Site)); });
    }
    return backend.footprintOf(tables) + onHost(lists);
}

} // namespace volute::network
