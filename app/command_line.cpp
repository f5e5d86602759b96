#include "app/command_line.hpp"

#include "app/terminal.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/recipe/option.hpp"
#include "core/recipe/recipe_file.hpp"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>

namespace volute::app {
namespace {

CLI::App* addCommand(CLI::App& program, const Command& command,
                     std::vector<std::pair<std::string, CLI::Option*>>& options) {
    CLI::App* parser = &program;
    for (const std::string& word : split(command.name, " ")) {
        parser->require_subcommand(1);
        const auto shared = parser->get_subcommands([&](const CLI::App* known) { return known->get_name() == word; });
        parser = shared.empty() ? parser->add_subcommand(word, command.help)
                                : shared.front()->description("Time the NUFFT or a whole job.");
    }
    parser->require_subcommand(0, 0);
    for (const Argument& argument : command.arguments) {
        const std::string help = argument.help;
        CLI::Option* option =
            argument.placeholder.empty()
                ? parser->add_flag(argument.names, help)
                : parser->add_option(argument.names)->description(help)->type_name(argument.placeholder);
        option->required(argument.required);
        if (argument.repeats()) {
            option->expected(-1)->allow_extra_args()->take_all();
        } else if (argument.gathers()) {
            option->take_all();
        } else {
            option->take_last();
        }
        options.emplace_back(split(argument.names, ",").back(), option);
    }
    return parser;
}

Exit parseAndRun(const std::vector<Command>& commands, int argc, char** argv) {
    CLI::App program(programSummary, "volute");
    program.set_version_flag("--version", text("volute {}", version));
    std::vector<CLI::App*> parsers;
    parsers.reserve(commands.size());
    std::vector<std::vector<std::pair<std::string, CLI::Option*>>> options(commands.size());
    for (const Command& command : commands) {
        parsers.push_back(addCommand(program, command, options[parsers.size()]));
    }
    try {
        program.parse(argc, argv);
    } catch (const CLI::Success& request) {
        program.exit(request);
        return Exit::Done;
    } catch (const CLI::ParseError& error) {
        const std::vector<CLI::App*> chosen = program.get_subcommands();
        if (chosen.empty()) {

            throw refusal(argc > 1 ? text("'{}' is not a command", argv[1]) : "no command was given",
                          text("The commands are: {}. See `volute --help`.", join(commands, ", ", &Command::name)));
        }
        throw refusal(error.what(), text("See `volute {} --help`.", chosen.front()->get_name()));
    }
    const auto index = static_cast<std::size_t>(
        std::ranges::find_if(parsers, [](const CLI::App* parser) { return parser->parsed(); }) - parsers.begin());
    Arguments arguments;
    arguments.words.assign(argv + 1, argv + argc);
    for (const auto& [name, option] : options.at(index)) {
        if (option->count() > 0) {
            arguments.values[name] = option->results().back();
            const bool keepsAll = option->get_multi_option_policy() == CLI::MultiOptionPolicy::TakeAll;
            arguments.repeated = keepsAll ? option->results() : arguments.repeated;
        }
    }
    return commands[index].run(arguments);
}

} // namespace

std::size_t Arguments::count(const std::string& name, std::size_t fallback, std::size_t least, std::size_t most) const {
    try {
        return has(name) ? countBetween(get(name), least, most) : fallback;
    } catch (const Error& error) {
        throw error.about(name);
    }
}

int runCommandLine(const std::vector<Command>& commands, int argc, char** argv) {
    try {
        try {
            const Exit exit = parseAndRun(commands, argc, argv);
            if (!std::cout.flush()) {
                throw failure("standard output cannot be written", "Free some space, or redirect it elsewhere.");
            }
            return static_cast<int>(exit);
        } catch (...) {
            return static_cast<int>(printError(currentError({})));
        }
    } catch (const Cancelled&) {
        std::cerr << "volute: interrupted; no image was written\n";
        return static_cast<int>(Exit::Interrupted);
    }
}

std::vector<Argument> withRecipeOptions(std::vector<Argument> arguments, const std::vector<std::string>& names) {
    for (const Option& option : recipeOptions()) {
        if (!names.empty() && std::ranges::count(names, option.name) == 0) {
            continue;
        }
        const std::string fallback = option.get(Recipe{});
        std::string help = option.help;
        if (!option.value.choices.empty()) {
            help += (fallback.empty() ? " Values: " : " Values, the default first: ") +
                    join(option.value.choices, ", ") + ".";
        } else if (!fallback.empty() && option.value.type != Option::Type::Flag) {
            help += " Default: " + fallback + ".";
        }
        arguments.push_back({"--" + option.name, option.value.placeholder, help, false, option.value.choices});
    }
    if (names.empty()) {
        arguments.push_back({"--recipe", "FILE.toml", "Take the options above from a file. Flags override it."});
    }
    return arguments;
}

Recipe recipeFrom(const Arguments& arguments, const Recipe& base) {
    Recipe recipe = arguments.has("--recipe") ? loadRecipe(arguments.get("--recipe")) : base;
    for (const Option& option : recipeOptions()) {
        if (arguments.has("--" + option.name)) {
            option.set(recipe, arguments.get("--" + option.name));
        }
    }
    return recipe;
}

} // namespace volute::app
