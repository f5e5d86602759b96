#include "app/commands.hpp"
#include "app/terminal.hpp"
#include "core/pipeline/pipeline.hpp"

#include <iostream>

namespace volute::app {
namespace {

Exit runInfo(const Arguments& arguments) {
    const std::string input = arguments.get("INPUT");
    const Recipe recipe = recipeFrom(arguments);
    Report report;
    try {
        TerminalObserver observer(false);
        runJob({input, recipe, Goal::Description}, report, observer);
    } catch (...) {
        report.error = currentError(input);
    }
    if (arguments.has("--json")) {
        std::cout << reportJson(report);
    } else {
        printSummary(std::cout, report);
        std::cout << (report.scan ? "\n" : "");
        printFindings(std::cout, report.findings, false);
    }
    std::cout.flush();
    return report.error ? printError(*report.error) : Exit::Done;
}

} // namespace

Command infoCommand() {
    std::vector<Argument> arguments = withRecipeOptions({{"INPUT", "FILE", "The scan, or a Pulseq file.", true}});
    arguments.push_back({"--json", "", "Print the report as JSON."});
    return {"info", "Show what is in a file, how it will be read, and the findings.", arguments, runInfo};
}

} // namespace volute::app
