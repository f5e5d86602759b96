#pragma once

#include "core/io/output_file.hpp"
#include "core/scan/image.hpp"

namespace volute {

/// NIfTI-1 float32 magnitudes, compressed if the path ends in `.gz`. The sform and qform are set only if the
/// image has an affine. Axes: x, y, z or slice; then those of frame, echo and (in 3D) slab that are longer than 1.
void writeNifti(const std::string& path, const Image& image, Overwrite overwrite);

} // namespace volute
