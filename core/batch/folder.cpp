#include "core/batch/folder.hpp"

#include "core/base/text.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/images/export_image.hpp"
#include "core/io/images/reference.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/report/report.hpp"

#include <filesystem>
#include <numeric>
#include <set>
#include <utility>

namespace volute::batch {
namespace {

namespace fs = std::filesystem;

constexpr const char* planName = "batch.json";
constexpr const char* summaryName = "summary.csv";

// The locks. Every process shares the second for as long as it lives, and those after it belong to the scans.
constexpr std::size_t planLock = 0;
constexpr std::size_t presenceLock = 1;

std::string createdFolder(const std::string& path) {
    std::error_code error;
    fs::create_directories(path, error);
    if (!fs::is_directory(path, error)) {
        throw refusal(path + ": is not a folder, and cannot be made one", "Name a folder that you can write to.");
    }
    return fs::canonical(path);
}

bool isThere(const std::string& path) {
    std::error_code ignored;
    return fs::exists(path, ignored);
}

Error cannotReplace(const std::string& path, const std::error_code& error) {
    return failure(text("{}: cannot be replaced: {}", path, error.message()), "Remove it, or choose another folder.");
}

/// None if they cannot be listed, which the scan's own run will report.
std::vector<std::string> filesRead(const Plan& plan, const Entry& scan) {
    try {
        return inputFiles(scan.input, plan.recipeFor(scan));
    } catch (const Error&) {
        return {};
    }
}

/// Whether every file that the scan's run would read is in place.
bool canBeRun(const Plan& plan, const Entry& scan) {
    const std::vector<std::string> files = filesRead(plan, scan);
    if (files.empty() || !std::ranges::all_of(files, isThere)) {
        return false;
    }
    const std::string reference = plan.recipeFor(scan).file("geometry-from");
    return reference.empty() || !referenceFiles(reference).empty();
}

} // namespace

Folder::Folder(const std::string& path, const Observer& observer)
    : path_(createdFolder(path)), observer_(observer), locks_(pathOf(".lock")) {}

std::optional<Plan> Folder::storedPlan(const std::string& path) {
    const std::string file = fs::path(path) / planName;
    return isThere(file) ? std::optional(loadPlan(file)) : std::nullopt;
}

std::string Folder::pathOf(const std::string& name) const { return fs::path(path_) / name; }

std::vector<std::string> Folder::resultsOf(const Entry& scan) const {
    std::vector<std::string> files = exportedFiles(imagePath(scan), plan_.recipe.bids);
    files.insert(files.end(), {reportPath(scan), retryPath(scan)});
    return files;
}

std::vector<std::size_t> Folder::adopt(const Plan& wanted, const std::vector<std::string>& inputs,
                                       Overwrite overwrite) {
    std::vector<std::size_t> places;
    locks_.during(planLock, observer_, [&] {
        const bool alone = locks_.tryLock(presenceLock, LockFile::Mode::Sole);
        if (alone && locks_.isReal()) {
            removeLeftovers();
        }
        std::ignore = locks_.tryLock(presenceLock, LockFile::Mode::Shared);
        const std::optional<Plan> stored = storedPlan(path_);
        requireWritable(pathOf(summaryName), stored ? Overwrite::Yes : overwrite);
        const Plan before = stored.value_or(wanted);

        plan_ = {wanted.recipe, wanted.format, wanted.strict, before.scans};
        places = plan_.add(inputs);
        requireSparedInputs();
        // A name is the batch's own once the plan has it, so nothing else may lie there by then.
        const auto claimed = std::span(plan_.scans).subspan(before.format == plan_.format ? before.scans.size() : 0);
        for (const Entry& scan : claimed) {
            requireExportable(imagePath(scan), plan_.recipe.part, overwrite, plan_.recipe.bids);
        }
        for (const Entry& scan : std::span(plan_.scans).subspan(before.scans.size())) {
            requireWritable(reportPath(scan), overwrite);
        }
        if (!differences(before, plan_).empty()) {
            Plan after = std::exchange(plan_, before);
            outdateAll(after, inputs, alone, overwrite);
            plan_ = std::move(after);
        }
        std::ranges::for_each(claimed, [this](const Entry& scan) { outdate(scan); });
        if (!stored || planText(*stored) != planText(plan_)) {
            writeTextFile(pathOf(planName), planText(plan_), Overwrite::Yes);
        }
    });
    if (inputs.empty()) {
        places.resize(plan_.scans.size());
        std::iota(places.begin(), places.end(), 0);
    }
    return places;
}

void Folder::requireSparedInputs() const {
    std::set<fs::path> results{pathOf(planName), pathOf(summaryName)};
    for (const Entry& scan : plan_.scans) {
        for (const std::string& file : resultsOf(scan)) {
            if (!results.insert(file).second) {
                throw refusal(text("{}: a result of {} would take the place of another file", file, scan.input),
                              "Rename that scan.");
            }
        }
    }
    for (const Entry& scan : plan_.scans) {
        for (const std::string& file : filesRead(plan_, scan)) {
            std::error_code ignored;
            const fs::path real = fs::weakly_canonical(file, ignored);
            if (results.contains(file) || results.contains(real) || results.contains(real.parent_path())) {
                throw refusal(file + ": is an input, and also the place of a result", "Choose another folder for -o.");
            }
        }
    }
}

// The results are marked before the plan changes, so that after a kill they cannot pass for those of the new options.
void Folder::outdateAll(const Plan& wanted, const std::vector<std::string>& inputs, bool alone, Overwrite overwrite) {
    const std::string cause = text("{}: was begun with another {}", path_, join(differences(plan_, wanted), ", "));
    if (!alone) {
        throw refusal(cause + ", and a batch is still at work there", "Choose another folder, or wait for it.");
    }
    const std::vector<std::size_t> named = Plan(plan_).add(inputs);
    for (std::size_t place = 0; place < plan_.scans.size(); ++place) {
        const Entry& scan = plan_.scans[place];
        if (!isThere(imagePath(scan))) {
            continue;
        }
        if (overwrite == Overwrite::No) {
            throw refusal(cause, "Choose another folder, replace its results with --force, or resume with -o alone.");
        }
        if ((!inputs.empty() && !std::ranges::binary_search(named, place)) || !canBeRun(wanted, scan)) {
            throw refusal(text("{}, and its image of {} could not be made again", cause, scan.input),
                          "Name that scan too, with all its files in place, or choose another folder.");
        }
    }
    std::ranges::for_each(plan_.scans, [this](const Entry& scan) { outdate(scan); });
}

void Folder::removeLeftovers() const {
    std::error_code ignored;
    for (const fs::directory_entry& entry : fs::directory_iterator(path_, ignored)) {
        if (isUnfinishedOutput(entry.path().filename())) {
            fs::remove_all(entry.path(), ignored);
        }
    }
}

Outcome Folder::outcomeOf(const Entry& scan) const {
    if (isThere(retryPath(scan))) {
        Outcome retry = readOutcome(scan, retryPath(scan));
        return retry.error.empty() ? Outcome{scan} : retry;
    }
    Outcome outcome = readOutcome(scan, reportPath(scan));
    const auto sizes = mapped<std::vector<std::size_t>>(exportedFiles(imagePath(scan), plan_.recipe.bids), bytesOnDisk);
    const std::size_t total = std::reduce(sizes.begin(), sizes.end());
    const bool whole = std::ranges::count(sizes, 0) == 0 && outcome.outputBytes.value_or(total) == total;
    return outcome.isDone() && !whole ? Outcome{scan} : outcome;
}

Folder::Standing Folder::standingOf(const Entry& scan) const {
    const Outcome outcome = outcomeOf(scan);
    if (!outcome.isDone()) {
        return Standing::ToDo;
    }
    std::multiset<std::string> inputs;
    try {
        for (const std::string& file : filesRead(plan_, scan)) {
            observer_.throwIfStopped();
            inputs.insert(InputFile(file).sha256());
        }
    } catch (const Error&) {
        return Standing::InputGone;
    }
    if (inputs.empty()) {
        return Standing::InputGone;
    }
    return inputs == outcome.inputs ? Standing::Done : Standing::InputChanged;
}

void Folder::outdate(const Entry& scan) const {
    requireReportWritable(retryPath(scan), Overwrite::No);
    if (isThere(imagePath(scan)) || isThere(retryPath(scan))) {
        writeTextFile(retryPath(scan), reportJson({.recipe = plan_.recipeFor(scan), .dryRun = true}), Overwrite::Yes);
    } else if (std::error_code error; !fs::remove(reportPath(scan), error) && error) {
        throw cannotReplace(reportPath(scan), error);
    }
}

std::string Folder::beginRun(const Entry& scan) const {
    requireExportable(imagePath(scan), plan_.recipe.part, Overwrite::Yes, plan_.recipe.bids);
    requireWritable(reportPath(scan), Overwrite::Yes);
    outdate(scan);
    return isThere(retryPath(scan)) ? retryPath(scan) : reportPath(scan);
}

void Folder::endRun(const Entry& scan) const {
    std::error_code error;
    if (statusInReportFile(retryPath(scan)) == "done") {
        fs::rename(retryPath(scan), reportPath(scan), error);
    }
    if (error) {
        throw cannotReplace(reportPath(scan), error);
    }
}

void Folder::withScan(std::size_t place, const std::function<void()>& work) const {
    locks_.during(presenceLock + 1 + place, observer_, work);
}

std::vector<Outcome> Folder::writeSummary() const {
    std::vector<Outcome> outcomes;
    // It is written after an interruption too.
    locks_.during(planLock, Observer(), [&] {
        const Plan latest = storedPlan(path_).value_or(plan_);
        std::ranges::for_each(latest.scans, [&](const Entry& scan) { outcomes.push_back(outcomeOf(scan)); });
        writeTextFile(pathOf(summaryName), summaryCsv(outcomes), Overwrite::Yes);
    });
    return outcomes;
}

} // namespace volute::batch
