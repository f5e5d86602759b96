#pragma once

#include "core/base/memory.hpp"
#include "core/base/types.hpp"

#include <cstdint>
#include <span>

// The transform as its definition writes it, in double precision. Images have x fastest.
namespace volute::selftest {

Array<Complex> exactForward(std::span<const Complex> image, const Extent& matrix, std::span<const Point> points);
Array<Complex> exactAdjoint(std::span<const Complex> samples, const Extent& matrix, std::span<const Point> points);

/// One voxel of that.
Complex exactAdjointAt(std::size_t voxel, std::span<const Complex> samples, const Extent& matrix,
                       std::span<const Point> points);

/// ‖actual - expected‖ / ‖expected‖; NaN if the sizes differ.
double relativeError(std::span<const Complex> actual, std::span<const Complex> expected);
bool sameBits(std::span<const Complex> a, std::span<const Complex> b);

Array<Complex> noise(std::size_t count, std::uint64_t seed);
/// Uniform in [-π, π) on each of the matrix's axes.
Array<Point> randomPoints(std::size_t count, const Extent& matrix, std::uint64_t seed);

} // namespace volute::selftest
