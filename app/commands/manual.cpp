// The declarations of the commands as a reference page, a manual page and shell completion.
#include "app/commands.hpp"
#include "core/base/text.hpp"
#include "core/base/version.hpp"

#include <algorithm>
#include <iostream>
#include <ranges>

namespace volute::app {
namespace {

struct Section {
    std::string title;
    std::string help;
    std::vector<Argument> arguments;
};

std::string spelled(const Argument& argument) {
    if (!argument.names.starts_with('-')) {
        return argument.names + (argument.repeats() ? "..." : "");
    }
    return join(split(argument.names, ","), ", ") + (argument.placeholder.empty() ? "" : " " + argument.placeholder);
}

/// The options of a reconstruction stand once, after the commands that take them all.
std::vector<Section> sections() {
    const std::vector<Argument> shared = withRecipeOptions({});
    const auto isShared = [&](const Argument& argument) {
        return std::ranges::count(shared, argument.names, &Argument::names) > 0;
    };
    std::vector<Section> all;
    for (const Command& command : allCommands()) {
        Section& section = all.emplace_back("volute " + command.name, command.help, command.arguments);
        if (std::ranges::count_if(command.arguments, isShared) == std::ssize(shared)) {
            std::erase_if(section.arguments, isShared);
            section.help += " It takes the options of a reconstruction too.";
        }
    }
    all.push_back({"Options of a reconstruction",
                   "An array is named FILE, or FILE:NAME inside a MAT, NPZ or HDF5 file.", shared});
    return all;
}

std::string helpOf(const Argument& argument) { return argument.help + (argument.required ? " Required." : ""); }

std::string withBackslashBefore(std::string_view special, const std::string& raw) {
    std::string escaped;
    for (const char c : raw) {
        escaped.append(special.find(c) == std::string_view::npos ? "" : "\\").push_back(c);
    }
    return escaped;
}

void printMarkdown() {
    std::cout
        << "# Reference\n\n`volute manual markdown` writes this page. [Commands](commands.md) has the exit codes, "
           "recipes and the report.\n";
    for (const Section& section : sections()) {
        std::cout << "\n## " << section.title << "\n\n" << section.help << "\n\n| Argument | Meaning |\n|---|---|\n";
        for (const Argument& argument : section.arguments) {
            std::cout << "| `" << withBackslashBefore("|", spelled(argument)) << "` | "
                      << withBackslashBefore("|", helpOf(argument)) << " |\n";
        }
    }
}

void printManualPage() {
    // The first line names the encoding, and \& keeps a leading dot from being a request.
    const auto plain = [](const std::string& raw) { return "\\&" + withBackslashBefore("-", raw) + "\n"; };
    std::cout << text(".\\\" -*- coding: UTF-8 -*-\n.TH VOLUTE 1 \"\" \"Volute {}\"\n.nh\n.ad l\n.SH NAME\nvolute \\- "
                      "reconstruct non-Cartesian MRI\n.SH SYNOPSIS\n.B volute\n.I COMMAND\n.RI [ ARGUMENTS ]\n.SH "
                      "DESCRIPTION\n{}\n{}\n.SH COMMANDS\n",
                      version, programSummary, researchNotice);
    for (const Section& section : sections()) {
        std::cout << ".SS " << section.title << '\n' << plain(section.help);
        for (const Argument& argument : section.arguments) {
            std::cout << ".TP\n.B " << plain(spelled(argument)) << plain(helpOf(argument));
        }
    }
    std::cout << ".SH EXIT STATUS\n0 if done, perhaps with warnings; 1 if failed; 2 if refused; 130 if interrupted.\n"
                 ".SH SEE ALSO\nThe whole manual is in share/doc/volute under the installation's prefix.\n";
}

void printCompletion() {
    std::vector<std::string> names;
    std::map<std::string, std::vector<std::string>> seconds;
    std::string cases;
    for (const Command& command : allCommands()) {
        const std::vector<std::string> words = split(command.name, " ");
        if (std::ranges::count(names, words.front()) == 0) {
            names.push_back(words.front());
        }
        if (words.size() > 1) {
            seconds[words.front()].push_back(words.back());
        }
        std::vector<std::string> flags{"--help"};
        for (const Argument& argument : command.arguments) {
            const std::string last = split(argument.names, ",").back();
            const bool isFlag = last.starts_with('-');
            if (isFlag) {
                flags.push_back(last);
            }
            if (!argument.choices.empty()) {
                cases += text("    '{}|{} '*) words='{}' ;;\n", command.name, isFlag ? last : words.back(),
                              join(argument.choices, " "));
            }
        }
        cases += text("    '{}|'*' -'*) words='{}' ;;\n", command.name, join(flags, " "));
    }
    for (const auto& [first, others] : seconds) {
        cases += text("    '{}|{} '*) words='{}' ;;\n", first, first, join(others, " "));
    }
    std::cout << "# Bash completion for volute. Where no word fits, Bash offers files.\n_volute() {\n    local words= "
                 "command=${COMP_WORDS[1]}\n"
              << "    [[ ' " << join(std::views::keys(seconds), " ")
              << " ' != *\" $command \"* ]] || ((COMP_CWORD < 3)) || command+=\" ${COMP_WORDS[2]}\"\n"
              << "    case \"$command|$3 $2\" in\n"
              << cases << "    esac\n    ((COMP_CWORD > 1)) || words='" << join(names, " ") << " --help --version'\n"
              << "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$2\")\n}\n"
                 "complete -o default -F _volute volute\n";
}

Exit print(const Arguments& arguments) {
    const std::map<std::string, void (*)()> printers{
        {"man", printManualPage}, {"markdown", printMarkdown}, {"bash", printCompletion}};
    const auto printer = printers.find(arguments.get("FORMAT"));
    if (printer == printers.end()) {
        throw refusal(text("'{}' is not a format of the manual", arguments.get("FORMAT")),
                      "Give man, markdown or bash.");
    }
    printer->second();
    return Exit::Done;
}

} // namespace

Command manualCommand() {
    return {"manual",
            "Print the reference of all commands, or completion for Bash.",
            {{"FORMAT", "NAME", "man, markdown or bash.", true, {"man", "markdown", "bash"}}},
            print};
}

} // namespace volute::app
