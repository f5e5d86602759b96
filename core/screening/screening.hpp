#pragma once

#include "core/base/names.hpp"
#include "core/compute/value_scan.hpp"
#include "core/data/scan.hpp"

namespace volute {

enum class NonFinitePolicy : std::uint8_t { Drop, Error };
template <> struct Names<NonFinitePolicy> {
    static constexpr std::array values{"drop", "error"};
};

enum class SpikePolicy : std::uint8_t { Keep, Drop };
template <> struct Names<SpikePolicy> {
    static constexpr std::array values{"keep", "drop"};
};

enum class RangePolicy : std::uint8_t { Drop, Wrap, Rescale, Error };
template <> struct Names<RangePolicy> {
    static constexpr std::array values{"drop", "wrap", "rescale", "error"};
};

/// What the checks made of one position in k-space.
enum class PointState : std::uint8_t {
    Good,
    KeptSpike,
    Moved, ///< out of range, and brought into it by the policy
    // The rest are left out, of all coils.
    OutOfRange,
    BadCoordinate, ///< not finite
    BadSample,     ///< some coil's value is not finite
    Spike,
    Empty ///< in a readout of zeros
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
    [[nodiscard]] Point used(std::size_t index) const {
        const Point& k = points[index];
        if (wrap && states[index] == PointState::Moved) {
            return {std::remainder(k[0], 2 * pi), std::remainder(k[1], 2 * pi), std::remainder(k[2], 2 * pi)};
        }
        return {k[0] * rescale, k[1] * rescale, k[2] * rescale};
    }
};

/// Beyond π by more than rounding to single precision explains.
inline bool isOutOfRange(const Point& k) {
    return std::max({std::abs(k[0]), std::abs(k[1]), std::abs(k[2])}) > pi * (1 + 1e-6);
}

/// How often something happened, and where first in the order of the file.
struct Tally {
    std::size_t count = 0;
    Location first;

    /// Samples must be added in order.
    void add(const Scan& scan, std::size_t sample, std::optional<std::size_t> coil = std::nullopt);
    void add(const Tally& other);
};

/// Warns, unless the count is 0. With an option whose `error` policy forbids it, also refuses.
void reportTally(Findings& findings, const char* code, const Tally& tally, const std::string& what,
                 const std::string& outcome, const Remedy& remedy, const char* refusingOption = nullptr);

struct RangeCheck {
    Tally nonFinite;
    Tally outside;
    std::size_t dropped = 0; ///< of those outside
    double farthest = 0;
    /// Of the points' largest components, before the policy.
    ValueScan values;
};

/// Counts, locates and marks the points that are not finite or out of range, and applies the policy.
RangeCheck checkRange(const Scan& scan, RangePolicy policy, CheckedTrajectory& trajectory);
/// Warns of what the check found, and refuses under an `error` policy.
void reportRange(const RangeCheck& check, const CheckedTrajectory& trajectory, RangePolicy rangePolicy,
                 NonFinitePolicy nonFinitePolicy, Findings& findings);

} // namespace volute
