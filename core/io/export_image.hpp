#pragma once

#include "core/io/output_file.hpp"
#include "core/scan/image.hpp"

namespace volute {

/// Refuses a name whose ending is not a known format.
void requireImageFormat(const std::string& path);

/// The files that exporting to this path writes.
std::vector<std::string> exportedFiles(const std::string& path);

/// Writes the format that the name ends in: .nii, .nii.gz, .npy, .cfl or .png.
void exportImage(const std::string& path, const Image& image, Overwrite overwrite);

} // namespace volute
