#include "core/network/image_network.hpp"

#include "core/base/finding.hpp"
#include "core/base/text.hpp"
#include "core/compute/views.hpp"

#include <utility>

namespace volute {
namespace {

using namespace network;

/// From the image's axes to the model's. The last is the one that is cut across.
Extent reordered(const Extent& values, std::size_t axis) {
    return {values[axis == 0 ? 1 : 0], values[axis == 2 ? 1 : 2], values.at(axis)};
}

/// The volume, or one plane of it.
Extent partOf(const Model& model, const Extent& matrix) {
    return {matrix[0], matrix[1], model.dimensions() == 3 ? matrix[2] : 1};
}

/// How many such parts go through at once. A layer that looks across the batch must see one at a time.
std::size_t batchOf(const Backend& backend, const Model& model, const Extent& matrix) {
    const auto looksAcross = [](const Layer& layer) {
        return layer.kind == Layer::Kind::BatchNorm || (layer.kind == Layer::Kind::Constant && layer.shape[0] > 1);
    };
    const std::size_t voxels = volumeOf(partOf(model, matrix));
    const std::size_t parts = volumeOf(matrix) / voxels;
    const std::size_t most =
        std::ranges::any_of(model.layers, looksAcross) ? 1 : backend.preferences(2).batchVoxels / voxels;
    return divideUp(parts, divideUp(parts, std::max<std::size_t>(most, 1)));
}

Coordinates paddedExtent(const Model& model, const Extent& part) {
    Coordinates extent = model.granularity();
    for (std::size_t axis = 0; axis < model.dimensions(); ++axis) {
        std::int64_t& length = extent[3 - model.dimensions() + axis];
        length *= static_cast<std::int64_t>(divideUp(part[axis], static_cast<std::size_t>(length)));
    }
    return extent;
}

/// Counted from the batch's first voxel. `strides` are those of the model's axes.
std::uint32_t voxelOf(const Model& model, const Extent& part, const Extent& strides, const Site& site) {
    Extent place{};
    std::ranges::copy(std::span(site).last(model.dimensions()), place.begin());
    if (place[0] >= part[0] || place[1] >= part[1] || place[2] >= part[2]) {
        return items::SiteVoxels::none;
    }
    place[2] += static_cast<std::size_t>(site[0]);
    return static_cast<std::uint32_t>(place[0] * strides[0] + place[1] * strides[1] + place[2] * strides[2]);
}

std::unique_ptr<Schedule> scheduleFor(const Model& model, const Extent& part, std::size_t batch,
                                      const std::function<bool(const Site&)>& occupied = {}) {
    auto schedule = std::make_unique<Schedule>(model, gridSites(batch, paddedExtent(model, part), occupied));
    for (const Schedule::Stage& stage : schedule->stages) {
        if (schedule->tensors[stage.result].sites->extent != paddedExtent(model, part)) {
            throw refusal(text("{}: {} is not of its input's size", model.name,
                               stage.result == schedule->output ? "its output" : "an image that meets the samples"),
                          "Pad its convolutions, and undo every stride.");
        }
    }
    return schedule;
}

/// The values that a batch keeps between stages, in each of its two buffers.
using CarriedSizes = std::array<std::size_t, 2>;

void makeRoom(CarriedSizes& most, const Schedule& schedule) {
    for (std::size_t stage = 0; stage < schedule.stages.size(); ++stage) {
        std::size_t values = 0;
        std::ranges::for_each(schedule.stages[stage].carried,
                              [&](std::size_t tensor) { values += schedule.tensors[tensor].values(); });
        most.at(stage % 2) = std::max(most.at(stage % 2), values);
    }
}

void copyFeatures(Backend& backend, RealInput from, RealOutput to) {
    using namespace items;
    const std::size_t width = from.size() % 8 == 0 ? 8 : 1;
    const View<const float> in = viewOf(backend, from);
    // All of it as the channels of one site.
    runEither<Pairwise, 8, 1>(backend, width > 1, boxOf(from.size() / width), Pairing::First, in, in,
                              viewOf(backend, to), std::array<std::uint32_t, 3>{}, std::uint32_t{0},
                              std::array<float, 2>{});
}

} // namespace

void requireImageModel(const Model& model, std::size_t dimensions) {
    if (model.dimensions() < 2 || model.dimensions() > dimensions) {
        throw refusal(text("{}: is a {}D model, and the image is {}D", model.name, model.dimensions(), dimensions),
                      "Use a 2D model, which suits any image.");
    }
    if (model.transforms.inputs.empty()) {
        throw refusal(text("{}: takes {} channels, and does not say what they are", model.name, model.inputChannels),
                      "Set its metadata volute.inputs; docs/models.md shows how.");
    }
    const std::size_t channels = model.channelsOf(model.output);
    if (const std::size_t state = model.stateChannels(); state > 0 && channels != 2 + state) {
        throw refusal(text("{}: gives {}, and takes a state of {}", model.name, counted(channels, "channel"), state),
                      "Give the real and the imaginary part, and then the state.");
    }
    if (model.stateChannels() == 0 && channels > 2) {
        throw refusal(text("{}: gives {} channels, which are not an image", model.name, channels),
                      "Give the real and the imaginary part, or a magnitude.");
    }
}

std::vector<std::size_t> slicingAxes(const Transforms& transforms, const Extent& matrix) {
    constexpr std::size_t narrowestPlane = 16;
    if (transforms.takesAllPlanes && std::ranges::min(matrix) >= narrowestPlane) {
        return {2, 0, 1};
    }
    return {2};
}

ImageNetwork::ImageNetwork(Backend& backend, const Model& model, const Array<Complex>& example, const Setting& setting)
    : backend_(backend), model_(model), network_(backend, model),
      state_(backend.upload(Array<float>(example.size() * model.stateChannels()))),
      features_(backend.upload(model.transforms.inputs)),
      start_(model.takes(items::Feature::Source::Start) ? backend.upload(example) : backend.allocate<Complex>(0)),
      phase_(backend.allocate<Complex>(0)), numbers_(backend.allocate<float>(0)), meet_(setting.meet) {
    const auto take = [&](const ImageFrame& frame) {
        phase_ = backend.upload(frame.phase);
        gain_ = frame.gain;
    };
    setting.frame != nullptr ? take(*setting.frame) : take(frameOf(backend, model.transforms, example, setting.matrix));
    const Conditions& told = setting.conditions;
    numbers_ = backend.upload(mapped<Array<float>>(
        std::array{setting.strength, gain_ * told.noise, gain_ * told.misfit, told.coverage, told.reach},
        [](double number) { return static_cast<float>(number); }));
    std::vector<CarriedSizes> sizes;
    for (const std::size_t axis : slicingAxes(model.transforms, setting.matrix)) {
        planBatches(setting, axis);
        const std::vector<std::size_t>& plans = slicings_.back().plans;
        sizes.resize(std::max(sizes.size(), plans.size()));
        for (std::size_t batch = 0; batch < plans.size(); ++batch) {
            makeRoom(sizes[batch], *plans_[plans[batch]].schedule);
        }
    }
    for (const auto& [even, odd] : sizes) {
        carried_.push_back({backend.allocate<float>(even), backend.allocate<float>(odd)});
    }
    network_.reserve(plans_, sizes.size());
    if (model.isUnrolled()) {
        const Array<items::Feature> parts{{items::Feature::Source::Image, 0}, {items::Feature::Source::Image, 1}};
        meeting_ = {backend.upload(example), backend.upload(Array<Complex>(example.size(), 1)),
                    backend.allocate<Complex>(example.size()), backend.upload(parts)};
    }
}

void ImageNetwork::planBatches(const Setting& setting, std::size_t axis) {
    const Extent matrix = reordered(setting.matrix, axis);
    const Extent strides = reordered({1, setting.matrix[0], setting.matrix[0] * setting.matrix[1]}, axis);
    const Extent part = partOf(model_, matrix);
    const std::size_t parts = matrix[2] / part[2];
    Slicing& added = slicings_.emplace_back(Slicing{strides[2], matrix[2], batchOf(backend_, model_, matrix), {}});
    for (std::size_t first = 0; first < parts; first += added.batch) {
        const std::size_t count = std::min(added.batch, parts - first);
        if (setting.support.empty() && first > 0 && count == added.batch) {
            added.plans.push_back(added.plans.back());
            continue;
        }
        const auto voxelAt = [&](const Site& site) { return voxelOf(model_, part, strides, site); };
        std::function<bool(const Site&)> occupied;
        if (!setting.support.empty()) {
            occupied = [&](const Site& site) {
                const std::uint32_t voxel = voxelAt(site);
                return voxel != items::SiteVoxels::none && setting.support[first * added.stride + voxel] != 0;
            };
        }
        added.plans.push_back(plans_.size());
        const Schedule& schedule = *plans_.emplace_back(backend_, scheduleFor(model_, part, count, occupied)).schedule;
        auto& known = voxels_.emplace_back();
        const auto list = [&](std::size_t tensor) {
            if (const Sites* sites = schedule.tensors[tensor].sites; !known.contains(sites)) {
                Array<std::uint32_t> voxels(sites->count());
                std::ranges::generate(voxels,
                                      [&, row = std::size_t{0}]() mutable { return voxelAt(sites->at(row++)); });
                known.emplace(sites, backend_.upload(voxels));
            }
        };
        list(0);
        std::ranges::for_each(schedule.stages, list, &Schedule::Stage::result);
    }
}

Footprint ImageNetwork::bytesNeeded(const Backend& backend, const Model& model, const Extent& matrix, bool sparse) {
    Footprint activations;
    Footprint tables;
    std::vector<CarriedSizes> sizes;
    for (const std::size_t axis : slicingAxes(model.transforms, matrix)) {
        const Extent part = partOf(model, reordered(matrix, axis));
        const std::size_t batch = batchOf(backend, model, reordered(matrix, axis));
        const std::size_t batches = divideUp(volumeOf(matrix) / volumeOf(part), batch);
        const std::size_t plans = sparse ? batches : 1;
        const auto schedule = scheduleFor(model, part, batch);
        sizes.resize(std::max(sizes.size(), batches));
        std::ranges::for_each(std::span(sizes).first(batches), [&](CarriedSizes& most) { makeRoom(most, *schedule); });
        activations = mostOf(activations, networkBytes(backend, model, *schedule));
        tables = tables + plans * (planBytes(backend, *schedule, sparse) +
                                   backend.footprintOf(bytesOf(batch, volumeOf(part), sizeof(std::uint32_t))));
    }
    double kept = bytesOf(volumeOf(matrix), model.stateChannels(), sizeof(float));
    std::ranges::for_each(sizes, [&](const CarriedSizes& most) { kept += bytesOf(most[0] + most[1], sizeof(float)); });
    const std::size_t images = 1 + (model.takes(items::Feature::Source::Start) ? 1 : 0) + (model.isUnrolled() ? 3 : 0);
    return activations + tables + backend.complexBytes(volumeOf(matrix), images) + backend.footprintOf(kept);
}

items::SiteVoxels ImageNetwork::sitesOf(std::size_t batch, std::size_t tensor) const {
    const std::size_t plan = slicing().plans[batch];
    return {items::viewOf(backend_, voxels_[plan].at(plans_[plan].schedule->tensors[tensor].sites)),
            batch * slicing().batch * slicing().stride, items::viewOf(backend_, phase_), gain_};
}

void ImageNetwork::carry(std::size_t batch, std::size_t stage, bool restores) {
    const Plan& plan = planOf(batch);
    std::size_t first = 0;
    for (const std::size_t tensor : plan.schedule->stages[stage].carried) {
        const RealOutput own = network_.tensor(plan, tensor);
        const RealOutput kept = RealOutput(carried_[batch].at(stage % 2)).subview(first, own.size());
        copyFeatures(backend_, restores ? kept : own, restores ? own : kept);
        first += own.size();
    }
}

void ImageNetwork::enter(std::size_t batch, std::size_t stage, Input image, Input correction) {
    using namespace items;
    std::ranges::for_each(std::array{image.size(), correction.size()},
                          [&](std::size_t size) { Backend::requireSize(size, phase_.size()); });
    const Plan& plan = planOf(batch);
    const Buffer<Feature>* features = &features_;
    std::size_t tensor = 0;
    if (stage > 0 && meeting_) {
        carry(batch, stage - 1, true);
        tensor = plan.schedule->steps[plan.schedule->stages[stage].begin].output;
        features = &meeting_->parts;
        image = meeting_->result;
    }
    const SiteVoxels sites = sitesOf(batch, tensor);
    backend_.run(
        {ImageToChannels{boxOf(sites.voxels.size), sites, viewOf(backend_, *features), viewOf(backend_, image),
                         viewOf(backend_, correction), viewOf(backend_, std::as_const(start_)),
                         viewOf(backend_, std::as_const(numbers_)), viewOf(backend_, std::as_const(state_)),
                         slicing().stride, slicing().planes, viewOf(backend_, network_.tensor(plan, tensor))}});
}

void ImageNetwork::leave(std::size_t batch, std::size_t stage, Input image, Output out) {
    using namespace items;
    Backend::requireSize(out.size(), phase_.size());
    const Plan& plan = planOf(batch);
    const std::size_t tensor = plan.schedule->stages[stage].result;
    const std::size_t channels = plan.schedule->tensors[tensor].channels;
    const RealInput result = network_.tensor(plan, tensor);
    const bool isLast = stage + 1 == plan.schedule->stages.size();
    Output lambda = out.subview(0, 0);
    if (!isLast && meeting_) {
        carry(batch, stage, false);
        out = meeting_->image;
        lambda = channels > 2 ? Output(meeting_->lambda) : lambda;
    }
    const RealOutput state = RealOutput(state_).subview(0, isLast ? state_.size() : 0);
    const SiteVoxels sites = sitesOf(batch, tensor);
    backend_.run({ChannelsToImage{boxOf(sites.voxels.size), sites, viewOf(backend_, result), narrow(channels),
                                  viewOf(backend_, image), isLast && model_.transforms.residual, viewOf(backend_, out),
                                  viewOf(backend_, lambda), viewOf(backend_, state)}});
}

void ImageNetwork::apply(Input image, Input correction, Output out, const Observer& observer, const LayerTally& tally) {
    const Schedule& any = *plans_.front().schedule;
    for (std::size_t stage = 0; stage < any.stages.size(); ++stage) {
        if (stage > 0 && meeting_) {
            const Layer& layer = *any.steps[any.stages[stage].begin].layer;
            meet_ ? meet_(layer, meeting_->image, meeting_->lambda, meeting_->result)
                  : backend_.combine(layer.factor, meeting_->image, 0, meeting_->result);
        }
        for (std::size_t batch = 0; batch < slicing().plans.size(); ++batch) {
            const Plan& plan = planOf(batch);
            enter(batch, stage, image, correction);
            network_.queue(plan, plan.schedule->stages[stage], observer, tally != nullptr);
            leave(batch, stage, image, out);
        }
        const auto again = [&](std::size_t batch) {
            const Plan& plan = planOf(batch);
            enter(batch, stage, image, correction);
            network_.run(plan, plan.schedule->stages[stage], observer);
        };
        network_.check(std::cref(again), tally);
    }
    ++calls_;
}

void ImageNetwork::inspect(Input image, Input correction, Output out, const Observer& observer,
                           const Inspector& inspector) {
    for (std::size_t batch = 0; batch < slicing().plans.size(); ++batch) {
        const Plan& plan = planOf(batch);
        enter(batch, 0, image, correction);
        network_.run(plan, observer, inspector);
        leave(batch, plan.schedule->stages.size() - 1, image, out);
    }
}

} // namespace volute
