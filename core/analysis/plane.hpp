#pragma once

#include "core/data/image.hpp"

// One plane of an image as real values, and what is measured on it.
namespace volute {

enum class ShownPart : std::uint8_t { Magnitude, Phase, Real, Imaginary };

/// A value that is not finite stays so in every part.
float partOf(Complex value, ShownPart part);

struct PlaneAxes {
    std::size_t across = 0;
    std::size_t down = 1;
    std::size_t normal = 2;
};
inline constexpr std::array<PlaneAxes, 3> orthogonalPlanes{{{0, 1, 2}, {0, 2, 1}, {1, 2, 0}}};

struct Plane {
    std::size_t width = 0;
    std::size_t height = 0;
    /// Of a pixel, across and down, in millimetres if `hasSize`.
    std::array<double, 2> spacing{1, 1};
    bool hasSize = false;
    /// The patient's sides at the left, right, top and bottom; empty if they are not known.
    std::array<std::string, 4> sides;
    std::vector<float> values;

    [[nodiscard]] float at(std::size_t x, std::size_t y) const { return values[y * width + x]; }
};

Plane planeOf(const Image& image, std::size_t volume, const PlaneAxes& axes, std::size_t position, ShownPart part);

/// Two places in pixels, where (0, 0) is the first pixel's centre.
using PlaneSpan = std::array<std::array<double, 2>, 2>;

struct RegionStatistics {
    std::size_t pixels = 0;
    std::size_t notFinite = 0;
    double mean = 0;
    double deviation = 0;
    double least = 0;
    double most = 0;
};
/// Of the finite pixels whose centres lie in the rectangle with these corners.
RegionStatistics measureRegion(const Plane& plane, const PlaneSpan& corners);

/// Distances from the line's start, in the plane's unit, with the nearest pixel's value at each.
std::vector<std::array<double, 2>> profileAlong(const Plane& plane, const PlaneSpan& line);

} // namespace volute
