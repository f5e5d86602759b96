#pragma once

#include "core/pipeline/stages/calibrated_scan.hpp"
#include "core/pipeline/stages/weighting.hpp"

namespace volute {

/// One image with its coils combined. Returns the range of its values.
ValueScan gridImage(const CalibratedScan& scan, std::size_t image, WeightedSamples weighted, double tolerance,
                    Backend& backend, std::span<Complex> out, Observer& observer);

/// Each coil's gridded image; or that of samples that are all 1, with its peak at 1.
Image griddedCoils(const CalibratedScan& scan, const Recipe& recipe, Backend& backend, std::size_t image,
                   bool pointSpread, Observer& observer);

/// Zeros, in the place of this image and with an axis of coils.
Image blankCoilImages(const PreparedScan& prepared, std::size_t image, const Extent& matrix, std::size_t coils);
/// From [voxel][lane] into the coils' volumes, from their voxel `first` on.
void unpackCoils(const Array<Complex>& block, std::size_t lanes, std::size_t firstCoil, double scale, std::size_t first,
                 Image& image);

/// Gridding's density weights at rising positions; NaN where a position is left out.
Array<float> densityWeightsAt(const PreparedScan& prepared, const Recipe& recipe, Backend& backend,
                              std::span<const std::size_t> positions, Observer& observer);

} // namespace volute
