#pragma once

#include "core/recipe/recipe.hpp"

namespace volute::batch {

inline constexpr int planFormatVersion = 1;

struct Entry {
    /// Absolute, and perhaps FILE:NAME.
    std::string input;
    /// The stem of its results. No two are equal, even in lower case.
    std::string name;
};

/// What a batch's folder is to hold. It is stored there, so a later run or another machine needs the folder alone.
struct Plan {
    /// Its paths are absolute, or begin with {folder}.
    Recipe recipe;
    /// The images' ending, without the dot.
    std::string format = "nii.gz";
    bool strict = false;
    std::vector<Entry> scans;

    /// Appends the inputs that are new, and returns the places of all of them, each once.
    std::vector<std::size_t> add(const std::vector<std::string>& inputs);
    /// With {folder} and {stem} in its paths filled in.
    [[nodiscard]] Recipe recipeFor(const Entry& scan) const;
};

/// The recipe as a plan keeps it.
Recipe withAbsolutePaths(Recipe recipe);

/// The flags in which two plans differ, of those that decide the results on one machine.
std::vector<std::string> differences(const Plan& a, const Plan& b);

std::string planText(const Plan& plan);
Plan loadPlan(const std::string& path);

} // namespace volute::batch
