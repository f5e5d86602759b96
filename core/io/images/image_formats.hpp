#pragma once

#include "core/data/image.hpp"
#include "core/io/arrays/stored_array.hpp"
#include "core/io/file/output_file.hpp"
#include "core/io/images/reference.hpp"

namespace volute {

/// An 8-bit picture of the magnitude or phase, x to the right and y downwards. A volume shows its three central planes;
/// slices, echoes and frames are tiled, all in one grey scale.
void writePng(const std::string& path, const Image& image, Outputs& outputs);
/// What that writes.
Array<std::byte> encodePng(const Image& image);

/// NIfTI-1 float32 or complex64, compressed if the path ends in `.gz`, with the recipe as a comment extension. The
/// sform and qform are set only if the image has an affine. Axes: x, y, z or slice; then those of heart, breathing,
/// frame, echo and (in 3D) slab that are longer than 1.
void writeNifti(const std::string& path, const Image& image, Outputs& outputs);

/// NAME.json, for NAME.nii or NAME.nii.gz.
std::string sidecarPath(const std::string& path);
/// What BIDS calls the image's times and settings, in seconds. What is not known is left out.
std::string bidsSidecar(const Image& image);

/// From the sform, or else the qform. Nothing if the file is not NIfTI-1 or NIfTI-2.
std::optional<Reference> readNiftiReference(const std::string& path);

/// A value is slope · stored + intercept.
struct NiftiArray {
    StoredArray array;
    double slope = 1;
    double intercept = 0;
    std::optional<Affine> affine;
};
/// Nothing if the file is not NIfTI-1 or NIfTI-2.
std::optional<NiftiArray> openNiftiArray(const std::string& path);

/// A folder with a file for each plane. They are MR images if the image has poses and a voxel size, and otherwise
/// secondary captures, since an MR image must state an orientation. A placed plane is turned and flipped as a
/// radiologist reads it. Equal images give equal bytes.
void writeDicom(const std::string& path, const Image& image, Outputs& outputs);

bool isNifti(const std::string& path);
bool isDicom(const std::string& path);
/// Whether `writeDicom` wrote this file.
bool isOwnDicom(const std::string& path);

/// Its series' UID; empty for any other file.
std::string dicomSeriesOf(const std::string& path);

/// The files must be one series of parallel, evenly spaced, single-frame images. `path` is for messages.
Reference readDicomReference(const std::vector<std::string>& files, const std::string& path);

/// The pixels of those files, without a geometry: x along the rows, and z as `affine` then has it.
Image readDicomImage(const std::vector<std::string>& files, const std::string& path, std::optional<Affine>& affine);

} // namespace volute
