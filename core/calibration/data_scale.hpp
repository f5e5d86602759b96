#pragma once

#include "core/operators/measurement.hpp"

namespace volute {

/// What the samples say of the image's size and of the noise, so that a lambda need not depend on their units.
struct DataScale {
    /// The image's root mean square.
    double scale = 0;
    /// The deviation of a complex sample's noise, over `scale`.
    double noise = 0;
    /// The part of k-space, within the trajectory's k-max, that the samples of one frame cover.
    double coverage = 1;
    /// The residual that this noise alone would leave.
    double noiseResidual = 0;

    [[nodiscard]] double noiseInImage() const { return noise * std::sqrt(coverage); }
};

/// Of measurements that are to be treated alike. So many of them are weighted to fill k-space together.
DataScale estimateScale(std::span<const Measurement> measurements, const Extent& matrix, std::size_t together = 1);

} // namespace volute
