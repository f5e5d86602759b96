#pragma once

#include "core/base/thread_pool.hpp"
#include "core/data/binning.hpp"

namespace volute {

/// The widest hole in an image's k-space: a place far emptier than others at its radius or beyond, or a centre without
/// samples. Even undersampling and partial Fourier are not holes.
struct Gap {
    Point centre;         ///< in radians per pixel
    double cells = 0;     ///< from there to the nearest sample
    std::size_t position; ///< of that sample
};

/// One for each bin that has a hole.
std::vector<Gap> findGaps(const Scan& scan, const Trajectory& trajectory, const Binning& binning, ThreadPool& pool);

} // namespace volute
