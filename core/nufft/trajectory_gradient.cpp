#include "core/nufft/trajectory_gradient.hpp"

#include "core/compute/operations.hpp"

namespace volute {

TrajectoryGradient::TrajectoryGradient(Backend& backend, Nufft& nufft, const Extent& matrix)
    : backend_(backend), nufft_(nufft), ramped_(backend.allocate<Complex>(volumeOf(matrix) * nufft.lanes())) {
    Array<Complex> ramp(volumeOf(matrix));
    for (std::size_t axis = 0; axis < dimensionsOf(matrix); ++axis) {
        for (std::size_t voxel = 0; voxel < ramp.size(); ++voxel) {
            ramp[voxel] = {0, -static_cast<float>(fromCentre(voxel, matrix)[axis])};
        }
        ramps_.push_back(backend.upload(ramp));
    }
}

void TrajectoryGradient::derivative(std::size_t axis, Input image, Output samples) {
    scaleRows(backend_, image, ramps_.at(axis), ramped_);
    nufft_.forward(ramped_, samples);
}

Array<Point> TrajectoryGradient::pullBack(Input image, Input cotangent) {
    Array<Point> gradient(cotangent.size() / nufft_.lanes());
    Buffer<Complex> slopes = backend_.allocate<Complex>(cotangent.size());
    Buffer<Complex> sums = backend_.allocate<Complex>(gradient.size());
    for (std::size_t axis = 0; axis < ramps_.size(); ++axis) {
        derivative(axis, image, slopes);
        dotRows(backend_, cotangent, slopes, sums);
        const Array<Complex> along = backend_.download(sums);
        for (std::size_t point = 0; point < gradient.size(); ++point) {
            gradient[point][axis] = along[point].real();
        }
    }
    return gradient;
}

} // namespace volute
