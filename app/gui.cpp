#include "app/commands.hpp"
#include "core/base/text.hpp"

#include <unistd.h>

#include <filesystem>

namespace volute::app {
namespace {

/// The window is a second program, so that the other commands load neither Qt nor VTK.
Exit run(const Arguments& arguments) {
    std::vector<std::string> words = arguments.words;
    words.insert(words.begin(), std::filesystem::read_symlink("/proc/self/exe").replace_filename("volute-gui"));
    std::vector<char*> pointers(words.size() + 1);
    std::ranges::transform(words, pointers.begin(), [](std::string& word) { return word.data(); });
    ::execv(pointers.front(), pointers.data());
    throw refusal(text(words.front(), ": cannot be started: ", std::generic_category().message(errno)),
                  "Build with VOLUTE_WINDOW=ON, or use `volute recon`.");
}

} // namespace

Command guiCommand() {
    return {"gui", "Open the window.", withRecipeOptions({{"INPUT", "FILE", "A scan to reconstruct at once."}}), run};
}

} // namespace volute::app
