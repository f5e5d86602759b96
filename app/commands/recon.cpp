#include "app/commands.hpp"
#include "app/terminal.hpp"
#include "core/base/text.hpp"
#include "core/bundle/bundle.hpp"
#include "core/io/formats.hpp"
#include "core/io/images/export_image.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/pipeline/summaries.hpp"
#include "core/recipe/recipe_file.hpp"

#include <iomanip>
#include <iostream>

namespace volute::app {
namespace {

void printPlan(const Report& report, const MemoryPlan& plan) {
    printSummary(std::cout, report);
    for (const auto& [stage, bytes] : plan.stages) {
        std::cout << "  " << std::left << std::setw(14) << stage << describeBytes(bytes.host)
                  << (bytes.device > 0 ? ", and on the GPU " + describeBytes(bytes.device) : "") << '\n';
    }
    std::cout.flush();
}

std::map<Saved, std::string> parseSaves(const std::vector<std::string>& pairs) {
    std::map<Saved, std::string> paths;
    for (const std::string& pair : pairs) {
        const std::size_t sign = pair.find('=');
        const auto what = fromName<Saved>(pair.substr(0, sign));
        if (!what || sign == std::string::npos || !paths.emplace(*what, pair.substr(sign + 1)).second) {
            throw refusal(
                text("--save cannot take '{}'", pair),
                text("Write NAME=FILE, with each of these names at most once: {}.", join(allNames<Saved>(), ", ")));
        }
    }
    return paths;
}

class ReconJob {
public:
    explicit ReconJob(const Arguments& arguments)
        : arguments_(arguments), input_(arguments.get("INPUT")), output_(arguments.get("--output")),
          reportPath_(arguments.get("--report")), recipePath_(arguments.get("--save-recipe")),
          capturePath_(arguments.get("--capture")), dry_(arguments.has("--dry-run")),
          overwrite_(arguments.has("--force") ? Overwrite::Yes : Overwrite::No), observer_(arguments.has("--quiet")) {}

    Exit run() {
        try {
            reconstructAndExport();
        } catch (...) {
            report_.error = currentError(subject_);
            report_.outputBytes.reset();
        }
        observer_.clearLine();
        printFindings(std::cerr, report_.findings, arguments_.has("--quiet"));
        if (dry_ && report_.memory) {
            printPlan(report_, *report_.memory);
        }
        Exit exit = report_.error ? printError(*report_.error) : Exit::Done;
        // Each on its own, so that a bundle that does not fit on the disk does not cost the report.
        for (const auto stage : {&ReconJob::stageOwnReport, &ReconJob::stageCapture}) {
            try {
                if (report_.error) {
                    Outputs outputs(overwrite_);
                    (this->*stage)(outputs);
                    outputs.commit();
                }
            } catch (const Error& error) {
                captured_ = false;
                exit = std::string_view(report_.error->what()) == error.what() ? exit : printError(error);
            }
        }
        observer_.clearLine();
        if (!capturePath_.empty() && (captured_ || report_.incidents.empty()) && !arguments_.has("--quiet")) {
            std::cerr << (captured_ ? "volute: captured the job in " + printable(capturePath_)
                                    : "volute: no value went bad, so nothing is captured")
                      << '\n';
        }
        if (exit == Exit::Done && !dry_ && !arguments_.has("--quiet") && report_.image) {
            if (report_.solver) {
                std::cerr << "volute: " << report_.recipe.method->name << ": " << describe(*report_.solver) << '\n';
            }
            std::cerr << "volute: wrote " << printable(output_) << " (" << describe(report_.image->matrix) << ", "
                      << counted(report_.findings.warningCount(), "warning") << ")\n";
        }
        return exit;
    }

private:
    /// What must not be written over. It grows once the recipe is known.
    [[nodiscard]] std::vector<std::string> inputs() const {
        Recipe named = report_.recipe;
        for (const Option& option : recipeOptions()) {
            if (const std::string given = arguments_.get("--" + option.name); option.namesFile(given)) {
                named.files[option.name] = given;
            }
        }
        std::vector<std::string> files = inputFiles(input_, named);
        if (arguments_.has("--recipe")) {
            files.push_back(arguments_.get("--recipe"));
        }
        return files;
    }

    /// All but the report.
    [[nodiscard]] std::vector<std::string> outputPaths() const {
        std::vector<std::string> files = exportedFiles(output_, report_.recipe.bids);
        files.insert(files.end(), {recipePath_, capturePath_});
        for (const auto& [what, path] : saves_) {
            std::ranges::copy(exportedFiles(path, false), std::back_inserter(files));
        }
        std::erase(files, "");
        return files;
    }

    void checkOutputs() const {
        requireDistinct(outputPaths(), inputs());
        std::ranges::for_each(saves_, [&](const auto& save) { requireSavable(save.first, save.second, overwrite_); });
        if (!arguments_.has("--output") && !dry_) {
            throw refusal("--output is required", "Name the image to write with -o FILE, or use --dry-run.");
        }
        if (arguments_.has("--output")) {
            requireExportable(output_, report_.recipe.part, overwrite_, report_.recipe.bids);
        }
        for (const std::string& path : {recipePath_, capturePath_}) {
            if (!path.empty()) {
                requireWritable(path, overwrite_);
            }
        }
        if (!recipePath_.empty()) {
            std::ignore = recipeText(recipePath_, report_.recipe);
        }
        if (!reportPath_.empty()) {
            checkReportPath();
        }
    }

