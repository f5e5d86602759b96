#pragma once

#include "core/base/text.hpp"
#include "core/selftest/gpu_benchmark.hpp"

#include <iomanip>
#include <iostream>

// The steps of the GPU bundle. Each is a process of its own, returns whether all was right, and ends with a line for
// the bundle's table.
namespace volute::gpu_check {

struct Settings {
    std::size_t runs = 20;
    /// Tiny problems, to try the bundle itself.
    bool small = false;

    /// Refuses an unknown name.
    [[nodiscard]] selftest::Workload workload(const std::string& name) const;
};

/// The tolerance at which Volute and its peer are compared.
inline constexpr double allowedError = 1e-4;

template <class... Cells> void printRow(const std::string& label, const Cells&... cells) {
    std::cout << std::left << std::setw(34) << label;
    ((std::cout << std::setw(12) << toText(cells)), ...);
    std::cout << '\n' << std::flush;
}
inline void printResult(const std::string& line) { std::cout << "result: " << line << '\n' << std::flush; }

bool describeMachine();
/// From the case with this index on. It names each before it runs, and stops at one that leaves the GPU unusable.
bool runCases(std::size_t first, const Settings& settings);
bool soak(std::size_t calls);
/// Each kernel on a small problem, with no memory reused.
bool runForSanitizer();

/// Prints a line "peer: PLAN RUN" in milliseconds whenever it has found a faster pair of transforms.
bool timePeer(const selftest::Workload& workload, const std::string& library, const Settings& settings);
struct PeerTimes {
    double plan;
    double pair;
};
bool timeWorkload(const selftest::Workload& workload, std::optional<PeerTimes> peer, const Settings& settings);
bool timeThreads(std::size_t threads, const std::vector<std::string>& names, const Settings& settings);

/// Tries the candidates of one part of the tuning, which is 2d, 3d, network or auto, and prints its initialiser.
bool sweep(const std::string& part, const Settings& settings);

} // namespace volute::gpu_check
