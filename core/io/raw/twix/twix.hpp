#pragma once

#include "core/io/file/input_file.hpp"
#include "core/io/raw/scan_request.hpp"

namespace volute {

/// Twix has no signature, so this goes by whether its first lengths lead to something plausible.
bool looksLikeTwix(const InputFile& file);

/// Reads the protocol and the imaging readouts' headers of a Siemens VB, VD, VE or XA file. `measurement` counts
/// from 0; an empty one means the last, since those before it are adjustments.
Scan openTwix(const std::string& path, const std::string& measurement, const ScanRequest& request, Findings& findings,
              Observer& observer);

} // namespace volute
