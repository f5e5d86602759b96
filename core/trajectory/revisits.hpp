#pragma once

#include "core/base/thread_pool.hpp"
#include "core/data/binning.hpp"

namespace volute {

/// How many frames lie between a frame and the nearest one with a sample at or beside a cell, as a mean over the frames
/// and the cells of inner k-space. Those cells hold the contrast of all but small parts of the body, so a change is
/// followed only if it lasts several times as long. Of the first slice and echo.
double framesToNearestVisit(const Scan& scan, const Trajectory& trajectory, const Binning& frames, ThreadPool& pool);

/// Whether most images of the first slice are joined by a chain of shared cells in inner k-space. Low rank cannot
/// complete a matrix whose known entries fall apart into blocks, as those of lines that are interleaved in time do.
bool imagesAreLinked(const Scan& scan, const Trajectory& trajectory, const Binning& images, ThreadPool& pool);

} // namespace volute
