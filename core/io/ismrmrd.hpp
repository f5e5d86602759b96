#pragma once

#include "core/io/output_file.hpp"
#include "core/scan/scan.hpp"

namespace volute {

/// Reads the header, and the imaging readouts with their trajectory, which is left empty if they have none or it
/// is not wanted. An empty `group` means the usual one.
Scan openIsmrmrd(const std::string& path, const std::string& group, bool withTrajectory, Findings& findings,
                 Observer& observer);

/// The scan must state its encoded matrix and field of view. Equal scans give equal bytes.
void writeIsmrmrd(const std::string& path, const Scan& scan, const std::string& trajectoryType, Overwrite overwrite,
                  Observer& observer);

} // namespace volute
