#include "core/operators/array_encoding.hpp"

#include "core/compute/operations.hpp"

namespace volute {

Output BlockScratch::take(Use use, std::size_t values) {
    if (const auto held = blocks_.find(use); held == blocks_.end() || held->second.size() < values) {
        blocks_.erase(use);
        blocks_.emplace(use, backend_.allocate<Complex>(values));
    }
    return Output(blocks_.at(use)).subview(0, values);
}

ArrayEncoding::ArrayEncoding(BlockScratch& scratch, ArrayModel model, const Observer& observer)
    : scratch_(scratch), backend_(scratch.backend()), model_(std::move(model)), observer_(observer) {
    try {
        if (!model_.hertz.empty()) {
            const auto [first, last] = std::ranges::minmax(model_.seconds);
            FourierOperator::segmentsFor(model_.hertz, last - first);
        }
    } catch (const Error& error) {
        throw refusal(error.what(),
                      "Check that the map is in Hz and the times in seconds, and mask the noise outside the object.");
    }
    if (!model_.weights.empty()) {
        Backend::requireSize(model_.weights.size(), model_.points.size());
        weights_ = backend_.upload(model_.weights);
    }
}

void ArrayEncoding::setMaps(const StridedInput& maps) {
    maps.require(model_.matrix, maps.lanes);
    coils_ = maps.lanes;
    maps_.clear();
    const std::size_t lanes = plansFor(0).shape.lanes;
    for (std::size_t first = 0; first < coils_; first += lanes) {
        packLanes(backend_, maps.some(first, lanes),
                  maps_.emplace_back(backend_.allocate<Complex>(volumeOf(model_.matrix) * lanes)));
    }
}

ArrayEncoding::Plans& ArrayEncoding::plansFor(std::size_t images) {
    // On a GPU each width has a grid of its own.
    constexpr std::size_t mostKept = 3;
    NufftShape shape{model_.matrix, coils_ > 0 ? coils_ : images, model_.tolerance};
    std::size_t& width = widths_[shape.coils];
    shape.lanes = width = width > 0 ? width : Nufft::lanesFor(backend_, model_.points.size(), shape);
    if (!plans_.contains(width) && plans_.size() == mostKept) {
        plans_.clear();
    }
    Plans& plans = plans_[width];
    // No choice may follow from the calls that came before.
    shape.coils = width;
    plans.shape = shape;
    return plans;
}

FourierOperator& ArrayEncoding::fourierOf(Plans& plans) {
    if (!plans.fourier) {
        plans.fourier.emplace(backend_, model_.points, plans.shape, OffResonance{model_.hertz, model_.seconds},
                              observer_);
    }
    return *plans.fourier;
}

Input ArrayEncoding::asBlock(const StridedInput& array, std::size_t lanes, Use use) {
    if (array.isBlock(lanes)) {
        return array.asBlock();
    }
    const Output block = scratch_.take(use, volumeOf(array.size) * lanes);
    packLanes(backend_, array, block);
    return block;
}

template <class Fill>
void ArrayEncoding::fillBlock(const StridedOutput& array, std::size_t lanes, Use use, const Fill& fill) {
    if (array.isBlock(lanes)) {
        fill(array.asBlock());
        return;
    }
    const Output block = scratch_.take(use, volumeOf(array.size) * lanes);
    fill(block);
    unpackLanes(backend_, block, array);
}

StridedInput ArrayEncoding::coilImagesOf(Input image, std::size_t block) {
    const Output coils = scratch_.take(Use::CoilImages, maps_[block].size());
    scaleRows(backend_, maps_[block], image, coils);
    return StridedInput::ofBlock(coils, model_.matrix, coils.size() / image.size());
}

/// fill(block, coil images)
template <class Fill>
void ArrayEncoding::combineCoils(const StridedOutput& image, std::size_t lanes, const Fill& fill) {
    fillBlock(image, 1, Use::Sum, [&](Output sum) {
        for (std::size_t block = 0; block < maps_.size(); ++block) {
            const Output coils = scratch_.take(Use::CoilImages, maps_[block].size());
            fill(block, StridedOutput::ofBlock(coils, model_.matrix, lanes));
            dotRows(backend_, maps_[block], coils, sum, storeTerm(block));
        }
    });
}

void ArrayEncoding::toSamples(Plans& plans, const StridedInput& images, const StridedOutput& samples) {
    FourierOperator& fourier = fourierOf(plans);
    fillBlock(samples, fourier.lanes(), Use::Samples, [&](Output block) {
        if (fourier.segments() > 0 || !fourier.plain().transform().forwardStrided(images, block)) {
            fourier.forward(asBlock(images, fourier.lanes(), Use::CoilImages), block);
        }
    });
}

void ArrayEncoding::toImages(Plans& plans, const StridedInput& samples, const StridedOutput& images) {
    FourierOperator& fourier = fourierOf(plans);
    const Input block = asBlock(samples, fourier.lanes(), Use::Samples);
    if (fourier.segments() > 0 || !fourier.plain().transform().adjointStrided(block, images)) {
        fillBlock(images, fourier.lanes(), Use::CoilImages, [&](Output out) { fourier.adjoint(block, out); });
    }
}

/// Both sides may be the same block.
void ArrayEncoding::filter(Plans& plans, const StridedInput& images, const StridedOutput& out, Normal form) {
    constexpr std::size_t typicalUses = 20;
    const std::size_t count = model_.points.size();
    const std::size_t lanes = plans.shape.lanes;
    if (!plans.toeplitzIsFaster) {
        plans.toeplitzIsFaster = toeplitzIsFaster(backend_, plans.shape, count, typicalUses);
    }
    if (!model_.hertz.empty() || (form == Normal::Faster && !*plans.toeplitzIsFaster)) {
        const Output samples = scratch_.take(Use::Samples, count * lanes);
        toSamples(plans, images, StridedOutput::ofBlock(samples, {count, 1, 1}, lanes));
        if (weights_) {
            backend_.multiplyRows(samples, *weights_);
        }
        toImages(plans, StridedInput::ofBlock(samples, {count, 1, 1}, lanes), out);
        return;
    }
    if (!plans.toeplitz) {
        plans.toeplitz = planToeplitz(backend_, model_.points, weights_ ? model_.weights : Array<float>(count, 1),
                                      plans.shape, lanes, observer_);
    }
    if (!plans.toeplitz->applyStrided(images, out)) {
        fillBlock(out, lanes, Use::CoilImages, [&](Output block) {
            if (&images.values.storage() != &block.storage()) {
                packLanes(backend_, images, block);
            }
            plans.toeplitz->apply(block);
        });
    }
}

void ArrayEncoding::forward(const StridedInput& images, const StridedOutput& samples) {
    Backend::requireSize(samples.lanes, images.lanes * std::max<std::size_t>(coils_, 1));
    Plans& plans = plansFor(images.lanes);
    const std::size_t lanes = plans.shape.lanes;
    for (std::size_t first = 0; coils_ == 0 && first < images.lanes; first += lanes) {
        toSamples(plans, images.some(first, lanes), samples.some(first, lanes));
    }
    for (std::size_t index = 0; coils_ > 0 && index < images.lanes; ++index) {
        const Input image = asBlock(images.some(index, 1), 1, Use::Image);
        for (std::size_t block = 0; block < maps_.size(); ++block) {
            toSamples(plans, coilImagesOf(image, block),
                      samples.some(index * coils_, coils_).some(block * lanes, lanes));
        }
    }
}

void ArrayEncoding::adjoint(const StridedInput& samples, const StridedOutput& images) {
    Backend::requireSize(samples.lanes, images.lanes * std::max<std::size_t>(coils_, 1));
    Plans& plans = plansFor(images.lanes);
    const std::size_t lanes = plans.shape.lanes;
    for (std::size_t first = 0; coils_ == 0 && first < images.lanes; first += lanes) {
        toImages(plans, samples.some(first, lanes), images.some(first, lanes));
    }
    for (std::size_t index = 0; coils_ > 0 && index < images.lanes; ++index) {
        combineCoils(images.some(index, 1), lanes, [&](std::size_t block, const StridedOutput& coils) {
            toImages(plans, samples.some(index * coils_, coils_).some(block * lanes, lanes), coils);
        });
    }
}

void ArrayEncoding::normal(const StridedInput& images, const StridedOutput& out, Normal form) {
    Backend::requireSize(out.lanes, images.lanes);
    Plans& plans = plansFor(images.lanes);
    const std::size_t lanes = plans.shape.lanes;
    for (std::size_t first = 0; coils_ == 0 && first < images.lanes; first += lanes) {
        filter(plans, images.some(first, lanes), out.some(first, lanes), form);
    }
    for (std::size_t index = 0; coils_ > 0 && index < images.lanes; ++index) {
        const Input image = asBlock(images.some(index, 1), 1, Use::Image);
        combineCoils(out.some(index, 1), lanes, [&](std::size_t block, const StridedOutput& coils) {
            filter(plans, coilImagesOf(image, block), coils, form);
        });
    }
}

void ArrayEncoding::pullBack(const StridedInput& images, const StridedInput& cotangent, Output gradient) {
    Backend::requireSize(cotangent.lanes, images.lanes);
    if (coils_ > 0 || !model_.hertz.empty()) {
        throw std::logic_error("only the plain transform has a gradient for its points");
    }
    Plans& plans = plansFor(images.lanes);
    const std::size_t lanes = plans.shape.lanes;
    if (!plans.gradient) {
        plans.gradient.emplace(backend_, fourierOf(plans).plain(), model_.matrix);
    }
    for (std::size_t first = 0; first < images.lanes; first += lanes) {
        plans.gradient->pullBack(asBlock(images.some(first, lanes), lanes, Use::CoilImages),
                                 asBlock(cotangent.some(first, lanes), lanes, Use::Samples),
                                 scratch_.take(Use::Slopes, model_.points.size() * lanes), gradient, storeTerm(first));
    }
}

} // namespace volute
