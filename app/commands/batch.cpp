#include "app/child_process.hpp"
#include "app/commands.hpp"
#include "app/commands/slurm.hpp"
#include "app/terminal.hpp"
#include "core/base/text.hpp"
#include "core/io/images/export_image.hpp"
#include "core/recipe/option.hpp"

#include <iostream>
#include <set>

namespace volute::app {
namespace {

using batch::Folder;

constexpr std::size_t mostTasksByDefault = 100;
/// The summary reads every report, so a long batch of quick scans does not write it after each.
constexpr double summaryMilliseconds = 10'000;

struct Shard {
    std::size_t index = 0;
    std::size_t count = 1;
};

Shard shardFrom(const Arguments& arguments) {
    const std::vector<std::string> parts = split(arguments.get("--shard", "0/1"), "/");
    const std::optional<std::size_t> index = parseCount(parts.front());
    const std::optional<std::size_t> count = parseCount(parts.back());
    if (parts.size() != 2 || !index || !count || *index >= *count) {
        throw refusal(text("--shard: '{}' is not a share", arguments.get("--shard")),
                      "Give INDEX/COUNT, with the index from 0: 0/4 to 3/4.");
    }
    return {*index, *count};
}

/// Without inputs, the folder's own options stand unless a flag overrides them.
batch::Plan wantedPlan(const Arguments& arguments) {
    batch::Plan plan;
    if (arguments.repeated.empty()) {
        const std::optional<batch::Plan> stored = Folder::storedPlan(arguments.get("--output"));
        if (!stored) {
            throw refusal(arguments.get("--output") + ": holds no batch to resume", "Name the scans to reconstruct.");
        }
        plan = *stored;
    }
    plan.recipe = batch::withAbsolutePaths(recipeFrom(arguments, plan.recipe));
    plan.strict = plan.strict || arguments.has("--strict");
    plan.format = arguments.get("--format", plan.format);
    plan.format.erase(0, plan.format.starts_with('.') ? 1 : 0);
    if (std::ranges::count(exportFormats(), plan.format) == 0) {
        throw refusal(text("--format: '{}' is not an image format", plan.format),
                      text("Give one of: {}.", join(exportFormats(), ", ")));
    }
    return plan;
}

class BatchJob {
public:
    explicit BatchJob(const Arguments& arguments)
        : arguments_(arguments), quiet_(arguments.has("--quiet")), shard_(shardFrom(arguments)),
          wanted_(wantedPlan(arguments)), observer_(quiet_), folder_(arguments.get("--output"), observer_) {}

    Exit run() {
        std::vector<std::size_t> places =
            folder_.adopt(wanted_, arguments_.repeated, arguments_.has("--force") ? Overwrite::Yes : Overwrite::No);
        std::erase_if(places, [this](std::size_t place) { return place % shard_.count != shard_.index; });
        if (arguments_.has("--slurm")) {
            const std::size_t scans = folder_.writeSummary().size();
            submitToSlurm(folder_, std::min(scans, arguments_.count("--tasks", mostTasksByDefault, 1, 1'000'000)),
                          arguments_.get("--sbatch"), observer_);
            return Exit::Done;
        }
        try {
            runAll(places);
        } catch (const Cancelled&) {
            std::ignore = folder_.writeSummary();
            std::cerr << "volute: interrupted; the same command goes on from here\n";
            return Exit::Interrupted;
        }
        return conclude(places);
    }

private:
    void runAll(const std::vector<std::size_t>& places) {
        std::optional<Stopwatch> sinceSummary;
        for (std::size_t turn = 0; turn < places.size(); ++turn) {
            observer_.throwIfStopped();
            if (!sinceSummary || sinceSummary->milliseconds() > summaryMilliseconds) {
                std::ignore = folder_.writeSummary();
                sinceSummary.emplace();
            }
            const batch::Entry& scan = folder_.plan().scans[places[turn]];
            try {
                folder_.withScan(places[turn], [&] { runOne(scan, text("[{}/{}] ", turn + 1, places.size())); });
            } catch (const Error& error) {
                printError(error);
                stuck_.insert(places[turn]);
            }
        }
    }

