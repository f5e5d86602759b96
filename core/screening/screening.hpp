#pragma once

#include "core/base/names.hpp"
#include "core/base/thread_pool.hpp"
#include "core/compute/value_scan.hpp"
#include "core/data/scan.hpp"
#include "core/data/trajectory.hpp"

namespace volute {

enum class NonFinitePolicy : std::uint8_t { Drop, Error };
template <> inline constexpr std::array enumNames<NonFinitePolicy>{"drop", "error"};

enum class SpikePolicy : std::uint8_t { Keep, Drop };
template <> inline constexpr std::array enumNames<SpikePolicy>{"keep", "drop"};

enum class RangePolicy : std::uint8_t { Drop, Wrap, Rescale, Error };
template <> inline constexpr std::array enumNames<RangePolicy>{"drop", "wrap", "rescale", "error"};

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
RangeCheck checkRange(const Scan& scan, RangePolicy policy, Trajectory& trajectory, ThreadPool& pool);
/// Warns of what the check found, and refuses under an `error` policy.
void reportRange(const RangeCheck& check, const Trajectory& trajectory, RangePolicy rangePolicy,
                 NonFinitePolicy nonFinitePolicy, Findings& findings);

} // namespace volute
