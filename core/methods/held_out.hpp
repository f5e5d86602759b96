#pragma once

#include "core/operators/linear_operator.hpp"
#include "core/operators/measurement.hpp"

// Whether a change to an image brings it closer to samples that neither has seen. See docs/learned.md.
namespace volute {

/// A tenth of the samples, in stretches that are whole readouts if there are many, and parts of them if not.
struct HeldOut {
    Measurement kept;
    Measurement held;
    /// For each held sample.
    Array<std::uint32_t> stretchOf;
    std::size_t stretches = 0;
    double kMax = 0;
};

/// The measurement must outlive the result. Nothing if it has too few samples for a test.
std::optional<HeldOut> holdOut(const Measurement& measurement, const Extent& matrix);

/// Of a change, the share that is borne out: in each band of k-space, and by how much more in each region.
struct Strengths {
    static constexpr std::size_t bands = 3;

    std::array<double, bands> inBands{};
    std::vector<double> inRegions;
    double kMax = 0;
    /// How much closer the whole change comes to the held samples, in dB.
    double gainDb = 0;
    /// The most by which it leads away from them in any part, in standard errors; and which part that is.
    double loss = 0;
    std::string lostIn;
};

/// The parts that are compared: the whole, the bands and the regions.
inline constexpr std::size_t heldOutTests = 13;

/// `held` is the model of the held samples. The image and its change come from the kept ones alone.
Strengths strengthsOf(const HeldOut& split, LinearOperator& held, const Array<Complex>& image,
                      const Array<Complex>& change);

/// Multiplies each band of a change, at each voxel, by its strength, from 0 to 1.
void applyStrengths(Backend& backend, const Strengths& strengths, const Extent& matrix, Array<Complex>& change);

} // namespace volute
