#include "core/recipe/option_scope.hpp"

#include <algorithm>

namespace volute {
namespace {

bool iterates(const Recipe& recipe) { return recipe.method->iterates(); }
bool isLearned(const Recipe& recipe) { return recipe.method->takes("model"); }
bool hasFieldMap(const Recipe& recipe) { return !recipe.fieldMap.empty(); }
bool isGenerated(const Recipe& recipe) { return fromName<Generator>(recipe.trajectory).has_value(); }

} // namespace

const std::vector<std::pair<std::string, OptionScope>>& optionScopes() {
    using enum Outdates;
    static const std::vector<std::pair<std::string, OptionScope>> scopes{
        {"method", {"Method", Operator}},
        {"lambda", {"Method", Solving, iterates}},
        {"iterations", {"Method", Solving, iterates}},
        {"model", {"Method", Solving, isLearned}},
        {"support", {"Method", Solving, isLearned}},
        {"maps", {"Method", Coils, iterates}},
        {"density", {"Method", Coils}},
        {"readouts-per-frame", {"Method", Preparing}},
        {"traj", {"Trajectory", Reading}},
        {"spoke-angle", {"Trajectory", Reading, isGenerated}},
        {"traj-units", {"Trajectory", Preparing}},
        {"out-of-range", {"Trajectory", Preparing}},
        {"delays", {"Trajectory", Preparing}},
        {"matrix", {"Image", Preparing}},
        {"fov", {"Image", Preparing}},
        {"shading", {"Image", Solving}},
        {"spikes", {"Samples and coils", Preparing}},
        {"non-finite", {"Samples and coils", Preparing}},
        {"readouts", {"Samples and coils", Reading}},
        {"exclude-readouts", {"Samples and coils", Reading}},
        {"virtual-coils", {"Samples and coils", Coils}},
        {"whiten", {"Samples and coils", Coils}},
        {"field-map", {"Samples and coils", Coils}},
        {"dwell", {"Samples and coils", Coils, hasFieldMap}},
        {"axes", {"How the file is read", Reading}},
        {"encoding", {"How the file is read", Reading}},
        {"third-column", {"How the file is read", Preparing}},
        {"encoded-matrix", {"How the file is read", Reading}},
        {"encoded-fov", {"How the file is read", Preparing}},
        {"traj-axes", {"How the file is read", Preparing}},
        {"sign", {"How the file is read", Preparing}},
        {"fov-shift", {"Geometry", Preparing}},
        {"orientation", {"Geometry", Preparing}},
        {"position", {"Geometry", Preparing}},
        {"slice-spacing", {"Geometry", Preparing}},
        {"geometry-from", {"Geometry", Preparing}},
        {"device", {"Computing", Preparing}},
        {"threads", {"Computing", Preparing}},
        {"memory", {"Computing", Preparing}},
        {"tolerance", {"Computing", Coils}},
        {"values", {"Export", Export}},
        {"anonymise", {"Export", Export}}};
    return scopes;
}

bool isUsed(const std::string& option, const Recipe& recipe) {
    const auto scope = std::ranges::find(optionScopes(), option, [](const auto& entry) { return entry.first; });
    return scope->second.applies == nullptr || scope->second.applies(recipe);
}

Outdates outdatedBy(const Recipe& before, const Recipe& after) {
    // Supplied weights are laid over the readouts as they are read, and gridding takes the coils as they are.
    Outdates first = iterates(before) != iterates(after) ? Outdates::Coils : Outdates::Nothing;
    first = before.densityArray != after.densityArray ? Outdates::Reading : first;
    // A model and a mask decide the matrix that is solved for, and whether a stack is split.
    if (before.model != after.model || before.supportArray.empty() != after.supportArray.empty() ||
        (isLearned(before) != isLearned(after) && (!after.model.empty() || !after.supportArray.empty()))) {
        first = std::min(first, Outdates::Coils);
    }
    for (const auto& [name, scope] : optionScopes()) {
        if (const Option& option = recipeOption(name); option.get(before) != option.get(after)) {
            first = std::min(first, scope.outdates);
        }
    }
    return first;
}

} // namespace volute
