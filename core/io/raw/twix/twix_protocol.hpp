#pragma once

#include "core/data/scan.hpp"

namespace volute {

/// What Volute needs from the text before a twix measurement's readouts.
struct TwixProtocol {
    StatedSpace encoded;
    StatedSpace intended;
    std::string trajectoryType; ///< in ISMRMRD's words
    double dwellMicroseconds = 0;
    bool isVolume = false;
    bool embeddedCalibration = false;
    std::optional<Ramps> ramps;
    Study study;
    std::optional<double> echoSpacingMs;
};

/// Nothing unless Pulseq's interpreter played the scan. Older ones keep no MD5, which is then empty.
std::optional<std::string> pulseqHashIn(const std::string& contents);

/// A Cartesian scan's encoded space includes the oversampling of its readout and its phase encoding. Sequences
/// that play their own gradients also call themselves Cartesian, so that holds only if `mayBeCartesian`.
TwixProtocol parseTwixProtocol(const std::string& contents, bool mayBeCartesian, bool hasSequence, Findings& findings);

} // namespace volute
