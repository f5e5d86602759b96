#include "app/child_process.hpp"
#include "app/commands.hpp"
#include "core/base/text.hpp"

#include <filesystem>

namespace volute::app {
namespace {

/// The window is a second program, so that the other commands load neither Qt nor VTK.
Exit runGui(const Arguments& arguments) {
    std::vector<std::string> words = arguments.words;
    words.insert(words.begin(), std::filesystem::path(ownProgram()).replace_filename("volute-gui"));
    throw refusal(
        text("{}: cannot be started: {}", words.front(), std::generic_category().message(becomeProgram(words))),
        "Build with VOLUTE_WINDOW=ON, or use `volute recon`.");
}

} // namespace

Command guiCommand() {
    return {
        "gui", "Open the window.",
        withRecipeOptions({{"INPUT", "FILE",
                            "A scan to reconstruct at once, a trajectory or a sequence to inspect, or a workspace."}}),
        runGui};
}

} // namespace volute::app
