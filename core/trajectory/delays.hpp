#pragma once

#include "core/base/memory.hpp"
#include "core/base/types.hpp"

#include <span>

namespace volute {

/// Gradient delays in samples, as a symmetric matrix D on the trajectory's axes. To first order, a sample was taken at
/// k + D · dk/dsample.
struct Delays {
    /// X, Y, XY, Z, XZ, YZ
    std::array<double, 6> terms{};

    bool operator==(const Delays&) const = default;

    [[nodiscard]] bool isInPlane() const { return terms[3] == 0 && terms[4] == 0 && terms[5] == 0; }
    [[nodiscard]] double at(std::size_t row, std::size_t column) const {
        constexpr std::array<Extent, 3> termOf{{{0, 2, 4}, {2, 1, 5}, {4, 5, 3}}};
        return terms[termOf[row][column]];
    }
};

/// Refuses terms along z for a 2D trajectory.
void requireAxes(const Delays& delays, std::size_t dimensions);

/// The gradient that lies along `direction` runs `samples` ahead. D is the sum of three such at right angles.
struct PrincipalDelay {
    Point direction;
    double samples;
};
std::array<PrincipalDelay, 3> principalDelays(const Delays& delays);

/// Moves each point to where its sample was taken, by cubic interpolation along its run. A run that starts at the
/// centre of k-space rests there until it starts. Points that are not finite or far out of range stay, and move no
/// other.
void applyDelays(std::span<Point> points, std::span<const std::size_t> runStart, const Delays& delays);

} // namespace volute
