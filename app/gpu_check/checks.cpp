// The steps that ask whether the GPU is right.
#include "app/gpu_check/steps.hpp"

#include "core/base/stopwatch.hpp"
#include "core/base/version.hpp"
#include "core/selftest/conformance.hpp"

namespace volute::gpu_check {
namespace {

std::vector<selftest::Case> casesOf(bool onlyQuick) {
    std::vector<selftest::Case> cases = selftest::allCases();
    std::erase_if(cases, [&](const selftest::Case& problem) { return onlyQuick && !problem.quick; });
    return cases;
}

} // namespace

bool describeMachine() {
    const Stopwatch watch;
    const GpuModule& module = loadGpuModule();
    const GpuCard card = module.card();
    const auto backend = module.open(0);
    const double started = watch.milliseconds();
    const std::optional<std::string> fault = selftest::quickFault(*backend);
    printRow("Volute", version);
    printRow("cuFFT", module.findFft(card).first);
    printRow("multiprocessors", card.multiprocessors);
    printRow("tuning from capability", tuningFor(card.architecture).architecture);
    printRow("starting, ms", started);
    printRow("the quick check, ms", watch.milliseconds() - started);
    printRow("its verdict", fault.value_or("ok"));
    printResult(text("{}, driver for CUDA {}.{}, {}", backend->info().instructionSet, card.driverVersion / 1000,
                     card.driverVersion % 1000 / 10, counted(backend->info().threads, "core")));
    return true; // the self-test tells more of a fault
}

bool runCases(std::size_t first, const Settings& settings) {
    const auto backend = loadGpuModule().open(0);
    const std::vector<selftest::Case> cases = casesOf(settings.small);
    std::size_t failed = 0;
    for (std::size_t index = first; index < cases.size(); ++index) {
        std::cout << "case " << index << ": " << cases[index].name << '\n' << std::flush;
        const selftest::Verdict verdict = selftest::judge(cases[index], *backend);
        std::cout << (verdict.fault.empty() ? text("    ok, error {}", verdict.error) : "    FAIL " + verdict.fault)
                  << '\n'
                  << std::flush;
        failed += verdict.fault.empty() ? 0 : 1;
        backend->finish();
    }
    printResult(text("reached the end of the {} cases", cases.size()));
    return failed == 0;
}

bool soak(std::size_t calls) {
    Observer observer;
    const std::size_t differing =
        selftest::countDifferingCalls([] { return loadGpuModule().open(1); }, calls, observer);
    printResult(
        text("{} of {} from two threads gave the same bits", calls - differing, counted(calls, "repeated call")));
    return differing == 0;
}

bool runForSanitizer() {
    const std::optional<std::string> fault =
        selftest::quickFault(*loadGpuModule().openWith({.threads = 1, .reusesMemory = false}));
    printResult(fault.value_or(text("{} that launch every kernel", counted(casesOf(true).size(), "small case"))));
    return !fault;
}

} // namespace volute::gpu_check
