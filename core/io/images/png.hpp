#pragma once

#include "core/data/image.hpp"
#include "core/io/file/output_file.hpp"

namespace volute {

/// An 8-bit picture of the magnitude or phase, x to the right and y downwards. A volume shows its three central planes;
/// slices, echoes and frames are tiled, all in one grey scale.
void writePng(const std::string& path, const Image& image, Outputs& outputs);

} // namespace volute
