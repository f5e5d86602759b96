#include "core/recipe/option.hpp"
#include "core/io/file/lent_files.hpp"

namespace volute {
namespace {

Outdates outdatedByOptions(const Recipe& before, const Recipe& after) {
    Outdates first = Outdates::Nothing;
    for (const Option& option : recipeOptions()) {
        if (option.get(before) != option.get(after)) {
            first = std::min(first, option.outdates);
        }
    }
    return first;
}

} // namespace

std::string Recipe::file(const std::string& option) const {
    const auto found = files.find(recipeOption(option).name);
    return found == files.end() ? "" : found->second;
}

void Option::set(Recipe& recipe, const std::string& given) const {
    try {
        value.parse(name, recipe, given);
    } catch (const Error& error) {
        throw error.about(text("[[{}]]", name));
    }
}

bool Option::isUsed(const Recipe& recipe) const {
    if (std::ranges::any_of(methods, [this](const Method* method) { return method->takes(name); })) {
        return recipe.method->takes(name);
    }
    return applies == nullptr || applies(recipe);
}

bool Option::namesFile(const std::string& given) const {
    return !given.empty() && value.file != FileKind::None && std::ranges::count(value.choices, given) == 0;
}

const Option& recipeOption(const std::string& name) {
    const std::vector<Option>& options = recipeOptions();
    if (const auto found = std::ranges::find(options, name, &Option::name); found != options.end()) {
        return *found;
    }
    throw refusal(text("'{}' is not an option", name),
                  text("The options are: {}.", join(options, ", ", &Option::name)));
}

std::string setToLentArray(const std::string& name, Recipe& recipe) {
    const Option& option = recipeOption(name);
    if (!option.takesArray()) {
        throw refusal(text("[[{}]] does not take an array", name), text("Give it as {}.", option.value.placeholder));
    }
    std::string lent = LentFiles::nameFor(name);
    option.set(recipe, lent);
    return lent;
}

Recipe withPaths(Recipe recipe, const std::function<std::string(const std::string&)>& change) {
    for (const Option& option : recipeOptions()) {
        if (const std::string value = option.get(recipe); option.namesFile(value)) {
            option.set(recipe, change(value));
        }
    }
    return recipe;
}

std::map<std::string, std::string> usedFiles(const Recipe& recipe, std::initializer_list<FileKind> kinds) {
    std::map<std::string, std::string> files = recipe.files;
    std::erase_if(files, [&](const auto& entry) {
        const Option& option = recipeOption(entry.first);
        return std::ranges::count(kinds, option.value.file) == 0 || !option.isUsed(recipe);
    });
    return files;
}

bool hasArrayOverImage(const Recipe& recipe) {
    return recipe.hasFieldMap() || !usedFiles(recipe, {FileKind::OverImage}).empty();
}

Outdates outdatedBy(const Recipe& before, const Recipe& after) {
    if (usedFiles(before, {FileKind::OverReadouts}) != usedFiles(after, {FileKind::OverReadouts})) {
        return Outdates::Reading;
    }
    // What is solved together decides the frames, and which holes in k-space matter.
    if (before.method->couples != after.method->couples || before.hasBasis() != after.hasBasis()) {
        return std::min(Outdates::Preparing, outdatedByOptions(before, after));
    }
    // Gridding takes the coils as they are. Files decide the matrix that is solved for, and whether a stack is split.
    const auto files = [](const Recipe& recipe) { return usedFiles(recipe, {FileKind::OverImage, FileKind::Model}); };
    const bool sameCoils = before.method->iterates() == after.method->iterates() && files(before) == files(after);
    const bool isSame = sameCoils && before.choosesMethod == after.choosesMethod;
    const bool isSameForm = before.allowsToeplitz() == after.allowsToeplitz();
    return std::min({isSame ? Outdates::Nothing : Outdates::Coils, isSameForm ? Outdates::Nothing : Outdates::Operator,
                     outdatedByOptions(before, after)});
}

} // namespace volute
