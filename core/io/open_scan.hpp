#pragma once

#include "core/io/axis_matching.hpp"
#include "core/scan/scan.hpp"

namespace volute {

/// Arrays are named FILE or FILE:NAME; an empty name means "look in the input".
struct ScanRequest {
    std::string input;
    std::string trajectory;
    std::string weights;
    std::vector<AxisRole> axes;
};

/// Opens any supported input read-only, and lays its trajectory and weights over its readouts.
Scan openScan(const ScanRequest& request, Findings& findings, Observer& observer);

/// A trajectory without data, as a scan whose samples cannot be read.
Scan openTrajectory(const std::string& name);

/// The files on disk that an array's name stands for, as far as they can be told without opening them.
std::vector<std::string> filesNamedBy(const std::string& name);

} // namespace volute
