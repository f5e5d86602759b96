#pragma once

#include "core/pipeline/pipeline.hpp"

namespace volute {

struct PlayedTrajectory {
    /// With the components fastest.
    Array<float> values;
    std::vector<std::size_t> shape;
    Units unit = Units::Radians;
};

/// After all that the recipe does to it. Of a Pulseq file alone, it is every ADC sample in the order of the file, on
/// the sequence's own three axes.
PlayedTrajectory playedTrajectory(const std::string& input, const Recipe& recipe, Units unit, Report& report,
                                  Observer& observer);

} // namespace volute
