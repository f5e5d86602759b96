#pragma once

#include "core/base/error.hpp"
#include "core/base/text.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace volute {

/// Specialise with `static constexpr std::array values`: the public names of an enumeration, in its order.
template <class Enum> struct Names;

template <class Enum> std::string nameOf(Enum value) { return Names<Enum>::values.at(static_cast<std::size_t>(value)); }

template <class Enum> std::vector<std::string> allNames() {
    return {Names<Enum>::values.begin(), Names<Enum>::values.end()};
}

template <class Enum> std::optional<Enum> fromName(std::string_view name) {
    const auto& names = Names<Enum>::values;
    const auto found = std::find(names.begin(), names.end(), name);
    return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

/// Its place among the names. Refuses any other text, listing them.
inline std::size_t parseChoice(const std::string& value, const std::vector<std::string>& names) {
    const auto found = std::ranges::find(names, lowercase(trim(value)));
    if (found == names.end()) {
        throw refusal("'" + value + "' is not one of its values", "Use one of: " + join(names, ", ") + ".");
    }
    return static_cast<std::size_t>(found - names.begin());
}

template <class Enum> Enum parseChoice(const std::string& value) {
    return static_cast<Enum>(parseChoice(value, allNames<Enum>()));
}

} // namespace volute
