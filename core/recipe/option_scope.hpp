#pragma once

#include "core/recipe/recipe.hpp"

namespace volute {

/// The first work that an option's change outdates. Each includes those after it.
enum class Outdates : std::uint8_t { Reading, Preparing, Coils, Operator, Solving, Export, Nothing };

struct OptionScope {
    /// The heading under which the window shows it.
    std::string_view group;
    Outdates outdates;
    /// Null if it always has a use.
    bool (*applies)(const Recipe&) = nullptr;
};

/// In the order in which the window shows them.
const std::vector<std::pair<std::string, OptionScope>>& optionScopes();
bool isUsed(const std::string& option, const Recipe& recipe);

Outdates outdatedBy(const Recipe& before, const Recipe& after);

} // namespace volute
