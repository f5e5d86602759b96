#pragma once

#include "core/base/types.hpp"

#include <optional>
#include <vector>

namespace volute {

/// Of the image's x, y and z: read, phase and slice.
using Directions = std::array<Point, 3>;

inline constexpr Directions unitDirections{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};

/// The vector that has these components along the directions, and the reverse.
constexpr Point fromComponents(const Directions& axes, const Point& parts) {
    return parts[0] * axes[0] + parts[1] * axes[1] + parts[2] * axes[2];
}
constexpr Point componentsAlong(const Directions& axes, const Point& vector) {
    return {dot(axes[0], vector), dot(axes[1], vector), dot(axes[2], vector)};
}

/// The centre and directions of a slice or volume, in the patient's LPS millimetres.
struct Pose {
    Point position{};
    Directions directions{};

    /// False for the zeros that simulators write.
    [[nodiscard]] bool isValid() const;
    [[nodiscard]] bool sameAs(const Pose& other) const;
};

/// Two directions that are nearly unit vectors at right angles, made exactly so.
std::pair<Point, Point> orthonormal(const Point& first, const Point& second);

/// LPS(i, j, k) = origin + i · steps[0] + j · steps[1] + k · steps[2]
struct Affine {
    Point origin{};
    std::array<Point, 3> steps{};

    /// The pose of a slice or volume whose centre is this voxel.
    [[nodiscard]] Pose poseAt(const Extent& voxel) const;
};

struct Geometry {
    /// The third value is the slice thickness in 2D, and 0 where that is unknown.
    std::optional<Point> voxelMm;
    /// One for each slice, or none.
    std::vector<Pose> poses;

    /// Along the image's own axes.
    void moveCentre(const Point& mm);

    /// Places a volume, or the 2D slices as one stack. Nothing without poses and a voxel size, or if the slices
    /// are not parallel and evenly spaced.
    [[nodiscard]] std::optional<Affine> affine(const Extent& matrix) const;
};

} // namespace volute
