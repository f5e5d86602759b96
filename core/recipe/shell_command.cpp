#include "core/recipe/shell_command.hpp"

#include "core/recipe/option.hpp"

#include <algorithm>

namespace volute {

std::string shellWord(const std::string& word) {
    const auto isPlain = [](unsigned char c) {
        return std::isalnum(c) != 0 ||
               std::string_view("-_./:,=+").find(static_cast<char>(c)) != std::string_view::npos;
    };
    if (!word.empty() && std::ranges::all_of(word, isPlain)) {
        return word;
    }
    std::string quoted = "'";
    std::ranges::for_each(word, [&](char c) { quoted += c == '\'' ? std::string("'\\''") : std::string(1, c); });
    return quoted + "'";
}

std::string commandLineFor(const std::string& input, const Recipe& recipe, const std::string& output) {
    std::string line = "volute recon " + shellWord(input.starts_with('-') ? "./" + input : input);
    for (const Option& option : recipeOptions()) {
        const std::string value = option.get(recipe);
        if (value != option.get({}) && option.isUsed(recipe)) {
            line += " --" + option.name;
            line +=
                option.value.type == Option::Type::Flag ? "" : (value.starts_with('-') ? "=" : " ") + shellWord(value);
        }
    }
    return text("{} -o {}", line, shellWord(output));
}

} // namespace volute
