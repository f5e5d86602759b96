#pragma once

#include "core/base/types.hpp"

#include <optional>
#include <vector>

namespace volute {

/// The centre and directions of a slice or volume, in the patient's LPS millimetres.
struct Pose {
    Point position{};
    std::array<Point, 3> directions{}; ///< read, phase, slice

    /// False for the zeros that simulators write.
    [[nodiscard]] bool isValid() const;
    [[nodiscard]] bool sameAs(const Pose& other) const;
};

/// LPS(i, j, k) = origin + i · steps[0] + j · steps[1] + k · steps[2]
struct Affine {
    Point origin{};
    std::array<Point, 3> steps{};
};

struct Geometry {
    /// The third value is the slice thickness in 2D, and 0 where that is unknown.
    std::optional<Point> voxelMm;
    /// One for each slice, or none.
    std::vector<Pose> poses;

    /// Places a volume, or the 2D slices as one stack. Nothing without poses and a voxel size, or if the slices
    /// are not parallel and evenly spaced.
    [[nodiscard]] std::optional<Affine> affine(const Extent& matrix) const;
};

} // namespace volute
