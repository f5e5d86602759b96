#pragma once

#include "core/compute/backend.hpp"
#include "core/network/model.hpp"

// What follows from a first image, and then holds for all that a network does with it.
namespace volute {

/// 1 for each voxel that a network works on.
using Support = Array<std::uint8_t>;

/// What a network is told of a scan, and what its training is compared with.
struct Conditions {
    /// The deviation of the noise in Aᴴ y.
    double noise = 0;
    /// The same, if all that the `wavelet` image leaves of the samples were noise.
    double misfit = 0;
    /// The part of the matrix's k-space that the samples cover, and their k-max over π.
    double coverage = 1;
    double reach = 1;
};

/// The mean magnitude weighted by itself, which air does not lower.
double levelOf(std::span<const Complex> image);

/// As real parts, for the filters below.
Array<Complex> magnitudesOf(const Array<Complex>& image);

/// An image goes into a model times gain · conj(phase).
struct ImageFrame {
    Array<Complex> phase;
    /// At least Transforms::leastLevel times the noise.
    double level = 0;
    float gain = 1;
};

/// `noise` is the image's. `unit` leads from its values to those of the scan, for a model that is not normalised.
ImageFrame frameOf(Backend& backend, const network::Transforms& transforms, const Array<Complex>& image,
                   const Extent& matrix, double noise = 0, double unit = 1);

/// Where the image, smoothed, is above this magnitude, and a margin round that.
Support supportOf(Backend& backend, const Array<Complex>& image, const Extent& matrix, double threshold);

/// 1 well inside the support. It falls smoothly to 0 within the margin, but not towards the grid's own border.
Array<float> fadeOf(Backend& backend, const Support& support, const Extent& matrix);

/// Without what lies well beyond these frequencies, in radians per pixel along each axis.
Array<Complex> bandLimited(Backend& backend, const Array<Complex>& image, const Extent& matrix, const Point& kMax);

/// By a Gaussian of this deviation in voxels, with zeros beyond the grid.
Array<Complex> smoothed(Backend& backend, const Array<Complex>& image, const Extent& matrix, double width);

} // namespace volute
