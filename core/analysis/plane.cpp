#include "core/analysis/plane.hpp"
#include "core/data/reading_order.hpp"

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

std::size_t nearestVoxel(const Placed& placed, const Point& voxel) {
    // A place halfway between two voxels takes the same one in every pixel, whatever the rounding.
    const auto index = [&](std::size_t axis) {
        return std::min(static_cast<std::size_t>(voxel[axis] + 0.500001), placed.size[axis] - 1);
    };
    return placed.contains(voxel) ? indexIn(placed.size, {index(0), index(1), index(2)}) : Plane::outside;
}

/// Of a voxel that the block contains. A phase is the nearest voxel's.
float interpolated(const Placed& placed, const Point& voxel, ShownPart part) {
    const std::span<const Complex> values = placed.values();
    if (part == ShownPart::Phase) {
        return partOf(values[nearestVoxel(placed, voxel)], part);
    }
    std::array<std::array<std::pair<std::size_t, double>, 2>, 3> taps{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const double at = std::clamp(voxel[axis], 0.0, static_cast<double>(placed.size[axis] - 1));
        const auto below = static_cast<std::size_t>(at + 1e-6);
        const double beyond = at - static_cast<double>(below) < 1e-6 ? 0 : at - static_cast<double>(below);
        taps[axis] = {{{below, 1 - beyond}, {below + 1, beyond}}};
    }
    double sum = 0;
    for (std::size_t corner = 0; corner < 8; ++corner) {
        const auto& [x, y, z] = std::tie(taps[0][corner % 2], taps[1][corner / 2 % 2], taps[2][corner / 4]);
        if (const double weight = x.second * y.second * z.second; weight > 0) {
            sum += weight * partOf(values[indexIn(placed.size, {x.first, y.first, z.first})], part);
        }
    }
    return static_cast<float>(sum);
}

/// Calls visit(pixel, voxel).
template <class Visit> void forEachPixel(const Plane& plane, const Placed& placed, const Cut& cut, const Visit& visit) {
    const Point start = placed.voxelAt(cut.placeOf(plane.origin));
    const Point across = placed.inVoxels(plane.spacing[0] * cut.across);
    const Point down = placed.inVoxels(plane.spacing[1] * cut.down);
    for (std::size_t y = 0; y < plane.height; ++y) {
        for (std::size_t x = 0; x < plane.width; ++x) {
            visit(y * plane.width + x, start + static_cast<double>(x) * across + static_cast<double>(y) * down);
        }
    }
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

Cut Cut::turned(int quarters, bool mirrored) const {
    Cut cut = *this;
    for (int turn = 0; turn < (quarters % 4 + 4) % 4; ++turn) {
        cut = {-cut.down, cut.across, through};
    }
    cut.across = mirrored ? -cut.across : cut.across;
    return cut;
}

std::array<std::size_t, 3> normalAxes(const Placed& placed) {
    std::array<std::size_t, 3> axes{0, 1, 2};
    std::array<std::size_t, 3> best{2, 1, 0};
    const Directions directions = placed.grid.poseAt({}).directions;
    const auto agreement = [&](const std::array<std::size_t, 3>& normals) {
        return std::abs(directions[normals[0]][2]) + std::abs(directions[normals[1]][1]) +
               std::abs(directions[normals[2]][0]);
    };
    for (bool more = true; more; more = std::ranges::next_permutation(axes).found) {
        best = agreement(axes) > agreement(best) ? axes : best;
    }
    return best;
}

Cut cutAcross(const Placed& placed, std::size_t normalAxis, const Point& through) {
    const Directions own = placed.grid.poseAt({}).directions;
    const Pose plane{{}, {own[normalAxis == 0 ? 1 : 0], own[normalAxis == 2 ? 1 : 2], own[normalAxis]}};
    const ReadingOrder order({1, 1, 1}, placed.pose() ? plane : Pose{});
    return {order.direction(plane, 0), order.direction(plane, 1), through};
}

PlanePoint Plane::centreOf(std::size_t pixel) const {
    const std::size_t row = pixel / width;
    return {origin[0] + spacing[0] * static_cast<double>(pixel % width),
            origin[1] + spacing[1] * static_cast<double>(row)};
}

std::optional<std::size_t> Plane::pixelAt(const PlanePoint& at) const {
    const double x = std::floor((at[0] - origin[0]) / spacing[0] + 0.5);
    const double y = std::floor((at[1] - origin[1]) / spacing[1] + 0.5);
    const bool isInside = x >= 0 && y >= 0 && x < static_cast<double>(width) && y < static_cast<double>(height);
    const std::size_t pixel = isInside ? static_cast<std::size_t>(y) * width + static_cast<std::size_t>(x) : 0;
    return isInside && covers(pixel) ? std::optional(pixel) : std::nullopt;
}

Plane planeOf(const Placed& placed, const Cut& cut, ShownPart part) {
    Plane plane{.hasSize = placed.image->geometry.voxelMm.has_value()};
    for (std::size_t side = 0; side < 2; ++side) {
        const Point& direction = side == 0 ? cut.across : cut.down;
        plane.spacing[side] = 1 / length(placed.inVoxels(direction));
        plane.origin[side] = dot(placed.grid.origin, direction);
        double span = 0;
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const double reach = static_cast<double>(placed.size[axis] - 1) * dot(placed.grid.steps[axis], direction);
            plane.origin[side] += std::min(reach, 0.0);
            span += std::abs(reach);
        }
        (side == 0 ? plane.width : plane.height) =
            static_cast<std::size_t>(std::lround(span / plane.spacing[side])) + 1;
        if (const std::optional<Pose> pose = placed.pose()) {
            const Point inPatient =
                volumeOf(placed.size) > volumeOf(placed.image->matrix)
                    ? direction
                    : fromComponents(pose->directions, componentsAlong(placed.grid.poseAt({}).directions, direction));
            plane.sides[2 * side] = sideTowards(-inPatient);
            plane.sides[2 * side + 1] = sideTowards(inPatient);
        }
    }
    plane.values.resize(plane.width * plane.height);
    plane.voxels.resize(plane.values.size());
    const std::span<const Complex> values = placed.values();
    forEachPixel(plane, placed, cut, [&](std::size_t pixel, const Point& voxel) {
        const std::size_t index = plane.voxels[pixel] = nearestVoxel(placed, voxel);
        plane.values[pixel] = index == Plane::outside ? 0 : partOf(values[index], part);
    });
    return std::ranges::min(plane.voxels) == Plane::outside ? Plane() : plane;
}

