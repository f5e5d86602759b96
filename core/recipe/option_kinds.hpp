#pragma once

#include "core/io/file/input_file.hpp"
#include "core/recipe/option.hpp"

namespace volute::option_kinds {

/// `select` gives the recipe's field. Empty text stands for its default, which has text only if `format` gives it some.
template <class Select, class Parse, class Format>
OptionValue textValue(const char* placeholder, Select select, const Parse& parse, Format format,
                      Option::Type type = Option::Type::Text) {
    const auto get = [=](const std::string& /*name*/, const Recipe& recipe) -> std::string {
        const auto& field = std::invoke(select, recipe);
        if constexpr (requires { field.has_value(); }) {
            return field ? format(*field) : "";
        } else {
            return format(field);
        }
    };
    const auto set = [=](const std::string& /*name*/, Recipe& recipe, const std::string& given) {
        auto& field = std::invoke(select, recipe);
        // A number or a choice that always has a value cannot be left empty.
        if (trim(given).empty() && (type == Option::Type::Text || requires { field.has_value(); })) {
            field = {};
        } else {
            field = parse(given);
        }
    };
    return {type, placeholder, {}, get, set};
}

template <class Field, class Parse, class Format>
OptionValue choiceAmong(std::vector<std::string> names, Field Recipe::* field, const Parse& parse, Format format) {
    OptionValue value = textValue("NAME", field, parse, format, Option::Type::Choice);
    value.choices = std::move(names);
    return value;
}

template <class Enum> OptionValue choice(Enum Recipe::* field) {
    return choiceAmong(allNames<Enum>(), field, &parseChoice<Enum>, nameOf<Enum>);
}

inline OptionValue count(std::optional<std::size_t> Recipe::* field, std::size_t most) {
    const auto parse = [most](const std::string& given) { return countBetween(given, 1, most); };
    return textValue("COUNT", field, parse, toText<std::size_t>, Option::Type::Count);
}

inline OptionValue real(const char* placeholder, std::optional<double> Recipe::* field, double least, double most) {
    return textValue(placeholder, field, numberBetween(least, most), exact, Option::Type::Real);
}

/// A side input, which `Recipe::file` gives under the option's name.
inline OptionValue file(const char* placeholder, FileKind kind) {
    const auto get = [](const std::string& name, const Recipe& recipe) { return recipe.file(name); };
    const auto set = [](const std::string& name, Recipe& recipe, const std::string& given) {
        recipe.files.erase(name);
        if (!given.empty()) {
            recipe.files[name] = given;
        }
    };
    return {Option::Type::Text, placeholder, {}, get, set, kind};
}

template <class Enum> OptionValue choiceOrArray(Enum Recipe::* field, FileKind kind) {
    const auto get = [=](const std::string& name, const Recipe& recipe) {
        return recipe.hasFile(name) ? recipe.file(name) : nameOf(recipe.*field);
    };
    const auto set = [=](const std::string& name, Recipe& recipe, const std::string& given) {
        // A bare word is a choice, or a mistyped one, unless it names a cfl pair as BART does.
        const bool isPath =
            given.find_first_of("./") != std::string::npos || (!fromName<Enum>(given) && isFile(given + ".hdr"));
        recipe.*field = isPath ? Enum::Auto : parseChoice<Enum>(given);
        file("", kind).parse(name, recipe,
                             isPath ? (given.find_first_of("./") == std::string::npos ? "./" : "") + given : "");
    };
    return {Option::Type::Choice, "NAME|ARRAY", allNames<Enum>(), get, set, kind};
}

} // namespace volute::option_kinds
