#pragma once

#include "core/compute/watch.hpp"
#include "core/data/image.hpp"

namespace volute {

enum class Cause : std::uint8_t { Data, Overflow, DivisionByZero, Divergence, Device, Unknown };
template <>
inline constexpr std::array enumNames<Cause>{"input",      "overflow", "division-by-zero",
                                             "divergence", "device",   "unknown"};

/// Bad values, where they came from, and what running their stage again showed.
struct Incident {
    BadValues values;
    Cause cause = Cause::Data;
    /// Nothing if it was not tried.
    std::optional<bool> repeats;
    std::optional<bool> repeatsOnCpu;
    /// The iterate before the bad one; or else the last image that was finished. It may be null.
    std::shared_ptr<const Image> lastGood;

    /// Where it happened and why, as one sentence without its full stop.
    [[nodiscard]] std::string describe() const;
    [[nodiscard]] Remedy remedy() const;
};

} // namespace volute
