#pragma once

#include "core/base/names.hpp"

namespace volute {

enum class Method : std::uint8_t { Gridding, Sense, Wavelet, Tv, TemporalTv, Learned };
template <> struct Names<Method> {
    static constexpr std::array values{"gridding", "sense", "wavelet", "tv", "temporal-tv", "learned"};
};

enum class MapsMethod : std::uint8_t { Auto, Espirit, Joint };
template <> struct Names<MapsMethod> {
    static constexpr std::array values{"auto", "espirit", "joint"};
};

enum class SupportChoice : std::uint8_t { Auto, None };
template <> struct Names<SupportChoice> {
    static constexpr std::array values{"auto", "none"};
};

} // namespace volute
