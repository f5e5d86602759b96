#include "app/commands.hpp"
#include "app/terminal.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/pipeline/trajectory_job.hpp"

#include <iostream>

namespace volute::app {
namespace {

Units unitFrom(const Arguments& arguments) {
    try {
        return parseChoice<Units>(arguments.get("--unit", "auto"));
    } catch (const Error& error) {
        throw error.about("--unit");
    }
}

Exit runTraj(const Arguments& arguments) {
    const std::string input = arguments.get("INPUT");
    const std::string output = arguments.get("--output");
    const Overwrite overwrite = arguments.has("--force") ? Overwrite::Yes : Overwrite::No;
    const Recipe recipe = recipeFrom(arguments);
    const Units unit = unitFrom(arguments);
    std::vector<std::string> inputs = inputFiles(input, recipe);
    inputs.insert(inputs.end(), arguments.has("--recipe") ? 1 : 0, arguments.get("--recipe"));
    requireDistinct({output}, inputs);
    requireSavable(Saved::Trajectory, output, overwrite);

    Report report;
    PlayedTrajectory played;
    Outputs outputs(overwrite);
    OutputFile& file = outputs.file(output);
    try {
        TerminalObserver observer(arguments.has("--quiet"));
        played = writeTrajectory(file, input, recipe, unit, report, observer);
    } catch (...) {
        report.error = currentError(input);
    }
    printFindings(std::cerr, report.findings, arguments.has("--quiet"));
    if (report.error) {
        return printError(*report.error);
    }
    outputs.commit();
    if (!arguments.has("--quiet")) {
        std::cerr << text("volute: wrote {} ({}, in {})\n", printable(output), join(played.shape, "x"),
                          nameOf(played.unit));
    }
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
