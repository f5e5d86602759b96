#pragma once

#include "core/screening/screening.hpp"

namespace volute {

/// Warns of images whose k-space has a hole: a place far emptier than others at its radius or beyond, or a centre
/// without samples. Even undersampling and partial Fourier are not holes. `readoutsOf` lists each image's readouts.
void reportGaps(const Scan& scan, const CheckedTrajectory& trajectory, const Extent& encodedMatrix,
                const std::vector<std::vector<std::size_t>>& readoutsOf, Findings& findings);

} // namespace volute
