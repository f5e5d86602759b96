#include "app/commands.hpp"
#include "app/terminal.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/pipeline/stages/device.hpp"
#include "core/recipe/wording.hpp"
#include "core/selftest/conformance.hpp"

#include <iostream>

namespace volute::app {
namespace {

/// Unlike a reconstruction, this takes a GPU that fails its quick check, to show what is wrong with it.
selftest::BackendSource chosenBackends(const Recipe& recipe) {
    try {
        if (recipe.device != Device::Cpu) {
            const GpuModule& module = loadGpuModule();
            module.findFft(module.card());
            return [&module, threads = recipe.threads] { return module.open(threads); };
        }
    } catch (const Error& reason) {
        if (recipe.device == Device::Cuda) {
            throw unusableGpu(reason);
        }
        if (reason.kind() == Error::Kind::Failed) {
            throw;
        }
        std::cout << "No GPU is tested, because " << printable(withFlags(reason.what())) << ".\n";
    }
    return [threads = recipe.threads] { return makeCpuBackend(threads); };
}

Exit runSelftest(const Arguments& arguments) {
    const std::size_t calls = arguments.count("--repeat", 1000, 1, 1'000'000'000);
    TerminalObserver observer(true);
    if (!selftest::runSelftest(chosenBackends(recipeFrom(arguments)), calls, arguments.has("--quiet"), std::cout,
                               observer)) {
        std::cout.flush();
        throw failure("the self-test failed", "Do not trust this device's results. Please report the lines above.");
    }
    return Exit::Done;
}

} // namespace

Command selftestCommand() {
    return {"selftest", "Check this machine against exact sums, and for the same bits from run to run.",
            withRecipeOptions({{"--repeat", "COUNT", "Calls in the run-to-run check. Default: 1000."},
                               {"--quiet", "", "Print only failures and totals."}},
                              {"device", "threads"}),
            runSelftest};
}

} // namespace volute::app
