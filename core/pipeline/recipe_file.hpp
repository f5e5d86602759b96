#pragma once

#include "core/io/output_file.hpp"
#include "core/pipeline/recipe.hpp"

// A recipe as TOML: `format_version` and one key for each option. Relative paths count from the recipe's folder.
namespace volute {

inline constexpr int recipeFormatVersion = 1;

Recipe loadRecipe(const std::string& path);
void saveRecipe(const std::string& path, const Recipe& recipe, Overwrite overwrite);

} // namespace volute
