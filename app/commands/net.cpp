#include "app/commands.hpp"
#include "app/terminal.hpp"
#include "core/inference/network_job.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/pipeline/stages/device.hpp"

#include <iostream>

namespace volute::app {
namespace {

Exit runNet(const Arguments& arguments) {
    const std::string model = arguments.get("MODEL");
    NetworkJob job{.model = model == "shipped" ? "" : model,
                   .input = arguments.get("INPUT"),
                   .output = arguments.get("--output"),
                   .mask = arguments.get("--mask"),
                   .points = arguments.get("--points"),
                   .sites = arguments.get("--sites"),
                   .layerFolder = arguments.get("--dump-layers"),
                   .overwrite = arguments.has("--force") ? Overwrite::Yes : Overwrite::No};
    try {
        job.cell = numberBetween(1e-30, 1e30)(arguments.get("--cell", "1"));
    } catch (const Error& error) {
        throw error.about("--cell");
    }
    if (job.points.empty() ? arguments.has("--cell") || arguments.has("--sites") : !job.mask.empty()) {
        throw refusal("--cell and --sites go with --points, and --mask does not", "Leave one of them out.");
    }
    const Recipe recipe = recipeFrom(arguments);
    job.memoryBytes = recipe.memoryBytes;
    const auto backendFor = [&](const Demand& demand) {
        Findings findings;
        std::shared_ptr<Backend> backend = makeBackend(recipe, demand, findings);
        printFindings(std::cerr, findings, true);
        return backend;
    };
    TerminalObserver observer(true);
    const NetworkRun done = runNetworkJob(job, backendFor, observer);
    if (arguments.has("--json")) {
        std::cout
            << text(R"({{"format_version": 1, "sites": {}, "plan_ms": {}, "run_ms": {}, "peak_memory_bytes": {}}})",
                    done.sites, exact(done.planMilliseconds), exact(done.runMilliseconds), peakResidentBytes())
            << '\n';
    }
    if (!arguments.has("--quiet")) {
        std::cerr << "volute: wrote " << printable(job.output) << " (" << counted(done.sites, "site") << ")\n";
    }
    return Exit::Done;
}

} // namespace

Command netCommand() {
    std::vector<Argument> arguments = withRecipeOptions(
        {{"MODEL", "FILE.onnx", "The model; the word shipped stands for that of --method learned.", true},
         {"INPUT", "ARRAY",
          "Real: (batch, channel, axes), where a batch or channel of 1 may be left out. Complex: an image, which gets "
          "the model's transforms.",
          true},
         {"-o,--output", "FILE.npy", "Laid out as the input is.", true},
         {"--mask", "ARRAY", "Run on the sites where this is not 0."},
         {"--points", "ARRAY",
          "Run on these points, as (point, axis). The input is then (point, channel), and the output (site, channel)."},
         {"--cell", "SIZE", "The side of a site in the points' unit; 1 by default. Points in one site are averaged."},
         {"--sites", "FILE.npy", "Where the output's sites go; by default beside it, ending in -sites.npy."},
         {"--dump-layers", "FOLDER", "Keep every layer's output there."}},
        {"device", "threads", "memory"});
    arguments.insert(arguments.end(), {{"--json", "", "Print the times and the peak memory."},
                                       {"--force", "", "Overwrite existing outputs."},
                                       {"--quiet", "", "Print no summary."}});
    return {"net", "Run a network alone: on a grid, under a mask, or on points.", arguments, runNet};
}

} // namespace volute::app
