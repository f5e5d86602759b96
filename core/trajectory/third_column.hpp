#pragma once

#include "core/base/names.hpp"
#include "core/data/scan.hpp"

namespace volute {

enum class ThirdColumn : std::uint8_t { Auto, Kz, Weights, Ignore };
template <> inline constexpr std::array enumNames<ThirdColumn>{"auto", "kz", "weights", "ignore"};

struct ThirdColumnReading {
    ThirdColumn meaning = ThirdColumn::Auto; ///< stays Auto if there is no third column
    std::string evidence;
};

/// Decides from the values whether a trajectory's third column is kz, density weights or padding.
ThirdColumnReading readThirdColumn(const Scan& scan, ThirdColumn requested, const std::optional<Extent>& statedMatrix,
                                   Findings& findings);

} // namespace volute
