#pragma once

#include "core/data/image.hpp"
#include "core/io/file/output_file.hpp"

namespace volute {

/// Their endings, without the dot.
std::vector<std::string> exportFormats();

/// Refuses a name whose ending is not a known format or cannot hold this part, and a path that cannot be written.
/// Call it before long work.
void requireExportable(const std::string& path, ImagePart part, Overwrite overwrite, bool bids = false);

/// The files, or the folder, that exporting to this path writes. Only NIfTI has a BIDS sidecar.
std::vector<std::string> exportedFiles(const std::string& path, bool bids);

/// The memory that writing this format takes beside the image.
std::size_t exportBytesPerVoxel(const std::string& path, ImagePart part);

/// Writes the format that the name ends in: .nii, .nii.gz, .npy, .cfl, .h5, .png or .dcm. It appears at the commit.
/// An image that is not finite is never written.
void stageImage(const std::string& path, const Image& image, Outputs& outputs);
void exportImage(const std::string& path, const Image& image, Overwrite overwrite);

} // namespace volute
