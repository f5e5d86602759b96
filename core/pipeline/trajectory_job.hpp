#pragma once

#include "core/pipeline/pipeline.hpp"

namespace volute {

/// What was written.
struct PlayedTrajectory {
    /// With the components last.
    std::vector<std::size_t> shape;
    Units unit = Units::Radians;
};

/// The stages up to `range`, for a scan or for an array that is a trajectory alone.
std::shared_ptr<const PreparedScan> prepareTrajectory(const std::string& input, const Recipe& recipe, Report& report,
                                                      Observer& observer);

/// For an input that holds only a trajectory: its points as they were stored, planned and played, with their range
/// checked.
std::shared_ptr<const PreparedScan> examineTrajectory(const std::string& input, const Recipe& recipe, Report& report,
                                                      Observer& observer);

/// Writes it as NPY, after all that the recipe does to it. Of a Pulseq file alone, it is every ADC sample in the order
/// of the file, on the sequence's own three axes.
PlayedTrajectory writeTrajectory(OutputFile& file, const std::string& input, const Recipe& recipe, Units unit,
                                 Report& report, Observer& observer);

} // namespace volute
