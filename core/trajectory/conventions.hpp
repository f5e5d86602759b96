#pragma once

#include "core/base/names.hpp"
#include "core/data/scan.hpp"

// What no header states: the order and direction of the trajectory's axes, the transform's sign, and whether the
// field of view has been shifted.
namespace volute {

/// Component i of the trajectory is stored component source[i], negated if flipped[i].
struct AxisMap {
    Extent source{0, 1, 2};
    std::array<bool, 3> flipped{};

    bool operator==(const AxisMap&) const = default;
};

/// Of the exponent in the samples: y = Σ x exp(∓i k·n).
enum class TransformSign : std::uint8_t { Minus, Plus };
template <> inline constexpr std::array enumNames<TransformSign>{"minus", "plus"};

struct FovShift {
    /// Moves the centre from the isocentre to each readout's stated position.
    bool toPosition = false;
    /// Moves it by this much along the image's axes.
    Point mm{};

    bool operator==(const FovShift&) const = default;
};

void swapAxes(std::span<Point> points, const AxisMap& map);
/// The other sign is the same as flipping every axis.
void flipAxes(std::span<Point> points, const AxisMap& map, TransformSign sign);

/// For a readout with this pose.
Point shiftInPixels(const Pose& pose, const FovShift& shift, const Point& pixelMm);

/// For each position, k·s: multiplying its samples by exp(i k·s) brings the point s to the image's centre. `pixelMm` is
/// the encoded pixel's size. The scan and the points must outlive the result.
std::function<double(std::size_t)> shiftingPhase(const Scan& scan, std::span<const Point> points, const FovShift& shift,
                                                 const Point& pixelMm);

} // namespace volute
