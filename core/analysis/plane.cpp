#include "core/analysis/plane.hpp"

#include <algorithm>

namespace volute {
namespace {

/// The nearest side first, and a second for a direction that is over 20° off it.
std::string sideTowards(const Point& lps) {
    std::array<std::size_t, 3> axes{0, 1, 2};
    std::ranges::stable_sort(axes, std::greater{}, [&](std::size_t axis) { return std::abs(lps[axis]); });
    std::string letters;
    for (const std::size_t axis : std::span(axes).first(2)) {
        if (std::abs(lps[axis]) > 0.35) {
            letters += (lps[axis] > 0 ? "LPH" : "RAF")[axis];
        }
    }
    return letters;
}

} // namespace

float partOf(Complex value, ShownPart part) {
    if (!isFinite(value)) {
        return std::abs(value.real()) + std::abs(value.imag());
    }
    switch (part) {
    case ShownPart::Phase:
        return std::arg(value);
    case ShownPart::Real:
        return value.real();
    case ShownPart::Imaginary:
        return value.imag();
    case ShownPart::Magnitude:
        break;
    }
    return static_cast<float>(std::sqrt(squaredMagnitude(value)));
}

Plane planeOf(const Image& image, std::size_t volume, const PlaneAxes& axes, std::size_t position, ShownPart part) {
    const Extent& matrix = image.matrix;
    const Point voxel = image.geometry.voxelMm.value_or(Point{1, 1, 1});
    Plane plane{matrix[axes.across],
                matrix[axes.down],
                {voxel[axes.across], voxel[axes.down]},
                image.geometry.voxelMm.has_value()};
    if (!image.geometry.poses.empty()) {
        const Directions& directions = image.geometry.poses[image.axes.along(AxisKind::Slice, volume)].directions;
        plane.sides = {sideTowards(-directions[axes.across]), sideTowards(directions[axes.across]),
                       sideTowards(-directions[axes.down]), sideTowards(directions[axes.down])};
    }
    const Extent strides{1, matrix[0], matrix[0] * matrix[1]};
    const std::span<const Complex> values = image.volume(volume).subspan(position * strides[axes.normal]);
    plane.values.reserve(plane.width * plane.height);
    for (std::size_t y = 0; y < plane.height; ++y) {
        for (std::size_t x = 0; x < plane.width; ++x) {
            plane.values.push_back(partOf(values[y * strides[axes.down] + x * strides[axes.across]], part));
        }
    }
    return plane;
}

RegionStatistics measureRegion(const Plane& plane, const PlaneSpan& corners) {
    const auto range = [&](std::size_t axis, std::size_t side) {
        const auto [low, high] = std::minmax(corners[0][axis], corners[1][axis]);
        const auto clamped = [&](double place) {
            return static_cast<std::size_t>(std::clamp(place, 0.0, static_cast<double>(side)));
        };
        return std::pair(clamped(std::ceil(low)), clamped(std::floor(high) + 1));
    };
    RegionStatistics region;
    double squares = 0;
    for (auto [y, bottom] = range(1, plane.height); y < bottom; ++y) {
        for (auto [x, right] = range(0, plane.width); x < right; ++x) {
            const double value = plane.at(x, y);
            if (!std::isfinite(value)) {
                ++region.notFinite;
                continue;
            }
            region.least = region.pixels == 0 ? value : std::min(region.least, value);
            region.most = region.pixels == 0 ? value : std::max(region.most, value);
            // Welford 1962.
            const double offset = value - region.mean;
            region.mean += offset / static_cast<double>(++region.pixels);
            squares += offset * (value - region.mean);
        }
    }
    region.deviation = region.pixels > 1 ? std::sqrt(squares / static_cast<double>(region.pixels - 1)) : 0;
    return region;
}

std::vector<std::array<double, 2>> profileAlong(const Plane& plane, const PlaneSpan& line) {
    const double across = line[1][0] - line[0][0];
    const double down = line[1][1] - line[0][1];
    const auto steps = static_cast<std::size_t>(std::clamp(std::max(std::abs(across), std::abs(down)), 1.0, 1e5));
    std::vector<std::array<double, 2>> profile;
    for (std::size_t step = 0; step <= steps; ++step) {
        const double part = static_cast<double>(step) / static_cast<double>(steps);
        const double x = std::round(line[0][0] + part * across);
        const double y = std::round(line[0][1] + part * down);
        if (x >= 0 && y >= 0 && x < static_cast<double>(plane.width) && y < static_cast<double>(plane.height)) {
            profile.push_back({part * std::hypot(across * plane.spacing[0], down * plane.spacing[1]),
                               plane.at(static_cast<std::size_t>(x), static_cast<std::size_t>(y))});
        }
    }
    return profile;
}

} // namespace volute
