#pragma once

#include "core/io/arrays/stored_array.hpp"
#include "core/io/raw/pulseq/sorting.hpp"

// An array may have an axis for a sequence's slices, echoes, frames, averages or partitions, in whatever order those
// were played. On such an axis an event lies where its label puts it, or else in the order of first appearance.
namespace volute::pulseq {

/// How many of each the sequence has, where that is more than one.
std::map<AxisRole, std::size_t> sizesOfAxes(const Playback& playback, const Sorting& sorting);

/// Puts an array's rows in the order of the sequence's events. Refuses axes that do not fit it.
void orderAsPlayed(std::vector<Readout>& rows, const Playback& playback, const Sorting& sorting);

} // namespace volute::pulseq
