#include "core/recipe/recipe_file.hpp"

#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/data/limits.hpp"
#include "core/io/arrays/array_file.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/file/text_file.hpp"
#include "core/recipe/option.hpp"

#include <toml++/toml.h>

#include <filesystem>
#include <sstream>

namespace volute {
namespace {

namespace fs = std::filesystem;

/// The one that the option's placeholder shows.
std::string separatorOf(const Option& option) {
    const std::size_t shown = option.value.placeholder.find_first_of(",:");
    return shown == std::string::npos ? "x" : option.value.placeholder.substr(shown, 1);
}

/// A value as its flag would take it. Lists may stand for sizes and axes.
std::string flagText(const toml::node& node, const Option& option) {
    if (const auto* string = node.as_string()) {
        return string->get();
    }
    if (const auto* integer = node.as_integer()) {
        return toText(integer->get());
    }
    if (const auto* real = node.as_floating_point()) {
        return exact(real->get());
    }
    if (const auto* flag = node.as_boolean(); flag != nullptr && option.value.type == Option::Type::Flag) {
        return flag->get() ? "true" : "false";
    }
    if (const auto* list = node.as_array();
        list != nullptr && option.value.type == Option::Type::Text && option.value.file == FileKind::None) {
        return join(*list, separatorOf(option), [&](const toml::node& item) { return flagText(item, option); });
    }
    throw refusal(text("the value of {} is not text or a number", option.name),
                  "Write it as for the flag, in double quotes.");
}

std::string contentsOf(const std::string& path) {
    constexpr std::size_t longest = limits::textHeaderBytes;
    const InputFile file(path);
    std::string contents = decodeText(file.readText(0, longest));
    if (file.size() > longest || contents.find('\0') != std::string::npos) {
        throw refusal(path + ": is not a short text file, so it is not a recipe",
                      "Save it as UTF-8, or make one with [[save-recipe]].");
    }
    return contents;
}

toml::table parseText(const std::string& contents, const std::string& path) {
    try {
        return toml::parse(contents);
    } catch (const toml::parse_error& error) {
        throw refusal(text("{}, line {}: {}", path, error.source().begin.line, error.description()),
                      "A recipe is TOML, with lines like: matrix = \"256x256\"");
    }
}

std::string lineOf(const Option& option, const std::string& value) {
    std::ostringstream line;
    if (value.empty()) {
        return {};
    }
    if (option.isBare()) {
        line << option.name << " = " << value << '\n';
    } else {
        line << option.name << " = "
             << toml::toml_formatter(toml::value(value), toml::format_flags::allow_unicode_strings) << '\n';
    }
    return line.str();
}

} // namespace

Recipe loadRecipe(const std::string& path) { return parseRecipe(contentsOf(path), path); }

Recipe parseRecipe(const std::string& contents, const std::string& path) {
    constexpr std::string_view versionKey = "format_version";
    const toml::table table = parseText(contents, path);
    if (table.contains(versionKey) && table[versionKey].value<int>() != recipeFormatVersion) {
        throw refusal(text("{}: its format_version is not the number {}, the newest that this Volute reads", path,
                           recipeFormatVersion),
                      "Correct it, or use the Volute that wrote the file.");
    }
    Recipe recipe;
    for (const auto& [key, node] : table) {
        if (key == versionKey) {
            continue;
        }
        try {
            const Option& option = recipeOption(std::string(key.str()));
            const std::string given = flagText(node, option);
            if (given.find("\uFFFD") != std::string::npos) {
                throw refusal("is not UTF-8", "Save the recipe as UTF-8.");
            }
            option.set(recipe, given);
            if (const std::string value = option.get(recipe); option.namesFile(value)) {
                option.set(recipe, (fs::path(path).parent_path() / value).string());
            }
        } catch (const Error& error) {
            throw error.about(text("{}, line {}", path, node.source().begin.line));
        }
    }
    return recipe;
}

std::string recipeText(const std::string& path, const Recipe& recipe) {
    std::string contents = text("# A Volute recipe. Keys are the flags of `volute recon`; paths count from this file's "
                                "folder.\nformat_version = {}\n",
                                recipeFormatVersion);
    for (const Option& option : recipeOptions()) {
        std::string value = option.get(recipe);
        if (option.namesFile(value) && fs::path(value).is_relative()) {
            ArrayName name(value);
            name.path = fs::proximate(fs::absolute(name.path), fs::absolute(path).parent_path());
            // Without a dot or a slash, it could be taken for one of the option's words.
            value = (name.path.find_first_of("./") == std::string::npos ? "./" : "") + name.spelled();
        }
        if (decodeText(value) != value) {
            throw refusal(text("{}: a recipe is UTF-8, and '{}' is not", path, value), "Rename that file.");
        }
        contents += lineOf(option, value);
    }
    return contents;
}

std::string embeddedRecipe(const Recipe& recipe) {
    // None of these changes a value, and some may name the patient.
    constexpr std::array leftOut{"threads",   "memory",           "bids", "series-number", "series-description",
                                 "study-uid", "study-description"};
    std::string contents = text("# Volute {}\nformat_version = {}\n", version, recipeFormatVersion);
    for (const Option& option : recipeOptions()) {
        const std::string value = option.get(recipe);
        if (option.namesFile(value)) {
            contents += text("# {} names a file\n", option.name);
        } else if (std::ranges::count(leftOut, option.name) == 0) {
            contents += lineOf(option, value);
        }
    }
    return contents;
}

void applyExportOptions(const Recipe& recipe, Image& image) {
    image.part = image.isMap() ? image.part : recipe.part;
    image.series = recipe.series;
    image.method = recipe.method->name;
    image.bids = recipe.bids;
    image.recipe = embeddedRecipe(recipe);
    if (recipe.anonymise) {
        image.study = image.study.anonymised();
        image.deidentification = "Volute --anonymise; pixels are unchanged";
        // The time of day goes, and the intervals stay: the first volume is at noon.
        constexpr double noon = 12 * 3600;
        const double shift = noon - image.timeOf(0).startSeconds.value_or(noon);
        for (Timing& time : image.times) {
            time.startSeconds = time.startSeconds && image.times[0].startSeconds
                                    ? std::optional(*time.startSeconds + shift)
                                    : std::nullopt;
        }
    }
}

} // namespace volute
