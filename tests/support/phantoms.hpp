#pragma once

#include "core/simulation/phantom.hpp"
#include "core/simulation/simulation.hpp"
#include "tests/support/scans.hpp"

// Multi-coil scans of the analytic phantom, for the methods that need coil maps.
namespace volute::test {

Scan simulated(const Simulation& simulation);

/// At any points, in radians per pixel, with this deviation of noise.
Acquired acquirePhantom(const Extent& matrix, Array<Point> points, std::size_t samplesPerReadout, std::size_t coils = 8,
                        double noise = 0.01);
/// 64x64 on golden-angle spokes of 128 samples.
Acquired goldenPhantom(std::size_t spokes, std::size_t coils = 8, double noise = 0.01);

/// The relative L2 error of the magnitudes, with no fitted scale.
double magnitudeError(std::span<const Complex> image, std::span<const float> wanted);
double magnitudeError(std::span<const Complex> image, std::span<const Complex> wanted);
/// Of the first volume against the phantom.
double phantomError(const Image& image, std::size_t coils = 8);

/// Golden-angle spokes in each of the partitions that are kept.
Acquired stackOfStars(const Extent& matrix, std::size_t spokes, std::size_t partitions);

} // namespace volute::test
