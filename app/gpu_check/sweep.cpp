// Tries the choices of GpuTuning one after the other, each with the best of those before it.
#include "app/gpu_check/steps.hpp"

#include "core/base/stopwatch.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/io/onnx/onnx.hpp"
#include "core/network/image_network.hpp"
#include "core/pipeline/stages/device.hpp"
#include "core/selftest/conformance.hpp"
#include "core/selftest/exact_sum.hpp"

#include <list>

namespace volute::gpu_check {
namespace {

using namespace selftest;

std::string asCode(bool value) { return value ? "true" : "false"; }
template <class Number> std::string asCode(Number value) { return toText(value); }

class Search {
public:
    /// `measure` returns milliseconds, or nothing for a wrong result.
    using Measure = std::function<std::optional<double>(Backend&)>;

    GpuTuning tuning = tuningFor(loadGpuModule().card().architecture);
    bool allRight = true;

    double timeOf(const std::string& label, const Measure& measure) {
        const std::optional<double> milliseconds = measure(*loadGpuModule().openWith({0, tuning}));
        printRow(label, milliseconds ? toText(*milliseconds) + " ms" : "WRONG");
        allRight = allRight && milliseconds;
        return milliseconds.value_or(std::numeric_limits<double>::infinity());
    }

    /// Leaves the best value in `setting`, which is a part of `tuning`. The present one stays unless it loses by more
    /// than the noise of timing.
    template <class Value>
    double choose(const char* name, Value& setting, std::initializer_list<std::type_identity_t<Value>> candidates,
                  const Measure& measure) {
        constexpr double noise = 1.02;
        const Value present = setting;
        Value best = present;
        double least = std::numeric_limits<double>::infinity();
        for (const Value candidate : candidates) {
            setting = candidate;
            const double time =
                timeOf(text("{} {}", name, asCode(candidate)), measure) * (candidate == present ? 1 : noise);
            best = time < least ? candidate : best;
            least = std::min(least, time);
        }
        setting = best;
        return least;
    }
};

/// Of Fᴴ F on one block, in its Toeplitz form and checked against the direct one, or in the direct form.
std::optional<double> timeNormal(Backend& backend, const Probe& probe, std::size_t samples, bool toeplitz,
                                 std::size_t runs) {
    const Workload& work = probe.workload;
    const Observer observer;
    Array<Point> points(samples);
    std::ranges::generate(
        points, [&, i = std::size_t{0}]() mutable { return work.points[i++ * work.points.size() / samples]; });
    Nufft nufft(backend, points, {work.matrix, work.coils}, observer);
    const Array<Complex> input = probe.input(Probe::Side::Image, nufft.lanes(), {nufft.lanes(), 1});
    Buffer<Complex> image = backend.upload(input);
    Buffer<Complex> values = backend.allocate<Complex>(samples * nufft.lanes());
    Buffer<Complex> out = backend.allocate<Complex>(image.size());
    const double direct = bestMilliseconds(toeplitz ? 0 : runs, [&] {
        nufft.forward(image, values);
        nufft.adjoint(values, out);
        backend.finish();
    });
    if (!toeplitz) {
        return direct;
    }
    const auto filter =
        planToeplitz(backend, points, Array<float>(samples, 1), {work.matrix, work.coils}, nufft.lanes(), observer);
    filter->apply(image);
    const bool right = relativeError(backend.download(image), backend.download(out)) <= 3 * allowedError;
    backend.clear(image);
    const double time = bestMilliseconds(runs, [&] {
        filter->apply(image);
        backend.finish();
    });
    return right ? std::optional(time) : std::nullopt;
}

/// The direct form's time is a straight line in the samples, and the Toeplitz form's is level. Returns where they
/// cross.
double crossing(Search& search, GriddingTuning& own, const Probe& probe, std::size_t runs) {
    const std::size_t all = probe.workload.points.size();
    const auto normal = [&](std::size_t samples, bool toeplitz) {
        return [=, &probe](Backend& backend) { return timeNormal(backend, probe, samples, toeplitz, runs); };
    };
    const double toeplitz = search.choose("Toeplitz, pruned", own.pruned, {false, true}, normal(all, true));
    const double full = search.timeOf("direct", normal(all, false));
    const double seventh = search.timeOf("direct, a seventh of the samples", normal(all / 7, false));
    const double share = full > seventh ? (1 + 6 * (toeplitz - seventh) / (full - seventh)) / 7 : 1;
    return std::clamp(share * bytesOf(all) / bytesOf(volumeOf(probe.workload.matrix)), 0.05, 100.0);
}

void sweepGridding(Search& search, const std::vector<std::string>& names, const Settings& settings) {
    const auto workloads =
        mapped<std::vector<Workload>>(names, [&](const std::string& name) { return settings.workload(name); });
    const std::list<Probe> probes(workloads.begin(), workloads.end());
    // The geometric mean, so that each workload counts alike.
    const auto measure = [&](Backend& backend) -> std::optional<double> {
        double mean = 1;
        for (const Probe& probe : probes) {
            const TransformTiming timing = timeTransform(backend, probe, settings.runs);
            if (std::isnan(timing.error) || timing.error > allowedError) {
                return std::nullopt;
            }
            mean *= std::pow(timing.pair(), 1 / bytesOf(probes.size()));
        }
        return mean;
    };
    const std::size_t dimensions = dimensionsOf(workloads.front().matrix);
    GriddingTuning& own = search.tuning.gridding.at(dimensions - 2);
    search.choose("broad tiles", own.broadTiles, {false, true}, measure);
    search.choose("coils in spreading", own.spreadCoils, {4, 8}, measure);
    search.choose("longest list", own.longestList, {128, 256, 512, 1024, 2048}, measure);
    search.choose("stored weights", own.storesWeights, {false, true}, measure);
    own.readsDirectly = false;
    const double byPatches = dimensions == 2 ? search.choose("patches, coils", own.interpolateCoils, {2, 4, 8}, measure)
                                             : search.choose("patches, coils", own.interpolateCoils, {2}, measure);
    const GriddingTuning withPatches = own;
    own.readsDirectly = true;
    own =
        search.choose("direct reads, coils", own.interpolateCoils, {2, 4, 8}, measure) < byPatches ? own : withPatches;
    // Last, since it weighs the kernels against the FFT.
    search.choose("oversampling", own.oversampling, {1.25, 1.5, 2}, measure);
    own.toeplitzDensity = crossing(search, own, probes.front(), settings.runs);
    printResult("{" +
                join(std::array{asCode(own.oversampling), asCode(own.toeplitzDensity), asCode(own.pruned),
                                asCode(own.broadTiles), asCode(own.spreadCoils), asCode(own.longestList),
                                asCode(own.storesWeights), asCode(own.readsDirectly), asCode(own.interpolateCoils)},
                     ", ") +
                "}");
}

void sweepNetwork(Search& search, const Settings& settings) {
    const network::Model model = loadModel("");
    const Extent matrix = settings.small ? Extent{8, 8, 1} : Extent{256, 256, 8};
    const Array<Complex> image = noise(volumeOf(matrix), 1);
    const auto pass = [&](Backend& backend, std::size_t runs) {
        ImageNetwork network(backend, model, image, {matrix});
        const Buffer<Complex> in = backend.upload(image);
        Buffer<Complex> out = backend.upload(image);
        const auto apply = [&] { network.apply(in, in, out, Observer()); };
        // The model has a state, so only the first results are alike.
        apply();
        Array<Complex> first = backend.download(out);
        return std::pair(bestMilliseconds(runs, apply), std::move(first));
    };
    const Array<Complex> onCpu = pass(*makeCpuBackend(0), 0).second;
    const auto measure = [&](Backend& backend) {
        const auto [time, out] = pass(backend, settings.runs);
        return relativeError(out, onCpu) <= allowedError ? std::optional(time) : std::nullopt;
    };
    ConvolutionTuning& own = search.tuning.convolution;
    search.choose("sites", own.sites, {32, 64, 128}, measure);
    search.choose("outputs", own.outputs, {16, 32, 64}, measure);
    search.choose("prefetching", own.prefetches, {false, true}, measure);
    printResult("{" + text("{}, {}, {}", own.sites, own.outputs, asCode(own.prefetches)) + "}");
}

/// It must be the first in its process to touch the GPU.
bool measureOverheads(const Settings& settings) {
    const Workload typical = settings.workload("radial2d");
    const Probe probe(typical);
    const double workPerMillisecond = 2 * transformWork({typical.matrix, typical.coils}, typical.points.size()) /
                                      timeTransform(*makeCpuBackend(8), probe, settings.runs).pair();
    const Stopwatch watch;
    const auto backend = loadGpuModule().open(0);
    const bool right = !quickFault(*backend);
    const double start = watch.milliseconds() + timeTransform(*backend, probe, 1).firstPlan;
    // An iteration has about twice a pair's launches, and as many waits.
    const Workload tiny = shrunk(typical);
    const double call = 2 * timeTransform(*backend, Probe(tiny), settings.runs).pair();
    printRow("work of 8 threads in 1 ms", workPerMillisecond);
    printRow("starting, ms", start);
    printRow("an iteration of next to nothing, ms", call);
    printResult("{" + text("{}, {}", start * workPerMillisecond, call * workPerMillisecond) + "}");
    return right;
}

} // namespace

bool sweep(const std::string& part, const Settings& settings) {
    if (part == "auto") {
        return measureOverheads(settings);
    }
    Search search;
    if (part == "2d") {
        sweepGridding(search, {"radial2d", "spiral2d", "single2d"}, settings);
    } else if (part == "3d") {
        sweepGridding(search, {"koosh3d"}, settings);
    } else if (part == "network") {
        sweepNetwork(search, settings);
    } else {
        throw refusal(text("'{}' cannot be swept", printable(part)), "The parts are 2d, 3d, network and auto.");
    }
    return search.allRight;
}

} // namespace volute::gpu_check
