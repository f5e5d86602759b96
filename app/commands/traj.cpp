#include "app/commands.hpp"
#include "app/terminal.hpp"
#include "core/base/scope_exit.hpp"
#include "core/io/arrays/npy.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/pipeline/trajectory_job.hpp"

#include <iostream>

namespace volute::app {
namespace {

void writeTrajectory(const Arguments& arguments, Report& report) {
    const std::string input = arguments.get("INPUT");
    const std::string output = arguments.get("--output");
    const Overwrite overwrite = arguments.has("--force") ? Overwrite::Yes : Overwrite::No;
    const Recipe recipe = recipeFrom(arguments);
    std::vector<std::string> inputs = inputFiles(input, recipe);
    inputs.insert(inputs.end(), arguments.has("--recipe") ? 1 : 0, arguments.get("--recipe"));
    requireDistinct({output}, inputs);
    requireSavable(Saved::Trajectory, output, overwrite);
    const auto unit = [&] {
        try {
            return parseChoice<Units>(arguments.get("--unit", "auto"));
        } catch (const Error& error) {
            throw error.about("--unit");
        }
    }();
    TerminalObserver observer(arguments.has("--quiet"));
    const PlayedTrajectory played = [&] {
        try {
            return playedTrajectory(input, recipe, unit, report, observer);
        } catch (...) {
            throw currentError(input);
        }
    }();
    Outputs outputs(overwrite);
    writeNpy<float>(outputs.file(output), played.values, played.shape, false);
    outputs.commit();
    observer.clearLine();
    printFindings(std::cerr, std::exchange(report.findings, {}), arguments.has("--quiet"));
    if (!arguments.has("--quiet")) {
        std::cerr << text("volute: wrote {} (shape {}; {})\n", printable(output), join(played.shape, ", "),
                          nameOf(played.unit));
    }
}

Exit runTraj(const Arguments& arguments) {
    Report report;
    const ScopeExit tell([&] { printFindings(std::cerr, report.findings, true); });
    writeTrajectory(arguments, report);
    return Exit::Done;
}

} // namespace

Command trajCommand() {
    std::vector<Argument> arguments =
        withRecipeOptions({{"INPUT", "FILE", "A scan, a Pulseq file, or the array of a planned trajectory.", true},
                           {"-o,--output", "FILE.npy", "The trajectory, with its components last.", true}});
    arguments.insert(arguments.end(),
                     {{"--unit", "NAME",
                       text("The output's unit; auto is cycles-per-m for a Pulseq file, and else radians. Values: {}.",
                            join(allNames<Units>(), ", ")),
                       false, allNames<Units>()},
                      {"--force", "", "Overwrite an existing output."},
                      {"--quiet", "", "Print only warnings and errors."}});
    return {"traj", "Write the trajectory that a reconstruction would use.", arguments, runTraj};
}

} // namespace volute::app
