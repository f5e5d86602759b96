#pragma once

#include "core/recipe/recipe.hpp"

namespace volute {

/// The space that the scan was designed for, from the options first and then the header.
StatedSpace encodedSpace(const Scan& scan, const Recipe& recipe, std::size_t dimensions);

/// The image to make, and how it relates to the encoded space.
struct ImageSpace {
    Extent matrix{1, 1, 1};
    std::optional<Point> fovMm;
    std::optional<Point> encodedFovMm;
    /// Radians per image pixel for one radian per encoded pixel: the ratio of the pixel sizes.
    Point fromEncoded{1, 1, 1};
    /// sqrt(V / V₀), which keeps the intensity when the matrix changes.
    double gain = 1;

    [[nodiscard]] std::optional<Point> voxelMm() const;
};

ImageSpace imageSpace(const Scan& scan, const Recipe& recipe, const Extent& encodedMatrix, Findings& findings);

} // namespace volute
