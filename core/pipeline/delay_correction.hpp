#pragma once

#include "core/pipeline/prepare.hpp"

namespace volute {

/// Moves the trajectory by the recipe's gradient delays, estimating them first if it says so. Returns those used.
Delays correctDelays(const Scan& scan, const DelayChoice& choice, PreparedScan& prepared, Backend& backend,
                     Findings& findings, Observer& observer);

} // namespace volute
