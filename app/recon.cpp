#include "app/commands.hpp"
#include "app/terminal.hpp"
#include "core/base/text.hpp"
#include "core/io/export_image.hpp"
#include "core/pipeline/prepare.hpp"
#include "core/pipeline/recipe_file.hpp"
#include "core/pipeline/reconstruct.hpp"

#include <iostream>

namespace volute::app {
namespace {

class ReconJob {
public:
    explicit ReconJob(const Arguments& arguments)
        : arguments_(arguments), input_(arguments.get("INPUT")), output_(arguments.get("--output")),
          reportPath_(arguments.get("--report")), recipePath_(arguments.get("--save-recipe")),
          overwrite_(arguments.has("--force") ? Overwrite::Yes : Overwrite::No), observer_(arguments.has("--quiet")) {}

    Exit run() {
        try {
            reconstructAndExport();
        } catch (...) {
            report_.error = currentError(subject_);
        }
        observer_.clearLine();
        printFindings(std::cerr, report_.findings, arguments_.has("--quiet"));
        Exit exit = report_.error ? printError(*report_.error) : Exit::Done;
        try {
            if (report_.error) {
                Outputs outputs(overwrite_);
                stageReport(outputs);
                outputs.commit();
            }
        } catch (const Error& error) {
            exit = std::string_view(report_.error->what()) == error.what() ? exit : printError(error);
        }
        if (exit == Exit::Done && !arguments_.has("--quiet") && report_.image) {
            if (report_.solver) {
                std::cerr << "volute: " << nameOf(report_.recipe.method) << ": " << describe(*report_.solver) << '\n';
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
        named.trajectory = arguments_.get("--traj", named.trajectory);
        named.densityArray = arguments_.get("--density", named.densityArray);
        named.mapsArray = arguments_.get("--maps", named.mapsArray);
        named.fieldMap = arguments_.get("--field-map", named.fieldMap);
        named.geometryFrom = arguments_.get("--geometry-from", named.geometryFrom);
        std::vector<std::string> files = inputFiles(input_, named);
        if (arguments_.has("--recipe")) {
            files.push_back(arguments_.get("--recipe"));
        }
        return files;
    }

    /// All but the report.
    [[nodiscard]] std::vector<std::string> outputPaths() const {
        std::vector<std::string> files = exportedFiles(output_);
        if (!recipePath_.empty()) {
            files.push_back(recipePath_);
        }
        return files;
    }

    void checkOutputs() const {
        requireDistinct(outputPaths(), inputs());
        requireExportable(output_, report_.recipe.part, overwrite_);
        if (!recipePath_.empty()) {
            requireWritable(recipePath_, overwrite_);
        }
        if (!reportPath_.empty()) {
            checkReportPath();
        }
    }

    /// A report may replace an earlier one, since a failed job must leave its own. Any other file needs --force.
    void checkReportPath() const {
        for (const std::string& path : outputPaths()) {
            requireDistinct({path, reportPath_}, {});
        }
        requireDistinct({reportPath_}, inputs());
        requireWritable(reportPath_, isReportFile(reportPath_) ? Overwrite::Yes : overwrite_);
    }

    void stageReport(Outputs& outputs) const {
        if (!reportPath_.empty()) {
            checkReportPath();
            outputs.file(reportPath_, Overwrite::Yes).write(reportJson(report_));
        }
    }

    void reconstructAndExport() {
        const Recipe recipe = report_.recipe = recipeFrom(arguments_);
        checkOutputs();
        subject_ = input_;
        Scan scan = readScan(input_, recipe, report_, observer_);
        const Image image =
            reconstruct(std::move(scan), recipe, *makeBackend(recipe, report_), report_, observer_).image;
        if (const std::size_t warnings = report_.findings.warningCount(); warnings > 0 && arguments_.has("--strict")) {
            throw refusal(text("--strict allows no warning, and there ", warnings == 1 ? "is " : "are ", warnings),
                          "Follow the remedies above, or leave --strict out.");
        }
        subject_.clear();
        observer_.step("export", 0, 1);
        Outputs outputs(overwrite_);
        report_.runStage("export", [&](Findings& /*findings*/) {
            if (!recipePath_.empty()) {
                outputs.file(recipePath_).write(recipeText(recipePath_, recipe));
            }
            stageImage(output_, image, outputs);
        });
        stageReport(outputs);
        observer_.throwIfStopped();
        outputs.commit();
    }

    const Arguments& arguments_;
    std::string input_;
    std::string output_;
    std::string reportPath_;
    std::string recipePath_;
    Overwrite overwrite_;
    TerminalObserver observer_;
    std::string subject_; ///< the file that an error is about, unless it names its own
    Report report_;
};

} // namespace

Command reconCommand() {
    std::vector<Argument> arguments = withRecipeOptions(
        {{"INPUT", "FILE",
          "An ISMRMRD, twix, NPY, NPZ, BART cfl, MAT or HDF5 file; FILE:NAME picks an array, group or measurement.",
          true},
         {"-o,--output", "FILE",
          "The image. Its ending gives the format: .nii, .nii.gz, .dcm (a folder), .h5, .npy, .cfl or .png.", true}});
    arguments.insert(arguments.end(),
                     {{"--save-recipe", "FILE.toml", "Write the options to a file."},
                      {"--report", "FILE.json", "Write what was read, decided and found, even if the job fails."},
                      {"--strict", "", "Write no image if there is a warning."},
                      {"--force", "", "Overwrite existing outputs."},
                      {"--quiet", "", "Print only warnings and errors."}});
    return {"recon", "Reconstruct a scan.", arguments, [](const Arguments& given) { return ReconJob(given).run(); }};
}

} // namespace volute::app
