#pragma once

#include "core/io/raw/readout_walk.hpp"
#include "core/io/raw/scan_request.hpp"

// How the two kinds of input, arrays and records, become a Scan.
namespace volute {

/// A scan whose samples are one array, with its trajectory and weights, and only the selected readouts.
Scan openArrayScan(const ScanRequest& request, Findings& findings);

/// What a sequence says of an array's shape.
struct EventSizes {
    /// The samples that it may have in each coil, the likeliest first.
    std::vector<std::size_t> totals;
    std::size_t longest;
    std::map<AxisRole, std::size_t> axes;
};
/// The rows of an array, as records for a sequence.
Scan openArrayOfEvents(const ScanRequest& request, const EventSizes& events, Findings& findings);

/// Throws the refusal, or notes it for a scan that is only described.
void missTrajectory(const Error& error, const ScanRequest& request, Findings& findings);

/// A Scan::readSamples for this array. Of one that lies plainly in its file, it reads only what it is asked for.
decltype(Scan::readSamples) sampleReader(const StoredArray& array, const ReadoutWalk& walk);

/// Completes a scan that was read record by record: gives it a trajectory from a side file or a generator if it
/// needs one, lays any weights over it, and keeps the selected readouts.
void completeRecordScan(Scan& scan, const ScanRequest& request, Findings& findings);

} // namespace volute
