#pragma once

#include "core/data/image.hpp"

// Where an image's voxels lie when it is shown, alone or beside another.
namespace volute {

/// Some of an image's values as a block of voxels in space: the patient's if that is known, and else one with the
/// image's centre at its origin. Without a voxel size, the image is 256 units wide.
struct Placed {
    const Image* image = nullptr;
    /// The first. A stack of slices takes several.
    std::size_t volume = 0;
    Extent size{1, 1, 1};
    Affine grid;
    /// Set if both images say where they lie, and they do not meet, so that their centres were put together.
    bool isElsewhere = false;

    [[nodiscard]] std::span<const Complex> values() const {
        return std::span(image->values).subspan(volume * volumeOf(image->matrix), volumeOf(size));
    }
    [[nodiscard]] Point placeOf(const Point& voxel) const { return grid.origin + fromComponents(grid.steps, voxel); }
    [[nodiscard]] Point centre() const;
    /// In voxels, and how a step in space changes that.
    [[nodiscard]] Point voxelAt(const Point& place) const { return inVoxels(place - grid.origin); }
    [[nodiscard]] Point inVoxels(const Point& step) const;
    [[nodiscard]] bool contains(const Point& voxel) const;
    /// Nothing if the image does not say.
    [[nodiscard]] std::optional<Pose> pose() const;
};

Placed placeAlone(const Image& image, std::size_t volume);

/// In the space of another: by their positions in the patient where they have those and meet, and else centre on centre
/// and axis along axis. Without a voxel size on either side, they are taken to have one field of view. The slice is
/// chosen here, and the other axes are as in `volume`.
Placed placeBeside(const Image& image, std::size_t volume, const Placed& lead);

} // namespace volute
