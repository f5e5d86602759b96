// volute-gpu-check, the program of the GPU bundle. It links neither Qt nor any file format.
#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/selftest/conformance.hpp"
#include "core/selftest/gpu_benchmark.hpp"
#include "core/selftest/method_check.hpp"

#include <algorithm>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <map>

namespace volute::selftest {
namespace {

constexpr const char* usage = "Usage: volute-gpu-check [--repeat COUNT] [--runs COUNT] [--workloads A,B|none] "
                              "[--methods SIDE|none] [--peer FILE]";

struct Settings {
    std::size_t calls = 100'000;
    std::size_t runs = 20;
    std::size_t side = 256;
    std::vector<Workload> workloads = standardWorkloads();
    /// By workload, cuFINUFFT's forward plus adjoint milliseconds.
    std::map<std::string, double> peer;
};

std::size_t countFrom(const std::string& value) {
    const std::size_t count = parseCount(value).value_or(0);
    if (count == 0) {
        throw refusal(text("'{}' is not a positive count", printable(value)), usage);
    }
    return count;
}

void keepWorkloads(std::vector<Workload>& workloads, const std::string& list) {
    const std::vector<std::string> names = list == "none" ? std::vector<std::string>{} : split(list, ",");
    std::erase_if(workloads, [&](const Workload& workload) { return std::ranges::count(names, workload.name) == 0; });
    if (workloads.size() != names.size()) {
        throw refusal(text("'{}' is not a list of workloads", printable(list)),
                      "They are radial2d, spiral2d, koosh3d and single2d.");
    }
}

/// Lines of: workload, forward ms, adjoint ms.
std::map<std::string, double> readPeer(const std::string& path) {
    std::ifstream file(path);
    std::map<std::string, double> times;
    std::string name;
    for (double forward = 0, adjoint = 0; file >> name >> forward >> adjoint;) {
        times[name] = forward + adjoint;
    }
    if (!file.eof()) {
        throw refusal(text("{}: cannot be read as a list of times", printable(path)), "Write it with gpu_peer.py.");
    }
    return times;
}

Settings settingsFrom(const std::vector<std::string>& words) {
    Settings settings;
    for (std::size_t i = 0; i < words.size(); i += 2) {
        const std::string value = i + 1 < words.size() ? words[i + 1] : "";
        if (words[i] == "--repeat") {
            settings.calls = countFrom(value);
        } else if (words[i] == "--runs") {
            settings.runs = countFrom(value);
        } else if (words[i] == "--workloads") {
            keepWorkloads(settings.workloads, value);
        } else if (words[i] == "--methods") {
            settings.side = value == "none" ? 0 : std::clamp<std::size_t>(countFrom(value), 40, 1024);
        } else if (words[i] == "--peer") {
            settings.peer = readPeer(value);
        } else {
            throw refusal(text("'{}' is not an option", printable(words[i])), usage);
        }
    }
    return settings;
}

template <class... Cells> void printRow(const Cells&... cells) {
    ((std::cout << std::left << std::setw(12) << toText(cells)), ...);
    std::cout << '\n' << std::flush;
}

/// Returns whether every method gave the phantom, the CPU's image, and the same bits twice.
bool runMethods(const GpuModule& module, std::size_t side) {
    if (side == 0) {
        return true;
    }
    std::cout << text("\nWhole reconstructions at {}x{}, with their errors against the phantom and the CPU.\n", side,
                      side);
    printRow("method", "maps", "GPU ms", "CPU ms", "phantom", "CPU", "verdict");
    bool passed = true;
    for (const MethodProblem& problem : methodProblems(side)) {
        const MethodVerdict verdict = checkMethod(problem, *module.open(0));
        printRow(problem.method->name, nameOf(problem.maps), verdict.milliseconds, verdict.cpuMilliseconds,
                 verdict.error, verdict.differenceFromCpu, verdict.fault.empty() ? "ok" : verdict.fault);
        passed = passed && verdict.fault.empty();
    }
    return passed;
}

/// Returns whether every timed result was right.
bool runBenchmark(const GpuModule& module, const Settings& settings) {
    if (settings.workloads.empty()) {
        return true;
    }
    constexpr std::size_t beyondAnyCache = std::size_t{512} << 20;
    const double bandwidth = copyBytesPerMillisecond(module, beyondAnyCache);
    std::cout << text("\nMilliseconds, best of {}; the ratios are of forward plus adjoint. A copy moves {} GB/s.\n",
                      settings.runs, bandwidth / 1e6);
    printRow("workload", "plan", "forward", "adjoint", "floor", "/ floor", "error", "cuFINUFFT", "speed-up");
    bool accurate = true;
    for (const Workload& workload : settings.workloads) {
        const GpuTiming timing = timeWorkload(module, workload, bandwidth, settings.runs);
        const double pair = timing.forward + timing.adjoint;
        const auto peer = settings.peer.find(workload.name);
        const bool known = peer != settings.peer.end();
        printRow(workload.name, timing.plan, timing.forward, timing.adjoint, timing.floor, pair / (2 * timing.floor),
                 timing.error, known ? rounded(peer->second) : "not run", known ? rounded(peer->second / pair) : "");
        accurate = accurate && timing.error <= 1e-4;
    }
    return accurate;
}

int run(const std::vector<std::string>& words) {
    const Settings settings = settingsFrom(words);
    const GpuModule& module = loadGpuModule();
    std::cout << "Volute " << version << '\n';
    Observer observer;
    const bool conforms = runSelftest([&] { return module.open(1); }, settings.calls, false, std::cout, observer);
    const bool reconstructs = runMethods(module, settings.side);
    const bool passed = runBenchmark(module, settings) && conforms && reconstructs;
    std::cout << (passed ? "\nPASSED\n" : "\nFAILED\n");
    return passed ? 0 : 1;
}

} // namespace
} // namespace volute::selftest

int main(int argc, char** argv) {
    try {
        return volute::selftest::run({argv + 1, argv + argc});
    } catch (const volute::Error& error) {
        std::cerr << "error: " << error.what() << '\n'; // its remedy is about options that this program lacks
        return error.kind() == volute::Error::Kind::Refused ? 2 : 1;
    } catch (const std::exception& error) {
        std::cerr << "error: " << error.what() << '\n';
        return 1;
    }
}
