#pragma once

#include "core/screening/screening.hpp"

namespace volute {

/// Cuts each image's readouts, in the order of the file, into frames of `perFrame`; in a stack, that many in each
/// partition. Those that do not fill a last frame belong to no image.
void regroupFrames(const Scan& scan, const CheckedTrajectory& trajectory, std::size_t perFrame, ImageGroups& groups,
                   Findings& findings);

} // namespace volute
