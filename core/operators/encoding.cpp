#include "core/operators/encoding.hpp"

#include "core/compute/operations.hpp"
#include "core/compute/watch.hpp"
#include "core/nufft/nufft.hpp"

#include <numeric>

namespace volute {
namespace {

std::size_t sampleCount(std::span<const Measurement> frames) {
    return std::transform_reduce(frames.begin(), frames.end(), std::size_t{0}, std::plus{},
                                 [](const Measurement& frame) { return frame.points.size(); });
}

} // namespace

Encoding::Encoding(Backend& backend, std::span<const Measurement> frames, const NufftShape& shape, CoilMaps& maps,
                   std::span<const float> hertz, std::size_t uses, const Observer& observer, SharedPlans* shared)
    : ScanOperator(backend, {shape.matrix, frames.size()},
                   {{sampleCount(frames) * shape.blocks(), 1, 1}, 1, shape.lanes}),
      maps_(maps.blocks), fused_(hertz.empty()) {
    if (shared != nullptr && shared->coils == shape.coils) {
        transforms_ = shared->transforms;
    }
    transforms_.resize(frames.size());
    for (std::size_t frame = 0; frame < frames.size(); ++frame) {
        if (transforms_[frame]) {
            transforms_[frame]->measure(frames[frame]);
        } else if (!frames[frame].points.empty()) {
            transforms_[frame] =
                std::make_shared<WeightedFourier>(backend, frames[frame], shape, hertz, uses, observer);
        }
    }
    if (shared != nullptr) {
        *shared = {shape.coils, transforms_};
    }
    // Last, so that the planning of a Toeplitz form does not come on top of it.
    if (!fused_) {
        coilImages();
    }
}

Output Encoding::coilImages() {
    if (!coilImages_) {
        coilImages_ = backend().allocate<Complex>(volumeOf(domain().matrix) * range().lanes);
    }
    return *coilImages_;
}

PlanBytes Encoding::bytesNeeded(const Backend& backend, const NufftShape& shape, std::size_t frames,
                                std::size_t samplesInFrame, std::size_t segments, std::size_t uses) {
    const PlanBytes nufft = FourierOperator::bytesNeeded(backend, samplesInFrame, shape, segments);
    const Footprint direct = nufft.kept + backend.footprintOf(bytesOf(samplesInFrame, sizeof(float))) +
                             backend.complexBytes(samplesInFrame, shape.lanes);
    const Footprint block = backend.complexBytes(volumeOf(shape.matrix), segments > 0 ? shape.lanes : 0);
    const Footprint images = block + backend.complexBytes(volumeOf(shape.matrix), frames);
    if (segments > 0 || !toeplitzIsFaster(backend, shape, samplesInFrame, uses)) {
        return {.kept = frames * direct + nufft.shared + images, .planning = nufft.planning};
    }
    // The host's plans have one scratch between them, and a GPU's have one for each shape.
    const PlanBytes filter = toeplitzBytes(backend, samplesInFrame, shape);

    return {.kept = frames * filter.kept + mostOf(filter.shared, onHost(nufft.shared.host)) + images,
            .planning = mostOf(Footprint{filter.planning.host - images.host, filter.planning.device - images.device},
                               direct + Footprint{nufft.planning.host, nufft.shared.device})};
}

template <class Visit> void Encoding::forEachBlock(const Visit& visit) {
    std::size_t first = 0;
    for (std::size_t frame = 0; frame < frames(); ++frame) {
        for (std::size_t block = 0; transforms_[frame] && block < maps_.count(); ++block) {
            visit(*transforms_[frame], frame, block, first);
            first += transforms_[frame]->range().values();
        }
    }
}

void Encoding::forward(Input series, Output samples) {
    forEachBlock([&](WeightedFourier& transform, std::size_t frame, std::size_t block, std::size_t first) {
        scaleRows(backend(), maps_[block], series.part(frame, frames()), coilImages());
        transform.forward(coilImages(), samples.subview(first, transform.range().values()));
    });
}

void Encoding::adjoint(Input samples, Output series) {
    backend().clear(series);
    forEachBlock([&](WeightedFourier& transform, std::size_t frame, std::size_t block, std::size_t first) {
        transform.adjoint(samples.subview(first, transform.range().values()), coilImages());
        dotRows(backend(), maps_[block], coilImages(), series.part(frame, frames()), Store::Add);
    });
}

void Encoding::normal(Input series, Output out) {
    for (std::size_t frame = 0; frame < frames(); ++frame) {
        normalOfFrame(frame, series.part(frame, frames()), out.part(frame, frames()));
    }
}

void Encoding::normalOfFrame(std::size_t frame, Input image, Output out) {
    WeightedFourier* transform = transforms_.at(frame).get();
    if (transform == nullptr) {
        backend().clear(out);
        return;
    }
    for (std::size_t block = 0; block < maps_.count(); ++block) {
        if (fused_) {
            transform->normalMapped({maps_[block], image}, {maps_[block], out, storeTerm(block)});
        } else {
            scaleRows(backend(), maps_[block], image, coilImages());
            transform->normalInPlace(coilImages());
            dotRows(backend(), maps_[block], coilImages(), out, storeTerm(block));
        }
    }
}

BackProjection Encoding::backProject() {
    BackProjection data{zeros(backend(), domain().values())};
    forEachBlock([&](WeightedFourier& transform, std::size_t frame, std::size_t block, std::size_t /*first*/) {
        const Output image = Output(data.image).part(frame, frames());
        if (fused_) {
            data.energy += transform.backProjectCombined(block, {maps_[block], image, Store::Add});
        } else {
            data.energy += transform.backProject(block, coilImages());
            dotRows(backend(), maps_[block], coilImages(), image, Store::Add);
        }
        if (block + 1 == maps_.count()) {
            transform.keepOnlyNormal();
        }
    });
    watch(backend(), data.image, {"the back-projected samples", domain().matrix});
    return data;
}

} // namespace volute
