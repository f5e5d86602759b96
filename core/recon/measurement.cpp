#include "core/recon/measurement.hpp"

#include "core/nufft/density.hpp"
#include "core/scan/screening.hpp"

namespace volute {

double Measurement::energy() const {
    const std::size_t count = coils();
    double sum = 0;
    for (std::size_t sample = 0; sample < points.size(); ++sample) {
        double row = 0;
        for (const Complex value : std::span(values).subspan(sample * count, count)) {
            row += squaredSize(value);
        }
        sum += weights[sample] * row;
    }
    return sum;
}

Array<Complex> packLanes(std::span<const Complex> rows, std::size_t coils, std::size_t first, std::size_t lanes) {
    Array<Complex> block(rows.size() / coils * lanes);
    for (std::size_t row = 0; row < rows.size() / coils; ++row) {
        std::copy_n(&rows[row * coils + first], std::min(lanes, coils - first), &block[row * lanes]);
    }
    return block;
}

Measurement centreOf(Backend& backend, std::span<const Measurement> frames, const Extent& matrix, const Extent& smaller,
                     Observer& observer) {
    Measurement centre;
    for (const Measurement& frame : frames) {
        const std::size_t coils = frame.coils();
        for (std::size_t sample = 0; sample < frame.points.size(); ++sample) {
            Point k = frame.points[sample];
            bool onUpperBorder = false; // which a Cartesian matrix has as its lower one
            for (std::size_t axis = 0; axis < 3; ++axis) {
                k[axis] *= static_cast<double>(matrix[axis]) / static_cast<double>(smaller[axis]);
                onUpperBorder = onUpperBorder || k[axis] > pi * (1 - 1e-6);
            }
            if (!isOutOfRange(k) && !onUpperBorder) {
                centre.points.push_back(k);
                std::copy_n(&frame.values[sample * coils], coils, std::back_inserter(centre.values));
            }
        }
    }
    if (centre.points.empty()) {
        throw refusal("no sample lies near the centre of k-space, so the coils cannot be calibrated",
                      "Check the trajectory, or give the coil maps with --maps.");
    }
    centre.weights = preconditioningWeights(backend, centre.points, smaller, observer);
    return centre;
}

} // namespace volute
