#pragma once

#include "core/io/raw/readout_walk.hpp"

namespace volute {

/// A Scan::readSamples for this array. Of one that lies plainly in its file, it reads only what it is asked for.
decltype(Scan::readSamples) sampleReader(const StoredArray& array, const ReadoutWalk& walk);

} // namespace volute
