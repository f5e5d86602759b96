#include "app/commands.hpp"
#include "app/terminal.hpp"
#include "core/base/stopwatch.hpp"
#include "core/base/task_tally.hpp"
#include "core/base/text.hpp"
#include "core/pipeline/pipeline.hpp"

#include <iostream>

namespace volute::app {
namespace {

Exit runBenchJob(const Arguments& arguments) {
    Job job{arguments.get("INPUT"), recipeFrom(arguments), Goal::Images};
    Report report;
    TerminalObserver observer(true);
    const Stopwatch watch;
    const TaskTally tasks;
    const JobResults results = runJob(std::move(job), report, observer);
    const double serial = 1000 * tasks.serialSeconds();
    const double inTasks = 1000 * tasks.taskSeconds();
    const double share = serial / (serial + inTasks);
    printFindings(std::cerr, report.findings, true);
    if (arguments.has("--json")) {
        std::cout << text(R"({{"wall_ms": {}, "task_ms": {}, "serial_ms": {}, "serial_share": {}, "peak_bytes": {}}})",
                          exact(watch.milliseconds()), exact(inTasks), exact(serial), exact(share), peakResidentBytes())
                  << '\n';
    } else {
        std::cout << text("{} ms; the processors worked {} ms in tasks and {} ms outside them, a serial share of {}%\n",
                          watch.milliseconds(), inTasks, serial, 100 * share);
    }
    return Exit::Done;
}

} // namespace

Command benchJobCommand() {
    return {"bench job",
            "Time a reconstruction, and say how much of it more cores could not share. Nothing is written.",
            withRecipeOptions({{"INPUT", "FILE", "The scan.", true}, {"--json", "", "Print the times as JSON."}}),
            runBenchJob};
}

} // namespace volute::app
