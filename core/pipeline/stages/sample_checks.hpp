#pragma once

#include "core/pipeline/stages/notes.hpp"
#include "core/pipeline/stages/prepared_scan.hpp"

namespace volute {

/// Reads all samples into memory.
void holdSamples(PreparedScan& prepared, const Recipe& recipe, Observer& observer);

/// Marks the bad samples, and sets the store's coils and scale.
void screenScan(PreparedScan& prepared, const Recipe& recipe, ThreadPool& pool, Notes& notes, Observer& observer);

/// The phase that moves the image's centre, for each position.
std::function<double(std::size_t)> fovShiftPhase(const PreparedScan& prepared, const Recipe& recipe,
                                                 Findings& findings);

/// Says what the range check found, and what the image's resolution cuts off. Refuses under an `error` policy.
void judgeRange(const PreparedScan& prepared, const Recipe& recipe, const RangeCheck& check, Notes& notes);

} // namespace volute
