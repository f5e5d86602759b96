#include "core/recipe/wording.hpp"
#include "core/recipe/option.hpp"

namespace volute {
namespace {

std::string labelled(const std::string& name, const std::string& value) {
    const auto option = std::ranges::find(recipeOptions(), name, &Option::name);
    const std::string label = option != recipeOptions().end() ? option->label : name;
    return value.empty() ? label : text("{}: {}", label, value);
}

} // namespace

// The input is mentioned like an option, though it has no flag.
std::string withFlags(std::string_view message) {
    return reworded(message, [](const std::string& name, const std::string& value) {
        return name == "input" ? value : text("--{}{}{}", name, value.empty() ? "" : " ", value);
    });
}

std::string keywordOf(std::string option) {
    std::ranges::replace(option, '-', '_');
    return option == "lambda" ? "lambda_" : option;
}

std::string withKeywords(std::string_view message) {
    return reworded(message, [](const std::string& name, const std::string& value) -> std::string {
        if (name == "input") {
            return value;
        }
        if (name == "force") {
            return "`overwrite=True`";
        }
        if (value.empty()) {
            return text("`{}`", keywordOf(name));
        }
        const char* quote = parseReal(value) ? "" : "\"";
        return text("`{}={}{}{}`", keywordOf(name), quote, value, quote);
    });
}

std::string withLabels(std::string_view message) {
    return reworded(message, [](const std::string& name, const std::string& value) {
        return name == "input" ? value : text("“{}”", name == "force" ? "Replace" : labelled(name, value));
    });
}

std::vector<Fix> fixesFor(const Remedy& remedy, const Recipe& recipe) {
    std::vector<Fix> fixes;
    for (const Fix& fix : remedy.fixes) {
        std::vector<std::string> changes;
        for (const auto& [name, value] : fix.options) {
            if (recipeOption(name).get(recipe) != value) {
                changes.push_back(labelled(name, value));
            }
        }
        if (!changes.empty()) {
            fixes.push_back({fix.options, fix.label.empty() ? join(changes, ", ") : fix.label});
        }
    }
    return fixes;
}

} // namespace volute
