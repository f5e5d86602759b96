#include "core/recon/encoding.hpp"

#include "core/compute/operations.hpp"
#include "core/nufft/toeplitz.hpp"

#include <algorithm>

namespace volute {

WeightedTransform::WeightedTransform(Backend& backend, const Measurement& measurement, const NufftShape& shape,
                                     std::span<const float> hertz, std::size_t uses, const Observer& observer)
    : backend_(backend), nufft_(backend, measurement.points, shape, {hertz, measurement.seconds}, observer),
      weights_(backend.upload(measurement.weights)),
      samples_(backend.allocate<Complex>(measurement.points.size() * nufft_.lanes())) {
    if (hertz.empty() && toeplitzIsFaster(shape, measurement.points.size(), uses)) {
        toeplitz_ = planToeplitz(backend, measurement.points, measurement.weights, shape, nufft_.lanes(), observer);
    }
}

void WeightedTransform::backProject(const Measurement& measurement, std::size_t block, Buffer<Complex>& image) {
    backend_.upload<Complex>(packLanes(measurement.values, measurement.coils(), block * nufft_.lanes(), nufft_.lanes()),
                             samples_);
    backend_.multiplyRows(samples_, weights_);
    nufft_.adjoint(samples_, image);
}

void WeightedTransform::normal(Buffer<Complex>& image) {
    if (toeplitz_) {
        toeplitz_->apply(image);
        return;
    }
    nufft_.forward(image, samples_);
    backend_.multiplyRows(samples_, weights_);
    nufft_.adjoint(samples_, image);
}

Encoding::Encoding(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape, const CoilMaps& maps,
                   std::span<const float> hertz, std::size_t uses, const Observer& observer)
    : backend_(backend), maps_(maps), transforms_(frames.size()),
      coilImages_(backend.allocate<Complex>(maps.blocks.at(0).size())),
      backProjection_(zeros(backend, volumeOf(shape.matrix) * frames.size())) {
    for (std::size_t frame = 0; frame < frames.size(); ++frame) {
        if (frames[frame].points.empty()) {
            continue;
        }
        transforms_[frame] = std::make_unique<WeightedTransform>(backend, frames[frame], shape, hertz, uses, observer);
        for (std::size_t block = 0; block < maps.blocks.size(); ++block) {
            transforms_[frame]->backProject(frames[frame], block, coilImages_);
            dotRows(backend, maps.blocks[block], coilImages_, {backProjection_, frame, frames.size()}, Store::Add);
        }
        energy_ += frames[frame].energy();
    }
}

bool Encoding::usesToeplitz() const {
    return std::ranges::any_of(transforms_,
                               [](const auto& transform) { return transform && transform->usesToeplitz(); });
}

void Encoding::normal(const Buffer<Complex>& series, Buffer<Complex>& out) {
    const std::size_t frames = transforms_.size();
    if (std::count(transforms_.begin(), transforms_.end(), nullptr) > 0) {
        backend_.clear(out);
    }
    for (std::size_t frame = 0; frame < frames; ++frame) {
        for (std::size_t block = 0; transforms_[frame] && block < maps_.blocks.size(); ++block) {
            scaleRows(backend_, maps_.blocks[block], {series, frame, frames}, coilImages_);
            transforms_[frame]->normal(coilImages_);
            dotRows(backend_, maps_.blocks[block], coilImages_, {out, frame, frames}, storeTerm(block));
        }
    }
}

} // namespace volute
