// Times the peer at its fastest setting whose error is within Volute's.
#include "app/gpu_check/peer_interface.hpp"
#include "app/gpu_check/steps.hpp"
#include "core/base/stopwatch.hpp"

#include <dlfcn.h>

namespace volute::gpu_check {
namespace {

using selftest::Probe;

/// The peer is linked to no cuFFT, so that it takes the one that Volute finds.
const PeerLibrary& loadPeer(const std::string& file) {
    const GpuModule& module = loadGpuModule();
    dlopen(module.findFft(module.card()).first.c_str(), RTLD_NOW | RTLD_GLOBAL);
    void* library = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* entry = library != nullptr ? dlsym(library, "volutePeer") : nullptr;
    if (entry == nullptr) {
        throw refusal(text("the peer cannot be loaded ({})", dlerror()), "Make the bundle again.");
    }
    return *reinterpret_cast<decltype(&volutePeer)>(entry)();
}

/// One direction of a workload.
class PeerTrial {
public:
    PeerTrial(const PeerLibrary& peer, Backend& backend, const Probe& probe, bool forward)
        : peer_(peer), backend_(backend), probe_(probe), forward_(forward), images_(upload(Probe::Side::Image)),
          samples_(upload(Probe::Side::Samples)) {
        for (std::size_t axis = 0; axis < dimensionsOf(probe.workload.matrix); ++axis) {
            std::ranges::transform(probe.workload.points, std::back_inserter(points_),
                                   [axis](const Point& k) { return static_cast<float>(k[axis]); });
        }
        backend.finish();
    }

    /// With the loosest tolerance that is accurate enough. Keeps the times if they are the best so far.
    void tryWith(double oversampling, int method, std::size_t runs) {
        const selftest::Workload& work = probe_.workload;
        const auto side = [&](std::size_t axis) { return static_cast<std::int64_t>(work.matrix[axis]); };
        PeerProblem problem{forward_,
                            static_cast<int>(dimensionsOf(work.matrix)),
                            {side(0), side(1), side(2)},
                            static_cast<int>(work.coils),
                            0,
                            oversampling,
                            method,
                            std::ssize(work.points),
                            points_.data()};
        const std::string label =
            text("{}, sigma {}, method {}", forward_ ? "forward" : "adjoint", oversampling, method);
        for (const double tolerance : {1e-3, 3e-4, 1e-4, 3e-5, 1e-5, 1e-6}) {
            problem.tolerance = tolerance;
            const std::unique_ptr<void, void (*)(void*)> plan(peer_.plan(problem), peer_.release);
            const auto run = [&] {
                return peer_.run(plan.get(), backend_.addressOf(samples_.storage()),
                                 backend_.addressOf(images_.storage()));
            };
            if (!plan || !run()) {
                printRow(label, "refused");
                return;
            }
            if (const double found = error(); found <= allowedError) {
                const PeerTimes times{bestMilliseconds(2, [&] { peer_.setPoints(plan.get(), problem); }),
                                      bestMilliseconds(runs, run)};
                printRow(label, tolerance, found, times.plan, times.pair);
                best = !best || times.pair < best->pair ? times : best;
                return;
            }
        }
        printRow(label, "too inaccurate");
    }

    /// Of this direction alone.
    std::optional<PeerTimes> best;

private:
    Buffer<Complex> upload(Probe::Side side) {
        return backend_.upload(probe_.input(side, probe_.workload.coils, {1, probe_.count(side)}));
    }

    double error() {
        const Probe::Side side = forward_ ? Probe::Side::Samples : Probe::Side::Image;
        return probe_.errorOf(side, backend_.download(forward_ ? samples_ : images_), {1, probe_.count(side)},
                              1 / std::sqrt(volumeOf(probe_.workload.matrix)));
    }

    const PeerLibrary& peer_;
    Backend& backend_;
    const Probe& probe_;
    bool forward_;
    Buffer<Complex> images_;
    Buffer<Complex> samples_;
    Array<float> points_;
};

} // namespace

bool timePeer(const selftest::Workload& workload, const std::string& library, const Settings& settings) {
    const PeerLibrary& peer = loadPeer(library);
    const auto backend = loadGpuModule().open(1);
    const Probe probe(workload);
    PeerTrial forward(peer, *backend, probe, true);
    PeerTrial adjoint(peer, *backend, probe, false);
    printRow(peer.name, "tolerance", "error", "plan, ms", "run, ms");
    // Its own choice comes first, so that there is a figure even if a rarer method should crash.
    for (const int method : {0, 3, 2, 1}) {
        for (const double oversampling : {2.0, 1.25}) {
            forward.tryWith(oversampling, method, settings.runs);
            adjoint.tryWith(oversampling, method, settings.runs);
        }
        if (forward.best && adjoint.best) {
            std::cout << text("peer: {} {}\n", exact(forward.best->plan + adjoint.best->plan),
                              exact(forward.best->pair + adjoint.best->pair))
                      << std::flush;
        }
    }
    if (!forward.best || !adjoint.best) {
        throw refusal(text("{} ran with no setting", peer.name), "Make the bundle for this GPU's architecture.");
    }
    printResult(text("{} ms by {}", forward.best->pair + adjoint.best->pair, peer.name));
    return true;
}

} // namespace volute::gpu_check
