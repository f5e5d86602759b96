#pragma once

#include "core/data/binning.hpp"
#include "core/data/sample_store.hpp"

namespace volute {

/// Warns of a scan that has less than its header states along any counter, or whose last image is cut short. The scan
/// must have all its readouts. If its own trajectory `fillsKSpace`, missing lines are only a note.
void checkCompleteness(const Scan& scan, const Binning& byCounters, bool fillsKSpace, Findings& findings);

/// Leaves out the points of a trajectory that has dropped to zero while the samples go on, as after a copy that was
/// cut short, or in the padding of a short gradient.
void screenZeroedPoints(const Scan& scan, const SampleStore& samples, Trajectory& trajectory, ThreadPool& pool,
                        Findings& findings);

} // namespace volute
