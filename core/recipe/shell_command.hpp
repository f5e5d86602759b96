#pragma once

#include "core/recipe/recipe.hpp"

namespace volute {

/// Quoted as far as a POSIX shell needs it to be.
std::string shellWord(const std::string& word);

/// A shell command that reconstructs the input with this recipe.
std::string commandLineFor(const std::string& input, const Recipe& recipe, const std::string& output);

} // namespace volute
