#pragma once

#include "core/pipeline/stages/section_maps.hpp"

// What is worked out beside a solve, only if it is to be saved.
namespace volute {

/// Copies the middle of a larger array.
void crop(std::span<const Complex> from, const Extent& fromSize, std::span<Complex> to, const Extent& toSize);

/// Of zeros, with the file's coils on its fastest axis.
Image blankMaps(const PreparedScan& prepared);

/// Writes a section's sensitivities into that image, for the file's coils, in such a way that mixing them as the job
/// does gives the same ones back.
void storeMaps(const Array<Complex>& sensitivities, const Extent& matrix, double scale, const Section& section,
               const CalibratedScan& scan, Image& maps);

/// (|x| - |x - part|) · |toImage|, for each voxel.
Array<Complex> changeOfMagnitude(Array<Complex> x, const Array<Complex>& part, const Array<Complex>& toImage);

/// The same measurements with white noise of this deviation on top, which differs with the seed.
std::vector<Measurement> withNoise(std::span<const Measurement> measurements, double deviation, std::uint64_t seed);

/// The root of the mean of each voxel's and its neighbours' variance, apart from those that have none, times `unit`.
Array<Complex> smoothedDeviation(std::span<const float> variance, const Extent& matrix, double unit);

/// Times the root sum of squares of [voxel][coil] sensitivities, and their scale.
Array<Complex> asCoilsSee(Array<Complex> image, const Array<Complex>& sensitivities, double scale);

} // namespace volute
