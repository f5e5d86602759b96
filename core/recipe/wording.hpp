#pragma once

#include "core/recipe/recipe.hpp"

namespace volute {

/// With options as the flags of the command line, which reports and the installed library use too.
std::string withFlags(std::string_view message);
/// With options as the keywords of a call in Python.
std::string withKeywords(std::string_view message);
/// "traj_units", and "lambda_" for the one that Python has for itself.
std::string keywordOf(std::string option);
/// With options by the labels of their controls in the window.
std::string withLabels(std::string_view message);

/// The remedy's fixes that would change this recipe, each with a label.
std::vector<Fix> fixesFor(const Remedy& remedy, const Recipe& recipe);

} // namespace volute
