#pragma once

#include "core/base/thread_pool.hpp"
#include "core/data/trajectory.hpp"
#include "core/recipe/recipe.hpp"

namespace volute {

/// The space that the scan was designed for, from the options first and then the header.
StatedSpace encodedSpace(const Scan& scan, const Recipe& recipe, std::size_t dimensions);

/// Nothing unless the scan's format fixes its trajectory's unit.
std::optional<UnitDecision> statedUnits(const Scan& scan, const StatedSpace& encoded);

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

struct NormalisedScan {
    Trajectory trajectory;
    /// How the stored one was read.
    UnitDecision units;
    ThirdColumnReading thirdColumn;
    /// Weights from an array or a third column, on their own scale; empty if there are none.
    Array<float> weights;
    std::string weightsName;
};

/// The units stage: the trajectory in radians per encoded pixel, every point still marked good. It takes the
/// trajectory and the weights out of the scan, since a copy would be a large part of the job's memory.
NormalisedScan normalise(Scan& scan, const Recipe& recipe, ThreadPool& pool, Findings& findings);

} // namespace volute
