#pragma once

#include "core/recipe/recipe.hpp"

namespace volute {

// A recipe as TOML: `format_version` and one key for each option. Relative paths count from the recipe's folder.
inline constexpr int recipeFormatVersion = 1;

Recipe loadRecipe(const std::string& path);
/// As if the text stood in a file at this path.
Recipe parseRecipe(const std::string& contents, const std::string& path);
/// What a file at this path holds for the recipe.
std::string recipeText(const std::string& path, const Recipe& recipe);
/// What exports record. It has no path, which could name a patient, and no threads or memory, which change no bit.
std::string embeddedRecipe(const Recipe& recipe);
/// Gives the image what its exports take from the recipe, and anonymises it if that is asked for.
void applyExportOptions(const Recipe& recipe, Image& image);

} // namespace volute
