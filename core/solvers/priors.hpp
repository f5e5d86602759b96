#pragma once

#include "core/compute/operations.hpp"

namespace volute {

/// A convex penalty R, known by its proximal map. Applying it allocates nothing.
class Prior {
public:
    virtual ~Prior() = default;
    /// series ← argmin ½ ‖x - series‖² + strength · R(x)
    virtual void shrink(Buffer<Complex>& series, double strength) = 0;
};

/// Soft thresholding of Haar details, averaged over every shift of the wavelet grid (Coifman and Donoho 1995). That is
/// the proximal map of the proximal average of their L1 norms, so it needs no random shifts and the iteration settles.
std::unique_ptr<Prior> makeWaveletPrior(Backend& backend, const SeriesShape& shape);

/// Isotropic total variation in space, times `spaceWeight`, plus the L1 norm of the differences between frames. The
/// map is found by a few steps on the dual, which go on from those of the call before.
std::unique_ptr<Prior> makeVariationPrior(Backend& backend, const SeriesShape& shape, double spaceWeight);

} // namespace volute
