#pragma once
#include "core/pipeline/stages/prepared_scan.hpp"

namespace volute {

/// The delays that are given, or else estimated.
Delays findDelays(const PreparedScan& prepared, const DelayChoice& choice, Backend& backend, Findings& findings,
                  Observer& observer);

} // namespace volute
