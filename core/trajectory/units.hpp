#pragma once

#include "core/base/names.hpp"
#include "core/data/limits.hpp"
#include "core/data/scan.hpp"

namespace volute {

enum class Units : std::uint8_t {
    Auto,
    Radians,
    CyclesPerPixel,
    CyclesPerFov,
    CyclesPerMetre,
    RadiansPerMetre,
    Nyquist
};
template <>
inline constexpr std::array enumNames<Units>{"auto",         "radians",       "cycles-per-pixel", "cycles-per-fov",
                                             "cycles-per-m", "radians-per-m", "nyquist"};

/// Radians per pixel for one of the unit, on each axis. Nothing for a unit of length without a field of view.
std::optional<Point> radiansPerUnit(Units units, const Extent& matrix, const std::optional<Point>& fovMm);

struct UnitDecision {
    Units units = Units::Auto; ///< stays Auto if none fits and the scale is a guess
    Point toRadians{};
    Extent encodedMatrix{1, 1, 1};
    std::string evidence;
};

/// Finds the trajectory's unit from how far it reaches, and the encoded matrix if that is not stated.
/// Points past `dimensions` components must be 0.
UnitDecision decideUnits(std::span<const Point> points, std::span<const std::size_t> runStart, std::size_t dimensions,
                         const StatedSpace& encoded, Units requested, Findings& findings);

/// The largest |k[axis] · scale[axis]| among the finite points, a few wild ones aside.
double tameKMax(std::span<const Point> points, const Point& scale);

/// The matrix that a trajectory supports: from its reach if the unit fixes the field of view, and from the
/// spacing of its samples if the unit fixes the pixel.
Extent inferMatrix(std::span<const Point> points, std::span<const std::size_t> runStart, std::size_t dimensions,
                   Units units, const std::optional<Point>& fovMm, Findings& findings);

} // namespace volute
