#pragma once

#include "core/recipe/recipe.hpp"

#include <map>

namespace volute::app {

/// Exit codes that scripts rely on.
enum class Exit : std::uint8_t { Done = 0, Failed = 1, Refused = 2, Interrupted = 130 };

inline constexpr const char* programSummary = "Volute turns raw non-Cartesian MRI k-space into images.";

struct Argument {
    /// "--matrix", "-o,--output", or a positional name such as "INPUT".
    std::string names;
    /// Stands for the value in help; empty for a flag that takes none.
    std::string placeholder;
    std::string help;
    bool required = false;
    /// Words that it takes, for shell completion.
    std::vector<std::string> choices;

    /// Whether it takes any number of values.
    [[nodiscard]] bool repeats() const { return !names.starts_with('-') && placeholder.ends_with("..."); }
    /// Whether the flag may be given again, with a pair each time.
    [[nodiscard]] bool gathers() const { return placeholder == "NAME=FILE"; }
};

/// What was typed, by each argument's last name. A flag that was given has an empty value.
class Arguments {
public:
    std::map<std::string, std::string> values;
    /// The values of the argument that repeats or gathers.
    std::vector<std::string> repeated;
    /// The words after the program's name, as typed.
    std::vector<std::string> words;

    [[nodiscard]] bool has(const std::string& name) const { return values.contains(name); }
    [[nodiscard]] std::string get(const std::string& name, const std::string& fallback = {}) const {
        return has(name) ? values.at(name) : fallback;
    }
    [[nodiscard]] std::size_t count(const std::string& name, std::size_t fallback, std::size_t least,
                                    std::size_t most) const;
};

struct Command {
    /// "recon", or "bench nufft" for one in a group.
    std::string name;
    std::string help;
    std::vector<Argument> arguments;
    Exit (*run)(const Arguments&);
};

/// Parses, runs the chosen command, and turns whatever it throws into a message and an exit code.
int runCommandLine(const std::vector<Command>& commands, int argc, char** argv);

/// Adds the flags of these recipe options; of all of them, and --recipe, if none is named.
std::vector<Argument> withRecipeOptions(std::vector<Argument> arguments, const std::vector<std::string>& names = {});
/// The recipe file, or else `base`, overridden by the flags.
Recipe recipeFrom(const Arguments& arguments, const Recipe& base = {});

} // namespace volute::app
