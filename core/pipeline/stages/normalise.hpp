#pragma once
#include "core/data/trajectory.hpp"
#include "core/recipe/recipe.hpp"

namespace volute {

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
NormalisedScan normalise(Scan& scan, const Recipe& recipe, Findings& findings);

} // namespace volute
