#pragma once

#include "core/base/types.hpp"

#include <cstdint>

namespace volute {

/// Seeded noise that is the same with every standard library (SplitMix64; Box and Muller).
class Random {
public:
    explicit Random(std::uint64_t seed) : state_(seed) {}

    /// In [0, 1).
    double uniform() {
        std::uint64_t bits = state_ += 0x9e3779b97f4a7c15U;
        bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
        bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
        return static_cast<double>((bits ^ (bits >> 31U)) >> 11U) * 0x1p-53;
    }

    /// The real and the imaginary part each have deviation 1.
    Complex gaussian() {
        const double radius = std::sqrt(-2 * std::log(1 - uniform()));
        return Complex(std::polar(radius, 2 * pi * uniform()));
    }

private:
    std::uint64_t state_;
};

} // namespace volute
