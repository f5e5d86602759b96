#pragma once

#include "core/pipeline/prepare.hpp"

namespace volute {

/// The delays that are given, or else estimated.
Delays findDelays(const Scan& scan, const DelayChoice& choice, const PreparedScan& prepared, Backend& backend,
                  Findings& findings, Observer& observer);

} // namespace volute
