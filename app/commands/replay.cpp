#include "app/commands.hpp"
#include "app/terminal.hpp"
#include "core/base/text.hpp"
#include "core/bundle/bundle.hpp"
#include "core/io/images/export_image.hpp"
#include "core/pipeline/pipeline.hpp"

#include <iostream>

namespace volute::app {
namespace {

void printVerdict(const Report::Replay& replay, bool finished) {
    std::cout << "Captured " << printable(replay.captured) << ".\n";
    if (replay.identical) {
        std::cout << (finished ? "The image" : "The failure") << " is reproduced bit for bit.\n";
    } else {
        std::cout << "This run differs from the captured one"
                  << (replay.differences.empty()
                          ? ", though Volute and the kind of device are the same: suspect the device that it ran on.\n"
                          : ", which had " + printable(join(replay.differences, ", and ")) + ".\n");
    }
    std::cout.flush();
}

Exit runReplay(const Arguments& arguments) {
    const std::string path = arguments.get("BUNDLE");
    const std::string output = arguments.get("--output");
    const std::string reportPath = arguments.get("--report");
    const Overwrite overwrite = arguments.has("--force") ? Overwrite::Yes : Overwrite::No;
    Bundle bundle = readBundle(path);
    Report report{.recipe = recipeFrom(arguments, recipeOf(bundle)), .inputs = {path}};
    const Recipe recipe = report.recipe;
    std::vector<std::string> files = output.empty() ? std::vector<std::string>() : exportedFiles(output, false);
    files.insert(files.end(), reportPath.empty() ? 0 : 1, reportPath);
    requireDistinct(files, {path});
    if (!output.empty()) {
        requireExportable(output, recipe.part, overwrite);
    }
    if (!reportPath.empty()) {
        requireReportWritable(reportPath, overwrite);
    }

    TerminalObserver observer(arguments.has("--quiet"));
    std::optional<Image> image;
    try {
        image = runJob({.recipe = recipe, .scan = std::move(bundle.scan)}, report, observer).image;
    } catch (...) {
        report.error = currentError(path);
    }
    observer.clearLine();
    printFindings(std::cerr, report.findings, true);
    const Exit exit = report.error ? printError(*report.error) : Exit::Done;
    if (image || !report.incidents.empty()) {
        printVerdict(report.replay.emplace(compareWithCapture(bundle.texts, report, image ? &*image : nullptr)),
                     image.has_value());
    }
    Outputs outputs(overwrite);
    if (image && !output.empty()) {
        stageImage(output, *image, outputs);
        report.outputBytes = outputs.bytes();
    }
    if (!reportPath.empty()) {
        stageReport(reportPath, report, outputs);
    }
    outputs.commit();
    return exit;
}

} // namespace

Command replayCommand() {
    std::vector<Argument> arguments = withRecipeOptions({{"BUNDLE", "FILE", "What `recon --capture` wrote.", true},
                                                         {"-o,--output", "FILE", "Write the image, if there is one."}},
                                                        {"device", "threads", "memory"});
    arguments.insert(arguments.end(), {{"--report", "FILE.json", "Write the report, with the verdict."},
                                       {"--force", "", "Overwrite existing outputs."},
                                       {"--quiet", "", "Show no progress."}});
    return {"replay", "Run a captured job again, and say whether it gives the same bits. It exits as that job does.",
            arguments, runReplay};
}

} // namespace volute::app
