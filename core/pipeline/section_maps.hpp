#pragma once

#include "core/pipeline/side_images.hpp"
#include "core/pipeline/slice_problem.hpp"

namespace volute {

/// The supplied maps if there are any, and else those that the recipe's method estimates.
StageCache::Maps sectionMaps(Job& job, Backend& backend, const Section& section, const NufftShape& shape,
                             const SuppliedMaps& supplied, Observer& observer);

} // namespace volute