Plane resampledOnto(const Plane& other, const Placed& placed, const Cut& cut, ShownPart part) {
    Plane plane = other;
    forEachPixel(plane, placed, cut, [&](std::size_t pixel, const Point& voxel) {
        plane.voxels[pixel] = other.covers(pixel) ? nearestVoxel(placed, voxel) : Plane::outside;
        plane.values[pixel] = plane.covers(pixel) ? interpolated(placed, voxel, part) : 0;
    });
    return plane;
}

std::vector<std::size_t> pixelsIn(const Plane& plane, const PlanePoint& from, const PlanePoint& to, bool isEllipse) {
    std::vector<std::size_t> pixels;
    for (std::size_t pixel = 0; pixel < plane.values.size(); ++pixel) {
        const PlanePoint at = plane.centreOf(pixel);
        const double x = (2 * at[0] - from[0] - to[0]) / (to[0] - from[0]);
        const double y = (2 * at[1] - from[1] - to[1]) / (to[1] - from[1]);
        if (x * x <= 1 && y * y <= (isEllipse ? 1 - x * x : 1) && plane.covers(pixel)) {
            pixels.push_back(pixel);
        }
    }
    return pixels;
}

std::vector<std::pair<double, std::size_t>> pixelsAlong(const Plane& plane, const PlanePoint& from,
                                                        const PlanePoint& to) {
    const double across = to[0] - from[0];
    const double down = to[1] - from[1];
    const double longer = std::max(std::abs(across) / plane.spacing[0], std::abs(down) / plane.spacing[1]);
    const auto steps = static_cast<std::size_t>(std::clamp(std::round(longer), 1.0, 1e5));
    std::vector<std::pair<double, std::size_t>> pixels;
    for (std::size_t step = 0; step <= steps; ++step) {
        const double part = static_cast<double>(step) / static_cast<double>(steps);
        if (const auto pixel = plane.pixelAt({from[0] + part * across, from[1] + part * down})) {
            pixels.emplace_back(part * std::hypot(across, down), *pixel);
        }
    }
    return pixels;
}

// Welford 1962.
void RegionStatistics::add(double value) {
    if (!std::isfinite(value)) {
        ++notFinite;
        return;
    }
    least = pixels == 0 ? value : std::min(least, value);
    most = pixels == 0 ? value : std::max(most, value);
    const double offset = value - mean;
    mean += offset / static_cast<double>(++pixels);
    squares_ += offset * (value - mean);
    deviation = pixels > 1 ? std::sqrt(squares_ / static_cast<double>(pixels - 1)) : 0;
}

std::optional<Agreement> agreementOf(const Placed& placed, const Placed& other, bool fitsScale) {
    const auto voxelOfOther = [&](const Extent& voxel) {
        return other.voxelAt(placed.placeOf(
            {static_cast<double>(voxel[0]), static_cast<double>(voxel[1]), static_cast<double>(voxel[2])}));
    };
    const auto partFor = [](const Placed& one) { return one.image->isMap() ? ShownPart::Real : ShownPart::Magnitude; };
    Extent low = placed.size;
    Extent high{};
    std::size_t shared = 0;
    for (std::size_t index = 0; index < volumeOf(placed.size); ++index) {
        if (const Extent voxel = placeIn(placed.size, index); other.contains(voxelOfOther(voxel))) {
            ++shared;
            for (std::size_t axis = 0; axis < 3; ++axis) {
                low[axis] = std::min(low[axis], voxel[axis]);
                high[axis] = std::max(high[axis], voxel[axis] + 1);
            }
        }
    }
    if (shared == 0) {
        return std::nullopt;
    }
    const Extent box{high[0] - low[0], high[1] - low[1], high[2] - low[2]};
    Array<double> own(volumeOf(box));
    Array<double> reference(own.size());
    double product = 0;
    double energy = 0;
    for (std::size_t index = 0; index < own.size(); ++index) {
        Extent voxel = placeIn(box, index);
        std::ranges::transform(voxel, low, voxel.begin(), std::plus{});
        const Point there = voxelOfOther(voxel);
        const double value = other.contains(there) ? interpolated(other, there, partFor(other)) : std::nan("");
        if (const double ownValue = partOf(placed.values()[indexIn(placed.size, voxel)], partFor(placed));
            std::isfinite(value + ownValue)) {
            own[index] = ownValue;
            reference[index] = value;
            product += own[index] * value;
            energy += value * value;
        }
    }
    const double scale = fitsScale && product > 0 ? product / energy : 1;
    std::ranges::for_each(reference, [scale](double& value) { value *= scale; });
    std::vector<std::size_t> shape(box.begin(), box.end());
    shape.resize(dimensionsOf(box));
    return Agreement{compareImages(reference, own, shape), scale,
                     static_cast<double>(shared) / static_cast<double>(volumeOf(placed.size))};
}

} // namespace volute
