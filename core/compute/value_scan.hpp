#pragma once

#include <cstdint>
#include <limits>

namespace volute {

/// What a look at every value of a buffer finds. A complex value is NaN if either part is, and else infinite if
/// either part is. Everything here is constexpr so that GPU kernels can call it too.
struct ValueScan {
    std::uint64_t nans = 0;
    std::uint64_t infinities = 0;
    /// The lowest index of those; meaningless if there is none.
    std::uint64_t firstBad = std::numeric_limits<std::uint64_t>::max();
    /// The range of sizes among the finite values. A complex value's size is that of its larger part.
    float largest = 0;
    float smallest = std::numeric_limits<float>::infinity();

    [[nodiscard]] constexpr bool allFinite() const { return nans == 0 && infinities == 0; }

    /// Of the one value at this index.
    static constexpr ValueScan of(std::uint64_t index, float real, float imaginary) {
        const float a = real < 0 ? -real : real;
        const float b = imaginary < 0 ? -imaginary : imaginary;
        if (a <= std::numeric_limits<float>::max() && b <= std::numeric_limits<float>::max()) {
            return {.largest = a < b ? b : a, .smallest = a < b ? b : a};
        }
        const bool numbers = a >= 0 && b >= 0; // a NaN fails every comparison
        return {numbers ? 0U : 1U, numbers ? 1U : 0U, index};
    }

    constexpr void add(const ValueScan& other) {
        nans += other.nans;
        infinities += other.infinities;
        firstBad = other.firstBad < firstBad ? other.firstBad : firstBad;
        largest = other.largest > largest ? other.largest : largest;
        smallest = other.smallest < smallest ? other.smallest : smallest;
    }
};

} // namespace volute
