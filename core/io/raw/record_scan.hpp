#pragma once

#include "core/io/raw/scan_request.hpp"

namespace volute {

/// Completes a scan that was read record by record: gives it a trajectory from a side file or a generator if it
/// needs one, lays any weights over it, and keeps the selected readouts.
void completeRecordScan(Scan& scan, const ScanRequest& request, Findings& findings);

} // namespace volute
