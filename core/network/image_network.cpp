#include "core/network/image_network.hpp"

#include "core/base/finding.hpp"
#include "core/base/text.hpp"
#include "core/compute/views.hpp"

#include <utility>

namespace volute {
namespace {

using namespace network;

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

std::uint32_t voxelOf(const Model& model, const Extent& part, const Site& site) {
    Extent place{};
    std::ranges::copy(std::span(site).last(model.dimensions()), place.begin());
    const bool inside = place[0] < part[0] && place[1] < part[1] && place[2] < part[2];
    return inside
               ? static_cast<std::uint32_t>(static_cast<std::size_t>(site[0]) * volumeOf(part) + indexIn(part, place))
               : items::SiteVoxels::none;
}

std::unique_ptr<Schedule> scheduleFor(const Model& model, const Extent& part, std::size_t batch,
                                      std::span<const std::uint8_t> support) {
    std::function<bool(const Site&)> occupied;
    if (!support.empty()) {
        occupied = [&](const Site& site) {
            const std::uint32_t voxel = voxelOf(model, part, site);
            return voxel != items::SiteVoxels::none && support[voxel] != 0;
        };
    }
    auto schedule = std::make_unique<Schedule>(model, gridSites(batch, paddedExtent(model, part), occupied));
    for (const Schedule::Stage& stage : schedule->stages) {
        if (schedule->tensors[stage.result].sites->extent != paddedExtent(model, part)) {
            throw refusal(text("{}: {} is not of its input's size", model.name,
                               stage.result == schedule->output ? "its output" : "an image that meets the samples"),
                          "Pad its convolutions, and undo every stride.");
        }
    }
    if (model.stateChannels() > 0 && schedule->tensors[schedule->output].sites != schedule->tensors[0].sites) {
        throw refusal(model.name + ": its state would come out on other voxels than it went in on",
                      {"Use [[support none]].", {setting("support", "none")}});
    }
    return schedule;
}

/// The values that a batch keeps between stages, in each of its two buffers, and between iterations.
std::array<std::size_t, 3> keptValues(const Model& model, const Schedule& schedule) {
    std::array<std::size_t, 3> most{0, 0, model.stateChannels() > 0 ? schedule.tensors[schedule.output].values() : 0};
    for (std::size_t stage = 0; stage < schedule.stages.size(); ++stage) {
        std::size_t values = 0;
        std::ranges::for_each(schedule.stages[stage].carried,
                              [&](std::size_t tensor) { values += schedule.tensors[tensor].values(); });
        most.at(stage % 2) = std::max(most.at(stage % 2), values);
    }
    return most;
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

ImageNetwork::ImageNetwork(Backend& backend, const Model& model, const Array<Complex>& example, const Setting& setting)
    : backend_(backend), model_(model), network_(backend, model), planeVoxels_(setting.matrix[0] * setting.matrix[1]),
      batchVoxels_(batchOf(backend, model, setting.matrix) * volumeOf(partOf(model, setting.matrix))),
      batches_(divideUp(example.size(), batchVoxels_)), features_(backend.upload(model.transforms.inputs)),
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
    planBatches(setting);
    for (std::size_t batch = 0; batch < batches_; ++batch) {
        const auto [even, odd, state] = keptValues(model, *plans_[planOf(batch)].schedule);
        kept_.push_back(
            {{backend.allocate<float>(even), backend.allocate<float>(odd)}, backend.allocate<float>(state)});
    }
    if (model.isUnrolled()) {
        const Array<items::Feature> parts{{items::Feature::Source::Image, 0}, {items::Feature::Source::Image, 1}};
        meeting_ = {backend.upload(example), backend.upload(Array<Complex>(example.size(), 1)),
                    backend.allocate<Complex>(example.size()), backend.upload(parts)};
    }
}

void ImageNetwork::planBatches(const Setting& setting) {
    const Extent part = partOf(model_, setting.matrix);
    for (std::size_t first = 0; first < phase_.size(); first += batchVoxels_) {
        const std::size_t count = std::min(batchVoxels_, phase_.size() - first);
        if (setting.support.empty() && first > 0 && count == batchVoxels_) {
            continue;
        }
        const auto mask = setting.support.empty() ? setting.support : setting.support.subspan(first, count);
        const Schedule& schedule =
            *plans_.emplace_back(backend_, scheduleFor(model_, part, count / volumeOf(part), mask)).schedule;
        auto& known = voxels_.emplace_back();
        const auto list = [&](std::size_t tensor) {
            if (const Sites* sites = schedule.tensors[tensor].sites; !known.contains(sites)) {
                Array<std::uint32_t> voxels(sites->count());
                std::ranges::generate(
                    voxels, [&, row = std::size_t{0}]() mutable { return voxelOf(model_, part, sites->at(row++)); });
                known.emplace(sites, backend_.upload(voxels));
            }
        };
        list(0);
        std::ranges::for_each(schedule.stages, list, &Schedule::Stage::result);
    }
    network_.reserve(plans_, batches_);
}

Footprint ImageNetwork::bytesNeeded(const Backend& backend, const Model& model, const Extent& matrix, bool sparse) {
    const Extent part = partOf(model, matrix);
    const std::size_t batch = batchOf(backend, model, matrix);
    const std::size_t batches = divideUp(volumeOf(matrix) / volumeOf(part), batch);
    const std::size_t plans = sparse ? batches : 1;
    const auto schedule = scheduleFor(model, part, batch, {});
    const auto [even, odd, state] = keptValues(model, *schedule);
    const std::size_t images = 1 + (model.takes(items::Feature::Source::Start) ? 1 : 0) + (model.isUnrolled() ? 3 : 0);
    return networkBytes(backend, model, *schedule, sparse, plans) + backend.complexBytes(volumeOf(matrix), images) +
           backend.footprintOf(bytesOf(plans, batch, volumeOf(part), sizeof(std::uint32_t)) +
                               bytesOf(batches, even + odd + state, sizeof(float)));
}

std::size_t ImageNetwork::planOf(std::size_t batch) const {
    if (plans_.size() == batches_) {
        return batch;
    }
    return batch + 1 == batches_ ? plans_.size() - 1 : 0;
}

items::SiteVoxels ImageNetwork::sitesOf(std::size_t batch, std::size_t tensor) const {
    const std::size_t plan = planOf(batch);
    return {items::viewOf(backend_, voxels_[plan].at(plans_[plan].schedule->tensors[tensor].sites)),
            batch * batchVoxels_, items::viewOf(backend_, phase_), gain_};
}

void ImageNetwork::carry(std::size_t batch, std::size_t stage, bool restores) {
    const Plan& plan = plans_[planOf(batch)];
    std::size_t first = 0;
    for (const std::size_t tensor : plan.schedule->stages[stage].carried) {
        const RealOutput own = network_.tensor(plan, tensor);
        const RealOutput kept = RealOutput(kept_[batch].carried.at(stage % 2)).subview(first, own.size());
        copyFeatures(backend_, restores ? kept : own, restores ? own : kept);
        first += own.size();
    }
}

void ImageNetwork::enter(std::size_t batch, std::size_t stage, Input image, Input correction) {
    using namespace items;
    std::ranges::for_each(std::array{image.size(), correction.size()},
                          [&](std::size_t size) { Backend::requireSize(size, phase_.size()); });
    const Plan& plan = plans_[planOf(batch)];
    const Buffer<Feature>* features = &features_;
    std::size_t tensor = 0;
    if (stage > 0 && meeting_) {
        carry(batch, stage - 1, true);
        tensor = plan.schedule->steps[plan.schedule->stages[stage].begin].output;
        features = &meeting_->parts;
        image = meeting_->result;
    }
    const SiteVoxels sites = sitesOf(batch, tensor);
    const RealInput state = RealInput(kept_[batch].state).subview(0, hasState_ ? kept_[batch].state.size() : 0);
    backend_.run({ImageToChannels{boxOf(sites.voxels.size), sites, viewOf(backend_, *features), viewOf(backend_, image),
                                  viewOf(backend_, correction), viewOf(backend_, std::as_const(start_)),
                                  viewOf(backend_, std::as_const(numbers_)), viewOf(backend_, state), planeVoxels_,
                                  viewOf(backend_, network_.tensor(plan, tensor))}});
}

void ImageNetwork::leave(std::size_t batch, std::size_t stage, Input image, Output out) {
    using namespace items;
    Backend::requireSize(out.size(), phase_.size());
    const Plan& plan = plans_[planOf(batch)];
    const std::size_t tensor = plan.schedule->stages[stage].result;
    const std::size_t channels = plan.schedule->tensors[tensor].channels;
    const RealInput result = network_.tensor(plan, tensor);
    const bool isLast = stage + 1 == plan.schedule->stages.size();
    Output lambda = out.subview(0, 0);
    if (!isLast && meeting_) {
        carry(batch, stage, false);
        out = meeting_->image;
        lambda = channels > 2 ? Output(meeting_->lambda) : lambda;
    } else if (model_.stateChannels() > 0) {
        copyFeatures(backend_, result, kept_[batch].state);
    }
    const SiteVoxels sites = sitesOf(batch, tensor);
    backend_.run({ChannelsToImage{boxOf(sites.voxels.size), sites, viewOf(backend_, result), narrow(channels),
                                  viewOf(backend_, image), isLast && model_.transforms.residual, viewOf(backend_, out),
                                  viewOf(backend_, lambda)}});
}

void ImageNetwork::apply(Input image, Input correction, Output out, const Observer& observer, const LayerTally& tally) {
    const Schedule& any = *plans_.front().schedule;
    for (std::size_t stage = 0; stage < any.stages.size(); ++stage) {
        if (stage > 0 && meeting_) {
            const Layer& layer = *any.steps[any.stages[stage].begin].layer;
            meet_ ? meet_(layer, meeting_->image, meeting_->lambda, meeting_->result)
                  : backend_.combine(layer.factor, meeting_->image, 0, meeting_->result);
        }
        for (std::size_t batch = 0; batch < batches_; ++batch) {
            const Plan& plan = plans_[planOf(batch)];
            enter(batch, stage, image, correction);
            network_.queue(plan, plan.schedule->stages[stage], observer, tally != nullptr);
            leave(batch, stage, image, out);
        }
        const auto again = [&](std::size_t batch) {
            const Plan& plan = plans_[planOf(batch)];
            enter(batch, stage, image, correction);
            network_.run(plan, plan.schedule->stages[stage], observer);
        };
        network_.check(std::cref(again), tally);
    }
    hasState_ = true;
}

void ImageNetwork::inspect(Input image, Input correction, Output out, const Observer& observer,
                           const Inspector& inspector) {
    for (std::size_t batch = 0; batch < batches_; ++batch) {
        const Plan& plan = plans_[planOf(batch)];
        enter(batch, 0, image, correction);
        network_.run(plan, observer, inspector);
        leave(batch, plan.schedule->stages.size() - 1, image, out);
    }
}

} // namespace volute
