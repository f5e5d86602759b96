#include "core/operators/subspace.hpp"

#include "core/compute/operations.hpp"

namespace volute {

SubspaceEncoding::SubspaceEncoding(Backend& backend, Measurement all, Matrix basis, const NufftShape& shape,
                                   CoilMaps& maps, std::span<const float> hertz, const Observer& observer)
    : ScanOperator(backend, {shape.matrix, basis.columns},
                   {{all.points.size() * shape.blocks(), 1, 1}, 1, shape.lanes}),
      all_(std::move(all)), basis_(std::move(basis)), shape_(shape), maps_(maps.blocks), hertz_(hertz),
      observer_(observer), toeplitz_(hertz.empty() && shape.allowsToeplitz
                                         ? planToeplitz(backend, all_.points, weightMatrix(), shape, observer)
                                         : nullptr),
      coilImages_(backend.allocate<Complex>(domain().values() * shape.lanes)) {}

PlanBytes SubspaceEncoding::bytesNeeded(const Backend& backend, const NufftShape& shape, std::size_t rank, bool isReal,
                                        std::size_t samples, std::size_t segments) {
    const PlanBytes nufft = FourierOperator::bytesNeeded(backend, samples, shape, segments);
    const Footprint direct = nufft.running() + backend.complexBytes(samples, rank + 1 + 2 * shape.lanes);
    const Footprint held = onHost(samples, sizeof(Point) + 3 * sizeof(float)) +
                           backend.complexBytes(volumeOf(shape.matrix), rank, shape.lanes + 1);
    if (segments > 0 || !shape.allowsToeplitz) {
        return {.kept = held + direct, .planning = nufft.planning};
    }
    const PlanBytes filter = toeplitzBytes(backend, samples, shape, {rank, isReal});
    return {.kept = held + filter.running(), .planning = mostOf(filter.planning, direct + nufft.planning)};
}

// Each sample has the matrix w · conj(φ) φᵀ.
WeightMatrix SubspaceEncoding::weightMatrix() const {
    const auto valuesOf = [this](std::size_t entry) {
        const bool isImaginary = entry >= realEntry(rank(), 0);
        entry -= isImaginary ? realEntry(rank(), 0) : 0;
        std::size_t row = 0;
        while (realEntry(row + 1, 0) <= entry) {
            ++row;
        }
        const std::size_t column = entry - realEntry(row, 0);
        Array<Complex> values(all_.points.size());
        for (std::size_t sample = 0; sample < values.size(); ++sample) {
            const std::size_t time = all_.timePoints[sample];
            const Wide both = std::conj(basis_(time, row + (isImaginary ? 1 : 0))) * basis_(time, column);
            values[sample] = all_.weights[sample] * static_cast<float>(isImaginary ? both.imag() : both.real());
        }
        return values;
    };
    return {rank(), basis_.isReal(), valuesOf};
}

SubspaceEncoding::Direct& SubspaceEncoding::direct() {
    if (!direct_) {
        const std::size_t samples = all_.points.size();
        std::vector<Buffer<Complex>> factors;
        Array<Complex> values(samples);
        for (std::size_t k = 0; k <= rank(); ++k) {
            for (std::size_t sample = 0; sample < samples; ++sample) {
                values[sample] =
                    std::sqrt(all_.weights[sample]) * (k < rank() ? Complex(basis_(all_.timePoints[sample], k)) : 1);
            }
            factors.push_back(backend().upload(values));
        }
        direct_.emplace(Direct{{backend(), all_.points, shape_, {hertz_, all_.seconds}, observer_},
                               std::move(factors),
                               backend().allocate<Complex>(samples * shape_.lanes),
                               backend().allocate<Complex>(samples * shape_.lanes)});
    }
    return *direct_;
}

void SubspaceEncoding::forwardBlock(std::size_t block, Input coefficients, Output samples) {
    auto& [fourier, factors, term, sum] = direct();
    const Output images = Output(coilImages_).part(0, rank());
    for (std::size_t k = 0; k < rank(); ++k) {
        scaleRows(backend(), maps_[block], coefficients.part(k, rank()), images);
        fourier.forward(images, term);
        scaleRows(backend(), term, factors[k], samples, Factor::Plain, storeTerm(k));
    }
}

void SubspaceEncoding::adjointBlock(std::size_t block, Input samples, Output coefficients) {
    auto& [fourier, factors, term, sum] = direct();
    const Output images = Output(coilImages_).part(0, rank());
    for (std::size_t k = 0; k < rank(); ++k) {
        scaleRows(backend(), samples, factors[k], term, Factor::Conjugate);
        fourier.adjoint(term, images);
        dotRows(backend(), maps_[block], images, coefficients.part(k, rank()), storeTerm(block));
    }
}

void SubspaceEncoding::forward(Input coefficients, Output samples) {
    for (std::size_t block = 0; block < maps_.count(); ++block) {
        forwardBlock(block, coefficients, samples.part(block, maps_.count()));
    }
}

void SubspaceEncoding::adjoint(Input samples, Output coefficients) {
    for (std::size_t block = 0; block < maps_.count(); ++block) {
        adjointBlock(block, samples.part(block, maps_.count()), coefficients);
    }
}

void SubspaceEncoding::normal(Input coefficients, Output out) {
    const Output images = coilImages_;
    for (std::size_t block = 0; block < maps_.count(); ++block) {
        if (!toeplitz_) {
            forwardBlock(block, coefficients, direct().sum);
            adjointBlock(block, direct().sum, out);
            continue;
        }
        for (std::size_t k = 0; k < rank(); ++k) {
            scaleRows(backend(), maps_[block], coefficients.part(k, rank()), images.part(k, rank()));
        }
        toeplitz_->apply(images);
        for (std::size_t k = 0; k < rank(); ++k) {
            dotRows(backend(), maps_[block], images.part(k, rank()), out.part(k, rank()), storeTerm(block));
        }
    }
}

BackProjection SubspaceEncoding::backProject() {
    BackProjection data{backend().allocate<Complex>(domain().values())};
    for (std::size_t block = 0; block < maps_.count(); ++block) {
        const Output samples = direct().sum;
        data.energy += uploadBlock(backend(), all_.rows, block * shape_.lanes, shape_.lanes, samples, all_.weights);
        scaleRows(backend(), samples, direct().factors.back(), samples);
        adjointBlock(block, samples, data.image);
    }
    if (toeplitz_) {
        direct_.reset();
    }
    watch(backend(), data.image, {"the back-projected samples", domain().matrix});
    return data;
}

} // namespace volute
