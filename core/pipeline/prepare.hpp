#pragma once

#include "core/pipeline/image_space.hpp"
#include "core/pipeline/report.hpp"

// The stages before any transform: read, units, screen and range.
namespace volute {

/// Opens the input with the arrays that the recipe names.
Scan readScan(const std::string& input, const Recipe& recipe, Report& report, Observer& observer);

/// Every file that a job with this input and recipe will read.
std::vector<std::string> inputFiles(const std::string& input, const Recipe& recipe);

struct NormalisedScan {
    CheckedTrajectory trajectory;
    Extent encodedMatrix{1, 1, 1};
    /// Weights from an array or a third column, on their own scale; empty if there are none.
    Array<float> weights;
    std::string weightsName;
};

/// The units stage: the trajectory in radians per encoded pixel, every point still marked good.
NormalisedScan normalise(const Scan& scan, const Recipe& recipe, Report& report);

struct PreparedScan : NormalisedScan {
    ImageGroups groups;
    ImageSpace space;
    Geometry geometry;
    ScreenedSamples samples;
};

/// Everything that `volute info` reports, and all that a method needs.
PreparedScan prepare(const Scan& scan, const Recipe& recipe, Report& report, Observer& observer);

} // namespace volute
