#pragma once

#include "core/base/error.hpp"
#include "core/base/text.hpp"

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace volute {

/// Specialise as a std::array: the public names of an enumeration, in its order.
template <class Enum> inline constexpr auto enumNames = nullptr;

template <class Enum> std::string nameOf(Enum value) { return enumNames<Enum>.at(static_cast<std::size_t>(value)); }

template <class Enum> std::vector<std::string> allNames() { return {enumNames<Enum>.begin(), enumNames<Enum>.end()}; }

template <class Enum> std::optional<Enum> fromName(std::string_view name) {
    const auto& names = enumNames<Enum>;
    const auto found = std::find(names.begin(), names.end(), name);
    return found == names.end() ? std::nullopt : std::optional(static_cast<Enum>(found - names.begin()));
}

/// Its place among the names. Refuses any other text, listing them.
inline std::size_t parseChoice(const std::string& value, const std::vector<std::string>& names) {
    const auto found = std::ranges::find(names, lowercase(trim(value)));
    if (found == names.end()) {
        throw refusal(text("'{}' is not one of its values", value), text("Use one of: {}.", join(names, ", ")));
    }
    return static_cast<std::size_t>(found - names.begin());
}

template <class Enum> Enum parseChoice(const std::string& value) {
    return static_cast<Enum>(parseChoice(value, allNames<Enum>()));
}

} // namespace volute
