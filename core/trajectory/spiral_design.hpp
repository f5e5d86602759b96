#pragma once

#include "core/base/memory.hpp"
#include "core/base/types.hpp"

#include <map>
#include <string>

namespace volute {

/// A variable-density spiral, in the units of ISMRMRD's HargreavesVDS2000 description.
struct SpiralDesign {
    std::size_t interleaves = 0;
    double samplingSeconds = 0;
    double gradientGaussPerCm = 0;
    double slewGaussPerCmPerSecond = 0;
    /// FOV(r) = Σ fovCm[n] · r^n, with r in 1/cm.
    std::vector<double> fovCm;
    double radiusPerCm = 0;

    /// Refuses values that no scanner has: converters write this description for any spiral.
    static SpiralDesign from(const std::map<std::string, double>& parameters);

    /// The first arm in 1/cm, from the centre until it reaches its radius or has `mostSamples`.
    [[nodiscard]] Array<std::complex<double>> arm(std::size_t mostSamples) const;
};

} // namespace volute
