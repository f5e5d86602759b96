#pragma once

#include <algorithm>
#include <concepts>

namespace volute {

/// Bytes of the host's memory and of a GPU's. Doubles, so that absurd sizes cannot wrap.
struct Footprint {
    double host = 0;
    double device = 0;

    [[nodiscard]] constexpr bool fitsIn(const Footprint& room) const {
        return host <= room.host && device <= room.device;
    }
};

constexpr Footprint operator+(const Footprint& a, const Footprint& b) { return {a.host + b.host, a.device + b.device}; }
constexpr Footprint operator*(std::size_t count, const Footprint& a) {
    return {static_cast<double>(count) * a.host, static_cast<double>(count) * a.device};
}

/// Of things that are needed one after the other.
template <std::same_as<Footprint>... Others>
constexpr Footprint mostOf(const Footprint& first, const Others&... others) {
    return {std::max({first.host, others.host...}), std::max({first.device, others.device...})};
}

/// The product of some counts and a size.
template <class... Factors> constexpr double bytesOf(Factors... factors) {
    return (static_cast<double>(factors) * ...);
}

template <class... Factors> constexpr Footprint onHost(Factors... factors) { return {.host = bytesOf(factors...)}; }

} // namespace volute
