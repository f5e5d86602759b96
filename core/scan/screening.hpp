#pragma once

#include "core/base/names.hpp"
#include "core/base/uncleared_array.hpp"
#include "core/scan/scan.hpp"

namespace volute {

enum class NonFinitePolicy : std::uint8_t { Drop, Error };
template <> struct Names<NonFinitePolicy> {
    static constexpr std::array values{"drop", "error"};
};

enum class RangePolicy : std::uint8_t { Drop, Wrap, Rescale, Error };
template <> struct Names<RangePolicy> {
    static constexpr std::array values{"drop", "wrap", "rescale", "error"};
};

/// What the checks made of one position in k-space.
enum class PointState : std::uint8_t {
    Good,
    Moved,         ///< out of range, and brought into it by the policy
    OutOfRange,    ///< left out
    BadCoordinate, ///< not finite; left out
    BadSample      ///< some coil's value is not finite; left out of all coils
};

/// A trajectory in radians per pixel of the encoded matrix, with the verdict on each point.
struct CheckedTrajectory {
    /// Before the range policy, so that a view can show where offenders were.
    Array<Point> points;
    Array<PointState> states;
    std::vector<std::size_t> runStart;
    double rescale = 1;
    bool wrap = false;

    [[nodiscard]] bool isUsed(std::size_t index) const { return states[index] <= PointState::Moved; }
    /// A used point after the policy: finite and in range.
    [[nodiscard]] Point used(std::size_t index) const;
};

/// Beyond π by more than rounding to single precision explains.
bool isOutOfRange(const Point& k);

/// How often something happened, and where first in the order of the file.
struct Tally {
    std::size_t count = 0;
    Location first;

    /// Samples must be added in order.
    void add(const Scan& scan, std::size_t sample, std::optional<std::size_t> coil = std::nullopt);
    void add(const Tally& other);
};

/// The samples that are fit to use.
struct ScreenedSamples {
    /// [coil][sample] without the dead coils. Values at positions marked BadSample may still be non-finite.
    UnclearedArray<Complex> values;
    std::size_t coils = 0;
    /// Multiplying by 2^-exponent brings the largest value near 1, so that squares neither overflow nor vanish.
    int exponent = 0;
    /// For each coil, its index in the file.
    std::vector<std::size_t> fileCoils;

    /// Writes [index][lane] of some coils, times 2^-exponent. Lanes past the last coil are left alone.
    void copyScaled(std::span<const std::size_t> indices, std::size_t firstCoil, std::size_t lanes, Complex* out) const;
    /// [index][coil] in the same way.
    [[nodiscard]] Array<Complex> scaledRows(std::span<const std::size_t> indices) const;
};

/// Finds non-finite samples, and marks their positions in `states` or drops their coils.
ScreenedSamples screenSamples(const Scan& scan, UnclearedArray<Complex> values, NonFinitePolicy policy,
                              std::span<PointState> states, Findings& findings);

struct RangeCheck {
    Tally nonFinite;
    Tally outside;
    std::size_t dropped = 0; ///< of those outside
    double farthest = 0;
};

/// Counts, locates and marks the points that are not finite or out of range, and applies the policy.
RangeCheck checkRange(const Scan& scan, RangePolicy policy, CheckedTrajectory& trajectory);
/// Warns of what the check found, and refuses under an `error` policy.
void reportRange(const RangeCheck& check, const CheckedTrajectory& trajectory, RangePolicy rangePolicy,
                 NonFinitePolicy nonFinitePolicy, Findings& findings);

} // namespace volute
