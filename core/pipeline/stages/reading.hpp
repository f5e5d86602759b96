#pragma once

#include "core/recipe/recipe.hpp"

namespace volute {

/// Opens the input with the trajectory and the weights that the recipe names.
Scan readScan(const std::string& input, const Recipe& recipe, Findings& findings, Observer& observer,
              bool onlyToDescribe = false);

/// Every file that the input and the recipe name.
std::vector<std::string> inputFiles(const std::string& input, const Recipe& recipe);

} // namespace volute
