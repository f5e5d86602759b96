// The steps that time Volute's transforms.
#include "app/gpu_check/steps.hpp"

#include "core/compute/cpu/cpu_backend.hpp"

namespace volute::gpu_check {

using namespace selftest;

Workload Settings::workload(const std::string& name) const {
    std::vector<Workload> all = standardWorkloads();
    const auto found = std::ranges::find(all, name, &Workload::name);
    if (found == all.end()) {
        throw refusal(text("'{}' is not a workload", printable(name)),
                      "They are radial2d, spiral2d, koosh3d and single2d.");
    }
    return small ? shrunk(std::move(*found)) : std::move(*found);
}

bool timeWorkload(const Workload& workload, std::optional<PeerTimes> peer, const Settings& settings) {
    constexpr std::size_t beyondAnyCache = std::size_t{512} << 20;
    const GpuModule& module = loadGpuModule();
    const Probe probe(workload);
    const TransformTiming gpu = timeTransform(*module.open(0), probe, settings.runs, &module);
    const TransformTiming cpu = timeTransform(*makeCpuBackend(0), probe, settings.runs);
    // A small grid stays in the cache, where a copy is faster.
    const std::size_t halfGrid = volumeOf(gpu.grid) * workload.coils * sizeof(Complex) / 2;
    const double bandwidth = std::max(copyBytesPerMillisecond(module, halfGrid),
                                      copyBytesPerMillisecond(module, settings.small ? halfGrid : beyondAnyCache));
    const KernelTimes floors = floorsOf(module, workload, gpu.grid, bandwidth, settings.runs);

    std::cout << text("Grid {}, width {}, error {}. A copy moves {} GB/s. Milliseconds, the best of {}:\n",
                      describe(gpu.grid), gpu.width, gpu.error, bandwidth / 1e6, settings.runs);
    printRow("kernel", "time", "floor");
    double floor = 0;
    for (const auto& [stage, milliseconds] : gpu.kernels) {
        const auto own = std::ranges::find(floors, stage, &KernelTimes::value_type::first);
        floor += own != floors.end() ? own->second : 0;
        printRow("  " + stage, milliseconds, own != floors.end() ? own->second : 0);
    }
    printRow("whole", "forward", "adjoint", "both", "planning", "all three");
    printRow("  GPU", gpu.forward, gpu.adjoint, gpu.pair(), gpu.plan, gpu.pair() + gpu.plan);
    printRow("  GPU, a process's first plan", "", "", "", gpu.firstPlan, gpu.pair() + gpu.firstPlan);
    printRow("  CPU", cpu.forward, cpu.adjoint, cpu.pair(), cpu.plan, cpu.pair() + cpu.plan);
    if (peer) {
        printRow("  peer", "", "", peer->pair, peer->plan, peer->pair + peer->plan);
    }
    const auto speedUp = [&](double pair, double plan) {
        return text("{}x ({}x)", rounded(pair / gpu.pair()), rounded((pair + plan) / (gpu.pair() + gpu.plan)));
    };
    const bool right = gpu.error <= allowedError && cpu.error <= allowedError;
    printResult(right ? text("{} ms, floor {}; over the CPU {}, over the peer {}", gpu.pair(), floor,
                             speedUp(cpu.pair(), cpu.plan), peer ? speedUp(peer->pair, peer->plan) : "NOT KNOWN")
                      : text("the error is {} on the GPU and {} on the CPU", gpu.error, cpu.error));
    return right;
}

bool timeThreads(std::size_t threads, const std::vector<std::string>& names, const Settings& settings) {
    std::vector<std::string> times;
    bool right = true;
    printRow("milliseconds", "forward", "adjoint", "planning");
    for (const std::string& name : names) {
        const Workload workload = settings.workload(name);
        const TransformTiming timing =
            timeTransform(*makeCpuBackend(threads), Probe(workload), divideUp(settings.runs, 10));
        printRow(name, timing.forward, timing.adjoint, timing.plan);
        times.push_back(text("{} {} ms", name, timing.pair()));
        right = right && timing.error <= allowedError;
    }
    printResult(join(times, ", "));
    return right;
}

} // namespace volute::gpu_check
