#pragma once

#include "core/io/raw/pulseq/paths.hpp"

namespace volute::pulseq {

/// What each ADC event is for, and to which image it belongs. Labels decide where they vary, and else the timing.
struct Sorting {
    /// One for each event, with its role, counters and times.
    std::vector<Readout> readouts;
    Planes planes;
    /// Its repetition time, flip angle and echo times.
    Study::Technique technique;
};

Sorting sortEvents(const Playback& playback, Findings& findings);

} // namespace volute::pulseq
