#pragma once

#include "core/compute/operations.hpp"

#include <functional>

namespace volute {

/// lambda · R(x), for a convex R. Lambda is in the data's units.
struct Penalty {
    double lambda = 0;
    /// v ← argmin ½ ‖x - v‖² + t · R(x), without allocating. Null for R(x) = ½ ‖x‖², which solvers treat exactly.
    std::function<void(Output v, double t)> prox;
};

inline Penalty tikhonovPenalty(double lambda) { return {lambda}; }

/// Soft thresholding of Haar details, averaged over every shift of the wavelet grid (Coifman and Donoho 1995). That is
/// the prox of the proximal average of their L1 norms, so it needs no random shifts and the iteration settles.
Penalty waveletPenalty(Backend& backend, const Shape& shape, double lambda);

struct TimeWeight {
    NextFrames next;
    double weight = 1;
};

/// Isotropic total variation in space, times `spaceWeight`, plus the L1 norm of the differences along each axis of
/// time. The prox takes a few steps on the dual (Chambolle 2004), which go on from those of the call before.
Penalty variationPenalty(Backend& backend, const Shape& shape, double lambda, double spaceWeight = 1,
                         const std::vector<TimeWeight>& times = {});

/// The nuclear norms of small patches through all frames, as the proximal average over a few shifts of their grid. Each
/// is weighted by the largest singular value that noise of deviation 1 would have.
Penalty lowRankPenalty(Backend& backend, const Shape& shape, double lambda);

} // namespace volute
