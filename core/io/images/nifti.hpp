#pragma once

#include "core/data/image.hpp"
#include "core/io/arrays/stored_array.hpp"
#include "core/io/file/output_file.hpp"
#include "core/io/images/reference.hpp"

namespace volute {

/// NIfTI-1 float32 or complex64, compressed if the path ends in `.gz`, with the recipe as a comment extension. The
/// sform and qform are set only if the image has an affine. Axes: x, y, z or slice; then those of frame, echo and
/// (in 3D) slab that are longer than 1.
void writeNifti(const std::string& path, const Image& image, Outputs& outputs);

/// From the sform, or else the qform. Nothing if the file is not NIfTI-1 or NIfTI-2.
std::optional<Reference> readNiftiReference(const std::string& path);

/// A value is slope · stored + intercept.
struct NiftiArray {
    StoredArray array;
    double slope = 1;
    double intercept = 0;
};
/// Nothing if the file is not NIfTI-1 or NIfTI-2.
std::optional<NiftiArray> openNiftiArray(const std::string& path);

} // namespace volute
