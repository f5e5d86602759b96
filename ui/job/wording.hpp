#pragma once

#include "core/recipe/option.hpp"

#include <QString>

// The window's own words for what the command line knows by codes and flags.
namespace volute::ui {

/// Empty for a code that the window cannot meet.
QString titleOfFinding(const std::string& code);
/// As plain text, with the options that it names by their labels.
QString helpOf(const Option& option);

} // namespace volute::ui
