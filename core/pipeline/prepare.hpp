#pragma once

#include "core/data/sample_store.hpp"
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
    /// For each image, the positions of its readouts in the scan's list.
    std::vector<std::vector<std::size_t>> readoutsOf;
    ImageSpace space;
    Geometry geometry;
    SampleStore samples;
};

/// All that follows from the headers and the trajectory, which the scan gives up. The scan must outlive the result.
PreparedScan layOut(Scan& scan, const Recipe& recipe, Report& report, Observer& observer);

/// The stages that need the samples, which are kept in memory if `hold` is set or the file leaves no choice.
void screenScan(const Scan& scan, const Recipe& recipe, bool hold, PreparedScan& prepared, Backend& backend,
                Report& report, Observer& observer);

/// What an iterative method solves for. A model must hold all that gave signal, so that is the encoded field of view
/// where it is larger than the image's, unless supplied arrays fix the size.
Extent solvedMatrix(const PreparedScan& prepared, const Recipe& recipe);

} // namespace volute
