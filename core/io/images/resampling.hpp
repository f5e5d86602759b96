#pragma once

#include "core/base/finding.hpp"
#include "core/data/geometry.hpp"
#include "core/io/images/image_array.hpp"

namespace volute {

/// The voxels of the image that a side input is for.
struct ImageGrid {
    Extent matrix{1, 1, 1};
    Geometry geometry;
};

/// The kind of a side input.
struct Overlay {
    std::size_t channels = 1; ///< values in each voxel
    /// A mask takes the nearest voxel, and the others are interpolated linearly.
    bool isMask = false;
};

/// Of the option that names it.
inline Overlay overlayOf(std::string_view option, std::size_t coils) {
    return {option == "maps" ? coils : 1, option == "support"};
}

/// A NIfTI file that says where it lies is sampled at the grid's
/// voxels, which gives (x, y, z, channel, slice). Any other array comes as it is stored.
ImageArray readOnGrid(const std::string& name, const ImageGrid& grid, const Overlay& overlay, Findings& findings);

/// What that takes beside the file's own array.
double resamplingBytes(const std::string& name, const ImageGrid& grid, const Overlay& overlay);

} // namespace volute
