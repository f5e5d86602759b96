#include "app/commands/slurm.hpp"

#include "app/child_process.hpp"
#include "core/base/text.hpp"
#include "core/recipe/shell_command.hpp"

namespace volute::app {
namespace {

/// Users' text stands only in the command, since sbatch reads its directives by rules of its own. Slurm refuses two
/// ways of asking for one resource, so the script leaves out what the user's words ask for.
std::string scriptFor(const batch::Folder& folder, std::size_t tasks, const std::vector<std::string>& words) {
    const auto given = [&](std::initializer_list<std::string_view> options) {
        return std::ranges::any_of(words, [&](const std::string& word) {
            return std::ranges::count(options, word.substr(0, word.starts_with("--") ? word.find('=') : 2)) > 0;
        });
    };
    const Recipe& recipe = folder.plan().recipe;
    std::string script = text("#!/bin/sh\n#SBATCH --job-name=volute\n#SBATCH --array=0-{}\n", tasks - 1);
    if (recipe.threads > 0 && !given({"--cpus-per-gpu"})) {
        script += text("#SBATCH --cpus-per-task={}\n", recipe.threads);
    }
    if (recipe.memoryBytes && !given({"--mem-per-cpu", "--mem-per-gpu"})) {
        // The batch's own process waits beside the reconstruction.
        constexpr std::size_t batchMebibytes = 64;
        script += text("#SBATCH --mem={}M\n", divideUp(*recipe.memoryBytes, 1U << 20U) + batchMebibytes);
    }
    if (recipe.device == Device::Cuda &&
        !given({"-G", "--gpus", "--gpus-per-node", "--gpus-per-task", "--gpus-per-socket"})) {
        script += "#SBATCH --gres=gpu:1\n";
    }
    return script + text("exec {} batch -o {} --shard \"$SLURM_ARRAY_TASK_ID/{}\"\n", shellWord(ownProgram()),
                         shellWord(folder.pathOf("")), tasks);
}

/// In a pattern, sbatch gives % a meaning.
std::string logPattern(const batch::Folder& folder) {
    std::string pattern;
    std::ranges::for_each(folder.pathOf("slurm-"), [&](char c) { pattern.append(c == '%' ? 2 : 1, c); });
    return pattern + "%A_%a.log";
}

} // namespace

void submitToSlurm(const batch::Folder& folder, std::size_t tasks, const std::string& sbatchWords,
                   const Observer& observer) {
    const std::string path = folder.pathOf("volute-slurm.sh");
    std::vector<std::string> words{"sbatch", "--output=" + logPattern(folder)};
    std::ranges::copy(split(sbatchWords, " \t\n"), std::back_inserter(words));
    std::erase(words, "");
    writeTextFile(path, scriptFor(folder, tasks, words), Overwrite::Yes);
    words.push_back(path);
    const int status = runChild(words, observer);
    if (status == notStarted) {
        throw refusal(text("sbatch cannot be started, so {} is written but not submitted", path),
                      "Run this on a node that has Slurm's commands, or leave --slurm out.");
    }
    if (status != 0) {
        throw failure(text("sbatch ended with status {} for {}", status, path),
                      "See its message above; after --wait, see summary.csv and the logs beside the script.");
    }
}

} // namespace volute::app
