#pragma once

#include "core/data/image.hpp"
#include "core/io/file/output_file.hpp"
#include "core/io/raw/scan_request.hpp"

namespace volute {

/// Whether FILE:NAME in an HDF5 file means ISMRMRD, and not a plain array.
bool isIsmrmrd(const std::string& path, const std::string& name);

/// The scan must state its encoded matrix and field of view. Equal scans give equal bytes.
void writeIsmrmrd(const std::string& path, const Scan& scan, const std::string& trajectoryType, Overwrite overwrite,
                  Observer& observer);

/// One ISMRMRD image for each slice, echo and frame, in /dataset/image_0.
void writeIsmrmrdImages(const std::string& path, const Image& image, Outputs& outputs);

} // namespace volute
