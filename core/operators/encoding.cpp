#include "core/operators/encoding.hpp"

#include "core/compute/operations.hpp"
#include "core/nufft/toeplitz.hpp"

#include <algorithm>

namespace volute {

WeightedTransform::WeightedTransform(Backend& backend, const Measurement& measurement, const NufftShape& shape,
                                     std::span<const float> hertz, std::size_t uses, const Observer& observer)
    : backend_(backend) {
    // First, so that its planning does not come on top of the samples.
    if (hertz.empty() && toeplitzIsFaster(shape, measurement.points.size(), uses)) {
        toeplitz_ = planToeplitz(backend, measurement.points, measurement.weights, shape,
                                 Nufft::lanesFor(backend, measurement.points.size(), shape), observer);
    }
    FieldNufft nufft(backend, measurement.points, shape, {hertz, measurement.seconds}, observer);
    const std::size_t values = measurement.points.size() * nufft.lanes();
    direct_ = std::make_unique<Direct>(
        Direct{std::move(nufft), backend.upload(measurement.weights), backend.allocate<Complex>(values)});
}

double WeightedTransform::backProject(const Measurement& measurement, std::size_t block, Buffer<Complex>& image) {
    auto& [nufft, weights, samples] = *direct_;
    const double energy =
        uploadBlock(backend_, measurement.rows, block * nufft.lanes(), nufft.lanes(), samples, measurement.weights);
    backend_.multiplyRows(samples, weights);
    nufft.adjoint(samples, image);
    return energy;
}

void WeightedTransform::normal(Buffer<Complex>& image) {
    if (toeplitz_) {
        toeplitz_->apply(image);
        return;
    }
    auto& [nufft, weights, samples] = *direct_;
    nufft.forward(image, samples);
    backend_.multiplyRows(samples, weights);
    nufft.adjoint(samples, image);
}

void WeightedTransform::keepOnlyNormal() {
    if (toeplitz_) {
        direct_.reset();
    }
}

Encoding::Encoding(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape, CoilMaps& maps,
                   std::span<const float> hertz, std::size_t uses, const Observer& observer)
    : backend_(backend), maps_(maps), transforms_(frames.size()), coilImages_(backend.allocate<Complex>(0)),
      backProjection_(zeros(backend, volumeOf(shape.matrix) * frames.size())) {
    for (std::size_t frame = 0; frame < frames.size(); ++frame) {
        if (frames[frame].points.empty()) {
            continue;
        }
        transforms_[frame] = std::make_unique<WeightedTransform>(backend, frames[frame], shape, hertz, uses, observer);
        if (coilImages_.size() == 0) {
            coilImages_ = backend.allocate<Complex>(volumeOf(shape.matrix) * shape.lanes);
        }
        for (std::size_t block = 0; block < maps.blocks.count(); ++block) {
            energy_ += transforms_[frame]->backProject(frames[frame], block, coilImages_);
            dotRows(backend, maps.blocks[block], coilImages_, {backProjection_, frame, frames.size()}, Store::Add);
        }
        transforms_[frame]->keepOnlyNormal();
    }
    watch(backend, backProjection_, {"the back-projected samples", shape.matrix});
}

PlanBytes Encoding::bytesNeeded(const Backend& backend, const NufftShape& shape, std::size_t frames,
                                std::size_t samplesInFrame, std::size_t segments, std::size_t uses) {
    const PlanBytes nufft = FieldNufft::bytesNeeded(backend, samplesInFrame, shape, segments);
    const Footprint direct = nufft.kept + backend.footprintOf(bytesOf(samplesInFrame, sizeof(float))) +
                             backend.complexBytes(samplesInFrame, shape.lanes);
    const Footprint block = backend.complexBytes(volumeOf(shape.matrix), shape.lanes);
    const Footprint images = block + backend.complexBytes(volumeOf(shape.matrix), frames);
    if (segments > 0 || !toeplitzIsFaster(shape, samplesInFrame, uses)) {
        return {.kept = frames * direct + nufft.shared + images, .planning = nufft.planning};
    }
    // The host's plans have one scratch between them, and a GPU's have one for each shape.
    const PlanBytes filter = toeplitzBytes(backend, samplesInFrame, shape);
    const Footprint spared = frames == 1 ? block : Footprint{};
    return {.kept = frames * filter.kept + mostOf(filter.shared, onHost(nufft.shared.host)) + images,
            .planning = mostOf(Footprint{filter.planning.host - spared.host, filter.planning.device - spared.device},
                               direct + Footprint{nufft.planning.host, nufft.shared.device})};
}

void Encoding::normal(const Buffer<Complex>& series, Buffer<Complex>& out) {
    const std::size_t frames = transforms_.size();
    if (std::count(transforms_.begin(), transforms_.end(), nullptr) > 0) {
        backend_.clear(out);
    }
    for (std::size_t frame = 0; frame < frames; ++frame) {
        for (std::size_t block = 0; transforms_[frame] && block < maps_.blocks.count(); ++block) {
            scaleRows(backend_, maps_.blocks[block], {series, frame, frames}, coilImages_);
            transforms_[frame]->normal(coilImages_);
            dotRows(backend_, maps_.blocks[block], coilImages_, {out, frame, frames}, storeTerm(block));
        }
    }
}

} // namespace volute
