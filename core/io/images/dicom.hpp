#pragma once

#include "core/data/image.hpp"
#include "core/io/file/output_file.hpp"
#include "core/io/images/reference.hpp"

namespace volute {

/// A folder with a file for each plane. They are MR images if the image has poses and a voxel size, and otherwise
/// secondary captures, since an MR image must state an orientation. Equal images give equal bytes.
void writeDicom(const std::string& path, const Image& image, Outputs& outputs);

/// The files must be one series of parallel, evenly spaced, single-frame images. `path` is for messages.
Reference readDicomReference(const std::vector<std::string>& files, const std::string& path);

} // namespace volute