    void checkReportPath() const {
        for (const std::string& path : outputPaths()) {
            requireDistinct({path, reportPath_}, {});
        }
        requireDistinct({reportPath_}, inputs());
        // While the options cannot be read, any file may be an input.
        requireReportWritable(reportPath_, recipe_ || bytesOnDisk(reportPath_) == 0 ? overwrite_ : Overwrite::No);
    }

    void stageOwnReport(Outputs& outputs) {
        if (reportPath_.empty()) {
            return;
        }
        checkReportPath();
        for (const std::vector<std::string>& names : {outputPaths(), inputs(), {input_, reportPath_}}) {
            std::ranges::copy(names, std::back_inserter(report_.privateNames));
        }
        if (!stageReport(reportPath_, report_, outputs)) {
            std::cerr << "volute: " << printable(reportPath_) << " is the report of an earlier image, and is kept\n";
        }
    }

    /// The job has let go of its scan by now, so it is opened again.
    void stageCapture(Outputs& outputs) {
        if (recipe_ && !capturePath_.empty() && !report_.incidents.empty()) {
            Findings unseen;
            captureJob(capturePath_, readScan(input_, *recipe_, unseen, observer_), *recipe_, report_,
                       image_ ? &*image_ : nullptr, outputs, observer_);
            captured_ = true;
        }
    }

    void reconstructAndExport() {
        report_.recipe.anonymise = arguments_.get("--anonymise") == "true";
        const Recipe& recipe = recipe_.emplace(report_.recipe = recipeFrom(arguments_));
        saves_ = parseSaves(arguments_.repeated);
        checkOutputs();
        subject_ = input_;

        const std::size_t exportBytes = output_.empty() ? 0 : exportBytesPerVoxel(output_, recipe.part);
        SavedArrays saved;
        if (dry_) {
            runJob({input_, recipe, Goal::Plan, exportBytes}, report_, observer_);
        } else {
            Job job{input_, recipe, Goal::Images, exportBytes};
            std::ranges::for_each(saves_, [&](const auto& save) { job.saves.insert(save.first); });
            JobResults results = runJob(std::move(job), report_, observer_);
            image_ = std::move(results.image);
            saved = std::move(results.saved);
        }
        if (const std::size_t warnings = report_.findings.warningCount(); warnings > 0 && arguments_.has("--strict")) {
            throw refusal(text("--strict allows no warning, and there {}{}", warnings == 1 ? "is " : "are ", warnings),
                          "Follow the remedies above, or leave --strict out.");
        }
        subject_.clear();
        observer_.step("export", 0, 1);
        Outputs outputs(overwrite_);
        Runner(report_, observer_).run(Stage::Export, [&](Notes& notes) {
            if (image_) {
                noteUnusedExportOptions(recipe, output_, notes);
                stageImage(output_, *image_, outputs);
                report_.outputBytes = outputs.bytes();
            }
            for (const auto& [what, array] : saved) {
                stageSaved(what, saves_.at(what), array, outputs);
            }
            if (!recipePath_.empty()) {
                outputs.file(recipePath_).write(recipeText(recipePath_, recipe));
            }
        });
        stageCapture(outputs);
        stageOwnReport(outputs);
        report_.stamps.requireUnchanged(); // the report has read them again
        observer_.throwIfStopped();
        outputs.commit();
    }

    const Arguments& arguments_;
    std::string input_;
    std::string output_;
    std::string reportPath_;
    std::string recipePath_;
    std::string capturePath_;
    std::map<Saved, std::string> saves_;
    bool dry_;
    Overwrite overwrite_;
    TerminalObserver observer_;
    std::string subject_; ///< the file that an error is about, unless it names its own
    std::optional<Recipe> recipe_;
    Report report_;
    std::optional<Image> image_;
    bool captured_ = false;
};

} // namespace

Command reconCommand() {
    std::vector<Argument> arguments = withRecipeOptions(
        {{"INPUT", "FILE",
          text("A {} file; FILE:NAME picks an array, group or measurement. - is an MRD stream on standard input.",
               scanFormatLabels()),
          true},
         {"-o,--output", "FILE",
          "The image. Its ending gives the format: .nii, .nii.gz, .dcm (a folder), .h5, .npy, .cfl or .png. Required, "
          "except with --dry-run."}});
    arguments.insert(arguments.end(),
                     {{"--save", "NAME=FILE",
                       text("Also write one of: {}. It may be given again. The weights and the trajectory are .npy, "
                            "and the others also .cfl or NIfTI.",
                            join(allNames<Saved>(), ", "))},
                      {"--save-recipe", "FILE.toml", "Write the options to a file."},
                      {"--report", "FILE.json", "Write what was read, decided and found, even if the job fails."},
                      {"--capture", "FILE.h5",
                       "If a value is NaN or infinite, or a solver diverges, write a bundle for `volute replay`."},
                      {"--dry-run", "", "Show the memory plan, and reconstruct nothing."},
                      {"--strict", "", "Write no image if there is a warning."},
                      {"--force", "", "Overwrite existing outputs."},
                      {"--quiet", "", "Print only warnings and errors."}});
    return {"recon", "Reconstruct a scan.", arguments, [](const Arguments& given) { return ReconJob(given).run(); }};
}

} // namespace volute::app
