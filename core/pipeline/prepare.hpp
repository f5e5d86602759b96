#pragma once

#include "core/pipeline/image_space.hpp"
#include "core/pipeline/normalise.hpp"

// The stages before any transform: read, units, screen, correct and range.
namespace volute {

/// Opens the input with the arrays that the recipe names.
Scan readScan(const std::string& input, const Recipe& recipe, Report& report, Observer& observer);

/// Every file that a job with this input and recipe will read.
std::vector<std::string> inputFiles(const std::string& input, const Recipe& recipe);

struct PreparedScan : NormalisedScan {
    ImageGroups groups;
    ImageSpace space;
    Geometry geometry;
    ScreenedSamples samples;
};

/// Everything that `volute info` reports, and all that a method needs. The scan gives up its trajectory.
PreparedScan prepare(Scan& scan, const Recipe& recipe, Backend& backend, Report& report, Observer& observer);

} // namespace volute
