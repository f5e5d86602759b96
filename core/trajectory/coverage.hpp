#pragma once

#include "core/base/thread_pool.hpp"
#include "core/data/binning.hpp"

namespace volute {

/// Warns of images whose k-space has a hole: a place far emptier than others at its radius or beyond, or a centre
/// without samples. Even undersampling and partial Fourier are not holes.
void reportGaps(const Scan& scan, const Trajectory& trajectory, const Binning& binning, ThreadPool& pool,
                Findings& findings, bool isRegrouped = false);

} // namespace volute
