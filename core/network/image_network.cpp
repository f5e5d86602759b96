#include "core/network/image_network.hpp"

#include "core/base/text.hpp"
#include "core/compute/views.hpp"
#include "core/operators/separable.hpp"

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
    if (schedule->tensors[schedule->output].sites->extent != paddedExtent(model, part)) {
        throw refusal(model.name + ": its output is not of its input's size",
                      "Pad its convolutions, and undo every stride.");
    }
    return schedule;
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
    if (const std::size_t channels = model.channelsOf(model.output); channels > 2) {
        throw refusal(text("{}: gives {} channels, which are not an image", model.name, channels),
                      "Give the real and the imaginary part, or a magnitude.");
    }
}

ImageNetwork::ImageNetwork(Backend& backend, const Model& model, const Array<Complex>& example, const Setting& setting)
    : backend_(backend), model_(model), network_(backend, model),
      batchVoxels_(batchOf(backend, model, setting.matrix) * volumeOf(partOf(model, setting.matrix))),
      batches_(divideUp(example.size(), batchVoxels_)), features_(backend.upload(model.transforms.inputs)),
      phase_(backend.upload(frameOf(backend, model.transforms, example, setting.matrix).phase)) {
    const ImageFrame frame =
        frameOf(backend, model.transforms, example, setting.matrix, setting.leastLevel / 4, setting.unit);
    level_ = frame.level;
    gain_ = frame.gain;
    const Extent part = partOf(model, setting.matrix);
    for (std::size_t first = 0; first < example.size(); first += batchVoxels_) {
        const std::size_t count = std::min(batchVoxels_, example.size() - first);
        if (setting.support.empty() && first > 0 && count == batchVoxels_) {
            continue;
        }
        const auto mask = setting.support.empty() ? setting.support : setting.support.subspan(first, count);
        const Schedule& schedule =
            *plans_.emplace_back(backend, scheduleFor(model, part, count / volumeOf(part), mask)).schedule;
        const auto voxelsOf = [&](std::size_t tensor) {
            const Sites& sites = *schedule.tensors[tensor].sites;
            Array<std::uint32_t> voxels(sites.count());
            std::ranges::generate(
                voxels, [&, row = std::size_t{0}]() mutable { return voxelOf(model, part, sites.at(row++)); });
            return backend.upload(voxels);
        };
        voxels_.push_back({voxelsOf(0), voxelsOf(schedule.output)});
    }
    network_.reserve(plans_, batches_);
}

Footprint ImageNetwork::bytesNeeded(const Backend& backend, const Model& model, const Extent& matrix, bool sparse) {
    const Extent part = partOf(model, matrix);
    const std::size_t batch = batchOf(backend, model, matrix);
    const std::size_t plans = sparse ? divideUp(volumeOf(matrix) / volumeOf(part), batch) : 1;
    return networkBytes(backend, model, *scheduleFor(model, part, batch, {}), sparse, plans) +
           backend.complexBytes(volumeOf(matrix)) +
           backend.footprintOf(bytesOf(plans, batch, volumeOf(part), 2 * sizeof(std::uint32_t)));
}

std::size_t ImageNetwork::planOf(std::size_t batch) const {
    if (plans_.size() == batches_) {
        return batch;
    }
    return batch + 1 == batches_ ? plans_.size() - 1 : 0;
}

template <class Run>
void ImageNetwork::passThrough(std::size_t batch, Input image, Input correction, double strength, Output out,
                               const Run& run) {
    using namespace items;
    std::ranges::for_each(std::array{image.size(), correction.size(), out.size()},
                          [&](std::size_t size) { Backend::requireSize(size, phase_.size()); });
    const Plan& plan = plans_[planOf(batch)];
    const auto sitesOf = [&](std::size_t end) {
        return SiteVoxels{viewOf(backend_, std::as_const(voxels_[planOf(batch)][end])), batch * batchVoxels_,
                          viewOf(backend_, std::as_const(phase_)), gain_};
    };
    backend_.run({ImageToChannels{boxOf(sitesOf(0).voxels.size), sitesOf(0), viewOf(backend_, std::as_const(features_)),
                                  viewOf(backend_, image), viewOf(backend_, correction), static_cast<float>(strength),
                                  viewOf(backend_, network_.input(plan))}});
    const RealInput result = run(plan);
    backend_.run({ChannelsToImage{boxOf(sitesOf(1).voxels.size), sitesOf(1), viewOf(backend_, result),
                                  viewOf(backend_, image), model_.transforms.residual, viewOf(backend_, out)}});
}

void ImageNetwork::apply(Input image, Input correction, double strength, Output out, const Observer& observer,
                         const LayerTally& tally) {
    for (std::size_t batch = 0; batch < batches_; ++batch) {
        passThrough(batch, image, correction, strength, out,
                    [&](const Plan& plan) { return RealInput(network_.queue(plan, observer, tally != nullptr)); });
    }
    const auto again = [&](std::size_t batch) {
        passThrough(batch, image, correction, strength, out,
                    [&](const Plan& plan) { return RealInput(network_.run(plan, observer)); });
    };
    network_.check(std::cref(again), tally);
}

void ImageNetwork::inspect(Input image, Input correction, double strength, Output out, const Observer& observer,
                           const Inspector& inspector) {
    for (std::size_t batch = 0; batch < batches_; ++batch) {
        passThrough(batch, image, correction, strength, out,
                    [&](const Plan& plan) { return RealInput(network_.run(plan, observer, inspector)); });
    }
}

} // namespace volute
