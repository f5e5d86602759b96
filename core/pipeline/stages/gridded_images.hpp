#pragma once

#include "core/pipeline/stages/calibrated_scan.hpp"
#include "core/pipeline/stages/weighting.hpp"

namespace volute {

/// One image with its coils combined. Returns the range of its values.
ValueScan gridImage(const CalibratedScan& scan, std::size_t image, WeightedSamples weighted, double tolerance,
                    Backend& backend, std::span<Complex> out, Observer& observer);

/// The gridded image of each of the file's coils, with zeros for those that are left out; or that of samples that are
/// all 1, with its peak at 1.
Image griddedCoils(const CalibratedScan& calibrated, const Recipe& recipe, Backend& backend, std::size_t image,
                   bool pointSpread, Observer& observer);

/// Gridding's density weights at rising positions; NaN where a position is left out.
Array<float> densityWeightsAt(const PreparedScan& prepared, const Recipe& recipe, Backend& backend,
                              std::span<const std::size_t> positions, Observer& observer);

} // namespace volute
