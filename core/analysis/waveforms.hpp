#pragma once

#include "core/data/gradient_peak.hpp"
#include "core/data/trajectory.hpp"

// What a trajectory asks of the gradients while it is sampled, and how sharp an image it can give.
namespace volute {

/// G = dk/dt / γ, on the trajectory's own axes.
struct GradientScale {
    Point pixelMm{};
    /// γ / 2π, of the proton unless the header says otherwise.
    double hertzPerTesla = 42.577478e6;

    GradientScale(const Point& encodedPixelMm, const Study& study);
};

/// For each sample of a run: in mT/m, and its slew in T/m/s.
struct GradientWaveform {
    std::vector<Point> gradient;
    std::vector<Point> slew;
};
/// Differences span about 10 µs, the usual raster of gradients, since a finer step would take each corner of theirs for
/// a far higher slew. Empty without a dwell time.
GradientWaveform gradientsOf(const Trajectory& trajectory, std::size_t run, const GradientScale& scale);

/// Of the gradient and of its slew, each with its run.
std::array<GradientPeak, 2> gradientPeaks(const Trajectory& trajectory, const GradientScale& scale);

/// The point-spread function along one axis, |Σ w·exp(i k x)| / Σ w.
struct SpreadProfile {
    static constexpr double stepPixels = 0.05;
    static constexpr double reachPixels = 8;

    /// From the peak outwards.
    std::vector<double> values;
    /// The full width at half maximum, in pixels. Nothing if it does not fall that far within the reach.
    std::optional<double> width;
};
/// The points are in radians per pixel, within ±π.
SpreadProfile spreadAlong(std::span<const Point> points, std::span<const float> weights, std::size_t axis);

} // namespace volute
