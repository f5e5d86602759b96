#include "core/nufft/trajectory_gradient.hpp"

#include "core/compute/operations.hpp"

namespace volute {

TrajectoryGradient::TrajectoryGradient(Backend& backend, Nufft& nufft, const Extent& matrix)
    : backend_(backend), nufft_(nufft), ramped_(backend.allocate<Complex>(volumeOf(matrix) * nufft.lanes())) {
    Array<Complex> ramp(volumeOf(matrix));
    for (std::size_t axis = 0, run = 1; axis < dimensionsOf(matrix); run *= matrix[axis++]) {

        for (auto next = ramp.begin(); next != ramp.end();) {
            for (std::size_t n = 0; n < matrix[axis]; ++n) {
                next = std::fill_n(next, run, Complex(0, -static_cast<float>(fromCentre(n, matrix[axis]))));
            }
        }
        ramps_.push_back(backend.upload(ramp));
    }
}

void TrajectoryGradient::derivative(std::size_t axis, Input image, Output samples) {
    scaleRows(backend_, image, ramps_.at(axis), ramped_);
    nufft_.forward(ramped_, samples);
}

void TrajectoryGradient::pullBack(Input image, Input cotangent, Output slopes, Output gradient, Store store) {
    for (std::size_t axis = 0; axis < ramps_.size(); ++axis) {
        derivative(axis, image, slopes);
        dotRows(backend_, cotangent, slopes, gradient.part(axis, ramps_.size()), store);
    }
}

} // namespace volute