    void runOne(const batch::Entry& scan, const std::string& progress) {
        constexpr std::array remarks{"", ": already done", ": an input has changed, so it is done again",
                                     ": already done, from an input that can no longer be read"};
        const Folder::Standing standing = folder_.standingOf(scan);
        if (!quiet_ || standing == Folder::Standing::InputGone) {
            std::cerr << "volute: " << progress << printable(scan.input)
                      << remarks.at(static_cast<std::size_t>(standing)) << '\n';
        }
        if (standing == Folder::Standing::Done || standing == Folder::Standing::InputGone) {
            return;
        }
        const std::string reportPath = folder_.beginRun(scan);
        // In a process of its own, so that not even a crash in a file library stops the rest.
        const int status = runChild(reconWords(scan, reportPath), observer_);
        folder_.endRun(scan);
        if (folder_.outcomeOf(scan).status == "pending") {
            Report report{.recipe = folder_.plan().recipeFor(scan), .privateNames = {scan.input}};
            const Error& error = report.error.emplace(
                failure(text("{}: its reconstruction left no report; it ended with {}", scan.input,
                             status < 0 ? text("the signal '{}'", ::strsignal(-status)) : text("status {}", status)),
                        "Run the batch again. If it was killed for its memory, give a lower --memory."));
            printError(error);
            writeTextFile(reportPath, reportJson(report), Overwrite::Yes);
        }
        if (reportPath != folder_.reportPath(scan) && !folder_.outcomeOf(scan).isDone()) {
            std::cerr << "volute: " << printable(folder_.imagePath(scan)) << " is kept from an earlier run\n";
        }
    }

    [[nodiscard]] std::vector<std::string> reconWords(const batch::Entry& scan, const std::string& reportPath) const {
        std::vector<std::string> words{program_,   "recon",    scan.input, "-o", folder_.imagePath(scan),
                                       "--report", reportPath, "--force"};
        const Recipe recipe = folder_.plan().recipeFor(scan);
        for (const Option& option : recipeOptions()) {
            if (const std::string value = option.get(recipe); value != option.get({})) {
                words.push_back("--" + option.name + (option.value.type == Option::Type::Flag ? "" : "=" + value));
            }
        }
        if (folder_.plan().strict) {
            words.emplace_back("--strict");
        }
        if (quiet_) {
            words.emplace_back("--quiet");
        }
        return words;
    }

    Exit conclude(const std::vector<std::size_t>& places) {
        const std::vector<batch::Outcome> all = folder_.writeSummary();
        if (const std::set<std::string> machines = batch::mixedMachines(all); !machines.empty()) {
            std::cerr
                << "volute: warning: these images agree to tolerance, not bit for bit, with a run on one machine; "
                << "they come from " << printable(join(machines, " and ")) << '\n';
        }
        std::vector<batch::Outcome> finished;
        std::size_t failed = 0;
        for (const std::size_t place : places) {
            failed += !finished.emplace_back(all.at(place)).isDone() || stuck_.contains(place) ? 1 : 0;
        }
        if (!quiet_) {
            std::cout << batch::summaryTable(finished) << std::flush;
        }
        if (!quiet_ || failed > 0) {
            std::cerr << text("volute: {} of {} done; see {}\n", finished.size() - failed,
                              counted(finished.size(), "scan"), printable(folder_.pathOf("summary.csv")));
        }
        return failed > 0 ? Exit::Failed : Exit::Done;
    }

    const Arguments& arguments_;
    bool quiet_;
    Shard shard_;
    batch::Plan wanted_;
    TerminalObserver observer_;
    Folder folder_;
    std::string program_ = ownProgram();
    /// Scans whose old results cannot be replaced, or whose run could not be started.
    std::set<std::size_t> stuck_;
};

Exit runBatch(const Arguments& arguments) {
    if (arguments.has("--slurm") ? arguments.has("--shard") : arguments.has("--tasks") || arguments.has("--sbatch")) {
        throw refusal("--tasks and --sbatch go with --slurm, and --shard does not", "See `volute batch --help`.");
    }
    return BatchJob(arguments).run();
}

} // namespace

Command batchCommand() {
    std::vector<Argument> arguments = withRecipeOptions(
        {{"INPUT", "FILE...",
          "The scans. Without any, the batch in the folder goes on with its own scans and options."},
         {"-o,--output", "FOLDER", "For the images, a report of each scan, and summary.csv.", true},
         {"--format", "NAME", text("The images' format: {}. Default: nii.gz.", join(exportFormats(), ", ")), false,
          exportFormats()}});
    arguments.insert(
        arguments.end(),
        {{"--shard", "INDEX/COUNT",
          "Take only every COUNT-th scan of the folder, from this index on. Indices count from 0."},
         {"--slurm", "", "Write a Slurm job array for the folder's scans, and submit it."},
         {"--tasks", "COUNT",
          text("The tasks of that array. Default: one for each scan, up to {}.", mostTasksByDefault)},
         {"--sbatch", "WORDS", "More options for sbatch, such as \"--partition=mri --time=30 --wait\"."},
         {"--strict", "", "Write no image of a scan that has a warning."},
         {"--force", "", "Replace results that were made with other options, and files that are in the way."},
         {"--quiet", "", "Print only warnings and errors."}});
    return {"batch", "Reconstruct many scans with one recipe, leaving those that are done.", arguments, runBatch};
}

} // namespace volute::app
