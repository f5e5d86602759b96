#include "core/analysis/placement.hpp"

namespace volute {
namespace {

Point middleOf(const Extent& size) {
    return -Point{fromCentre(0, size[0]), fromCentre(0, size[1]), fromCentre(0, size[2])};
}

void moveVoxelTo(Placed& placed, const Point& voxel, const Point& place) {
    placed.grid.origin = place - fromComponents(placed.grid.steps, voxel);
}

bool overlaps(const Placed& placed, const Placed& lead) {
    return placed.contains(placed.voxelAt(lead.centre())) || lead.contains(lead.voxelAt(placed.centre()));
}

/// Of those from `first` on, the one whose plane passes nearest to the lead's centre.
Placed nearestSlice(const Image& image, std::size_t first, const Placed& lead) {
    const auto heightOf = [&](const Placed& slice) {
        return std::abs(slice.voxelAt(lead.centre())[2] - middleOf(slice.size)[2]);
    };
    Placed nearest = placeAlone(image, first);
    for (std::size_t slice = 1; slice < image.slices(); ++slice) {
        nearest = std::ranges::min(nearest, placeAlone(image, first + slice), {}, heightOf);
    }
    return nearest;
}

/// With its first slice in `volume`. Nothing unless it meets the lead.
std::optional<Placed> byPosition(const Image& image, std::size_t volume, const Placed& lead) {
    const bool isFlat = dimensionsOf(lead.size) == 2;
    if (const auto stack = image.geometry.affine(image.matrix); stack && !isFlat) {
        const Placed whole{
            &image, volume, {image.matrix[0], image.matrix[1], image.matrix[2] * image.slices()}, *stack};
        return overlaps(whole, lead) ? std::optional(whole) : std::nullopt;
    }
    Placed nearest = nearestSlice(image, volume, lead);
    const double tilt = length(cross(nearest.grid.poseAt({}).directions[2], lead.grid.poseAt({}).directions[2]));
    if (dimensionsOf(nearest.size) == 3) {
        // A slice may lie outside a volume that the rest of its stack passes through.
        return lead.image->slices() > 1 || overlaps(nearest, lead) ? std::optional(nearest) : std::nullopt;
    }
    if (tilt > 0.01 || !overlaps(nearest, lead)) {
        return std::nullopt;
    }
    nearest.grid.origin = nearest.grid.origin + nearest.voxelAt(lead.centre())[2] * nearest.grid.steps[2];
    return nearest;
}

} // namespace

Point Placed::centre() const { return placeOf(middleOf(size)); }

Point Placed::inVoxels(const Point& step) const {
    const auto along = [&](const Point& axis) { return dot(step, axis) / dot(axis, axis); };
    return {along(grid.steps[0]), along(grid.steps[1]), along(grid.steps[2])};
}

bool Placed::contains(const Point& voxel) const {
    const auto fits = [&](std::size_t axis) {
        return voxel[axis] >= -0.5 && voxel[axis] < static_cast<double>(size[axis]) - 0.5;
    };
    return fits(0) && fits(1) && fits(2);
}

std::optional<Pose> Placed::pose() const {
    const std::vector<Pose>& poses = image->geometry.poses;
    return poses.empty() ? std::nullopt
                         : std::optional(poses[std::min(image->axes.along(AxisKind::Slice, volume), poses.size() - 1)]);
}

Placed placeAlone(const Image& image, std::size_t volume) {
    Placed placed{&image, volume, image.matrix};
    const double unit = 256 / static_cast<double>(image.matrix[0]);
    Point spacing = image.geometry.voxelMm.value_or(Point{unit, unit, unit});
    spacing[2] = spacing[2] > 0 ? spacing[2] : spacing[0];
    const Pose pose = placed.pose().value_or(Pose{{}, unitDirections});
    for (std::size_t axis = 0; axis < 3; ++axis) {
        placed.grid.steps[axis] = spacing[axis] * pose.directions[axis];
    }
    moveVoxelTo(placed, middleOf(placed.size), pose.position);
    return placed;
}

Placed placeBeside(const Image& image, std::size_t volume, const Placed& lead) {
    const std::size_t first = volume - image.axes.along(AxisKind::Slice, volume);
    const bool haveSizes = image.geometry.voxelMm && lead.image->geometry.voxelMm;
    const bool havePlaces = haveSizes && !image.geometry.poses.empty() && lead.pose();
    if (const auto placed = havePlaces ? byPosition(image, first, lead) : std::nullopt) {
        return *placed;
    }
    const std::size_t slice = lead.image->axes.along(AxisKind::Slice, lead.volume);
    Placed placed =
        havePlaces ? nearestSlice(image, first, lead) : placeAlone(image, first + std::min(slice, image.slices() - 1));
    placed.isElsewhere = havePlaces;
    const Directions own = placed.grid.poseAt({}).directions;
    const Directions leading = lead.grid.poseAt({}).directions;
    // Planes that face the same way keep the patient's sides.
    const bool keepsSides = havePlaces && (dimensionsOf(image.matrix) == 3 || length(cross(own[2], leading[2])) < 0.01);
    for (std::size_t axis = 0; axis < 3 && !keepsSides; ++axis) {
        const double stretched = length(lead.grid.steps[axis]) * static_cast<double>(lead.size[axis]) /
                                 static_cast<double>(placed.size[axis]);
        placed.grid.steps[axis] = (haveSizes ? length(placed.grid.steps[axis]) : stretched) * leading[axis];
    }
    Point middle = middleOf(placed.size);
    // A file may hold as z what the lead has as slices.
    middle[2] = lead.size[2] == 1 && placed.size[2] == lead.image->slices() ? static_cast<double>(slice) : middle[2];
    moveVoxelTo(placed, middle, lead.centre());
    return placed;
}

} // namespace volute
