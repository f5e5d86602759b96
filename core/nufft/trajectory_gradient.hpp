#pragma once

#include "core/nufft/nufft.hpp"

namespace volute {

/// Derivatives of the forward transform with respect to its points, for one block of coils:
///
///     ∂y[j] / ∂k[j][axis] = forward(-i (n - c)[axis] · x)[j]        (Wang and Fessler 2023)
///
/// Being transforms themselves, they have the period 2π and are finite at every finite point. The derivative of the
/// gridding kernel, which is neither accurate nor smooth, plays no part.
class TrajectoryGradient {
public:
    /// The backend and the Nufft must outlive this object.
    TrajectoryGradient(Backend& backend, Nufft& nufft, const Extent& matrix);

    void derivative(std::size_t axis, Input image, Output samples);
    /// The real part of `gradient`, which is [axis][point], is that of Re Σ conj(cotangent) · forward(image), summed
    /// over the lanes. `slopes` is scratch of the cotangent's size.
    void pullBack(Input image, Input cotangent, Output slopes, Output gradient, Store store);

private:
    Backend& backend_;
    Nufft& nufft_;
    std::vector<Buffer<Complex>> ramps_;
    Buffer<Complex> ramped_;
};

} // namespace volute
