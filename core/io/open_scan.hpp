#pragma once

#include "core/io/raw/scan_request.hpp"

namespace volute {

/// Opens any supported input read-only, and lays its trajectory and weights over its readouts.
Scan openScan(const ScanRequest& request, Findings& findings, Observer& observer);

/// A trajectory without data, as a scan whose samples cannot be read.
Scan openTrajectory(const std::string& name);
/// Whether the input is a sequence, or one array that runs as a trajectory does.
bool holdsOnlyTrajectory(const std::string& name);
/// The axis of that array along which its readouts run.
std::size_t sampleAxisOfTrajectory(const std::string& name);

/// The files on disk that an array's name stands for, as far as they can be told without opening them.
std::vector<std::string> filesNamedBy(const std::string& name);
/// The same for a scan, with the files that belong to it, and perhaps the Pulseq file that it finds beside it.
std::vector<std::string> filesOfScan(const std::string& name, bool withSequence);

} // namespace volute
