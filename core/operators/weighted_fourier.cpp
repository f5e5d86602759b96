#include "core/operators/weighted_fourier.hpp"

#include "core/nufft/nufft.hpp"

namespace volute {

WeightedFourier::WeightedFourier(Backend& backend, const Measurement& measurement, const NufftShape& shape,
                                 std::span<const float> hertz, std::size_t uses, const Observer& observer)
    : LinearOperator(backend, {shape.matrix, 1, shape.lanes}, {{measurement.points.size(), 1, 1}, 1, shape.lanes}),
      measurement_(&measurement), shape_(shape), hertz_(hertz), observer_(observer) {
    if (shape.lanes == 0) {
        throw std::logic_error("the operator's lanes are not set");
    }
    if (hertz.empty() && toeplitzIsFaster(backend, shape, measurement.points.size(), uses)) {
        toeplitz_ = planToeplitz(backend, measurement.points, measurement.weights, shape, shape.lanes, observer);
    }
}

WeightedFourier::Direct& WeightedFourier::direct() {
    if (!direct_) {
        direct_.emplace(Direct{{backend(), measurement_->points, shape_, {hertz_, measurement_->seconds}, observer_},
                               backend().upload(measurement_->weights),
                               backend().allocate<Complex>(range().values())});
    }
    return *direct_;
}

RealInput WeightedFourier::rootWeights() {
    if (!rootWeights_) {
        Array<float> roots = measurement_->weights;
        std::ranges::for_each(roots, [](float& weight) { weight = std::sqrt(weight); });
        rootWeights_ = backend().upload(roots);
    }
    return *rootWeights_;
}

void WeightedFourier::forward(Input image, Output samples) {
    unweighted().forward(image, samples);
    backend().multiplyRows(samples, rootWeights());
}

void WeightedFourier::adjoint(Input samples, Output image) {
    const Output weighted = direct().samples;
    backend().copy(samples, weighted);
    backend().multiplyRows(weighted, rootWeights());
    unweighted().adjoint(weighted, image);
}

void WeightedFourier::normal(Input image, Output out) {
    backend().copy(image, out);
    normalInPlace(out);
}

void WeightedFourier::normalInPlace(Output image) {
    if (toeplitz_) {
        toeplitz_->apply(image);
        return;
    }
    auto& [fourier, weights, samples] = direct();
    fourier.forward(image, samples);
    backend().multiplyRows(samples, weights);
    fourier.adjoint(samples, image);
}

void WeightedFourier::normalMapped(const MappedImage& from, const CombinedImage& to) {
    if (toeplitz_) {
        toeplitz_->applyMapped(from, to);
        return;
    }
    auto& [fourier, weights, samples] = direct();
    fourier.plain().forwardMapped(from, samples);
    backend().multiplyRows(samples, weights);
    fourier.plain().adjointCombined(samples, to);
}

double WeightedFourier::loadWeighted(std::size_t block) {
    auto& [fourier, weights, samples] = direct();
    const double energy =
        uploadBlock(backend(), measurement_->rows, block * shape_.lanes, shape_.lanes, samples, measurement_->weights);
    backend().multiplyRows(samples, weights);
    return energy;
}

double WeightedFourier::backProject(std::size_t block, Output image) {
    const double energy = loadWeighted(block);
    unweighted().adjoint(direct().samples, image);
    return energy;
}

double WeightedFourier::backProjectCombined(std::size_t block, const CombinedImage& to) {
    const double energy = loadWeighted(block);
    unweighted().plain().adjointCombined(direct().samples, to);
    return energy;
}

void WeightedFourier::keepOnlyNormal() {
    if (toeplitz_) {
        direct_.reset();
    }
}

} // namespace volute
