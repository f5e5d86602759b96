// volute-gpu-check, which the GPU bundle's scripts start once for each step.
#include "app/gpu_check/steps.hpp"
#include "core/recipe/wording.hpp"

#include <CLI/CLI.hpp>

namespace volute::gpu_check {
namespace {

int runStep(int argc, char** argv) {
    CLI::App program("One step of the GPU bundle. See docs/gpu.md.");
    program.require_subcommand(1);
    Settings settings;
    program.add_option("--runs", settings.runs, "Of each timing.")->check(CLI::PositiveNumber);
    program.add_flag("--small", settings.small, "Tiny problems.");
    bool right = true;
    const auto step = [&](const char* name, const char* purpose, std::function<bool()> work) {
        return program.add_subcommand(name, purpose)->callback([&right, work = std::move(work)] { right = work(); });
    };
    std::size_t count = 0;
    std::string name;
    std::string file;
    std::vector<std::string> names;
    std::vector<double> peer;
    GpuCard card{"card"};

    step("machine", "Describe the GPU.", describeMachine);
    auto* fft = step("fft", "Find the cuFFT for a card that need not be there.", [&] {
        const auto [found, version] = loadGpuModule().findFft(card);
        printResult(text("cuFFT {} in {}", version, found));
        return true;
    });
    fft->add_option("capability", card.architecture, "In tenths.")->required();
    fft->add_option("driver", card.driverVersion, "Such as 12040 for CUDA 12.4.")->required();
    step("cases", "Run the self-test's cases.", [&] { return runCases(count, settings); })->add_option("first", count);
    step("soak", "Repeat one call.", [&] { return soak(count); })->add_option("calls", count)->required();
    step("sanitize", "Launch every kernel, for compute-sanitizer.", runForSanitizer);
    auto* ofPeer = step("peer", "Time the peer.", [&] { return timePeer(settings.workload(name), file, settings); });
    ofPeer->add_option("workload", name)->required();
    ofPeer->add_option("library", file)->required();
    auto* workload = step("workload", "Time Volute.", [&] {
        return timeWorkload(settings.workload(name),
                            peer.empty() ? std::nullopt : std::optional(PeerTimes{peer[0], peer[1]}), settings);
    });
    workload->add_option("workload", name)->required();
    workload->add_option("--peer", peer, "Its milliseconds to plan and to run.")->expected(2);
    auto* threads = step("threads", "Time the CPU.", [&] { return timeThreads(count, names, settings); });
    threads->add_option("count", count)->required();
    threads->add_option("workloads", names);
    step("sweep", "Tune one part.", [&] { return sweep(name, settings); })->add_option("part", name)->required();
    try {
        program.parse(argc, argv);
    } catch (const CLI::ParseError& error) {
        return program.exit(error) == 0 ? 0 : 2;
    }
    return right ? 0 : 1;
}

} // namespace
} // namespace volute::gpu_check

int main(int argc, char** argv) {
    try {
        return volute::gpu_check::runStep(argc, argv);
    } catch (const volute::Error& error) {
        std::cout << volute::withFlags(error.remedy().text) << '\n';
        volute::gpu_check::printResult(volute::withFlags(error.what()));
        return error.kind() == volute::Error::Kind::Refused ? 2 : 1;
    } catch (const std::exception& error) {
        volute::gpu_check::printResult(error.what());
        return 1;
    }
}
