#pragma once

#include "core/io/raw/scan_request.hpp"

namespace volute {

/// A scan whose samples are one array, with its trajectory and weights, and only the selected readouts.
Scan openArrayScan(const ScanRequest& request, Findings& findings);

} // namespace volute
