#include "core/selftest/gpu_benchmark.hpp"

#include "core/base/random.hpp"
#include "core/base/stopwatch.hpp"
#include "core/base/thread_pool.hpp"
#include "core/nufft/nufft.hpp"
#include "core/selftest/exact_sum.hpp"
#include "core/trajectory/designs.hpp"

namespace volute::selftest {
namespace {

constexpr std::size_t probes = 48;

/// pointAt(readout, fraction of the readout)
template <class PointAt> Array<Point> makePoints(std::size_t readouts, std::size_t samples, const PointAt& pointAt) {
    Array<Point> points;
    for (std::size_t readout = 0; readout < readouts; ++readout) {
        for (std::size_t sample = 0; sample < samples; ++sample) {
            points.push_back(
                pointAt(static_cast<double>(readout), static_cast<double>(sample) / static_cast<double>(samples)));
        }
    }
    return points;
}

Point spiralPoint(double arm, double along) {
    const double radius = std::sqrt(along);
    const double angle = (pi * 320 * radius + 2 * pi * arm) / 48;
    return {pi * radius * std::cos(angle), pi * radius * std::sin(angle), 0};
}

/// Spokes ordered by the two golden means.
Point kooshPoint(double spoke, double along) {
    const double z = 2 * std::fmod(spoke * 0.4655712319, 1) - 1;
    const double azimuth = 2 * pi * std::fmod(spoke * 0.6823278038, 1);
    const double ring = pi * along * std::sqrt(1 - z * z);
    return {ring * std::cos(azimuth), ring * std::sin(azimuth), pi * along * z};
}

std::vector<std::size_t> drawnPlaces(std::size_t count) {
    Random random(1);
    std::vector<std::size_t> places(probes);
    std::ranges::generate(places,
                          [&] { return static_cast<std::size_t>(random.uniform() * static_cast<double>(count)); });
    return places;
}

} // namespace

std::vector<Workload> standardWorkloads() {
    const Array<Point> radial = makeTrajectory({TrajectoryKind::Golden, 402, 512}, 256);
    return {{"radial2d", {256, 256, 1}, 16, radial},
            {"spiral2d", {320, 320, 1}, 32, makePoints(48, 4096, spiralPoint)},
            {"koosh3d", {128, 128, 128}, 8, makePoints(16384, 128, kooshPoint)},
            {"single2d", {256, 256, 1}, 1, radial}};
}

Workload shrunk(Workload workload) {
    constexpr std::size_t kept = 600;
    for (std::size_t i = 0; i < kept; ++i) {
        workload.points[i] = workload.points[i * (workload.points.size() / kept - 1)];
    }
    workload.points.resize(kept);
    workload.matrix = dimensionsOf(workload.matrix) == 2 ? Extent{20, 20, 1} : Extent{10, 10, 10};
    workload.coils = std::min(workload.coils, wideLanes);
    return workload;
}

Probe::Probe(const Workload& probed)
    : workload(probed),
      image_{noise(volumeOf(workload.matrix), 1), drawnPlaces(volumeOf(workload.matrix)), Array<Complex>(probes)},
      samples_{noise(workload.points.size(), 2), drawnPlaces(workload.points.size()), Array<Complex>(probes)} {
    ThreadPool(0).run(probes, [&](std::size_t probe, std::size_t /*worker*/) {
        image_.exact[probe] = exactAdjointAt(image_.places[probe], samples_.input, workload.matrix, workload.points);
        samples_.exact[probe] =
            exactForward(image_.input, workload.matrix, {&workload.points[samples_.places[probe]], 1}).front();
    });
}

Array<Complex> Probe::input(Side side, std::size_t coils, const Strides& strides) const {
    const Array<Complex>& own = of(side).input;
    Array<Complex> values(own.size() * coils);
    for (std::size_t i = 0; i < own.size(); ++i) {
        for (std::size_t coil = 0; coil < coils; ++coil) {
            values[i * strides.value + coil * strides.coil] = own[i] * static_cast<float>(1 + coil);
        }
    }
    return values;
}

double Probe::errorOf(Side side, const Array<Complex>& output, const Strides& strides, double scale) const {
    Array<Complex> actual;
    Array<Complex> expected;
    for (std::size_t coil = 0; coil < output.size() / count(side); ++coil) {
        for (const std::size_t place : of(side).places) {
            actual.push_back(output[place * strides.value + coil * strides.coil] *
                             static_cast<float>(scale / static_cast<double>(1 + coil)));
        }
        expected.insert(expected.end(), of(side).exact.begin(), of(side).exact.end());
    }
    return relativeError(actual, expected);
}

TransformTiming timeTransform(Backend& backend, const Probe& probe, std::size_t runs, const GpuModule* module) {
    using enum Probe::Side;
    const Workload& workload = probe.workload;
    const Observer observer;
    TransformTiming timing;
    std::unique_ptr<Nufft> nufft;
    const auto plan = [&] {
        nufft.reset();
        nufft =
            std::make_unique<Nufft>(backend, workload.points, NufftShape{workload.matrix, workload.coils}, observer);
        backend.finish();
    };
    const Stopwatch first;
    plan();
    timing.firstPlan = first.milliseconds();
    timing.plan = bestMilliseconds(std::min<std::size_t>(runs, 2), plan);
    timing.grid = nufft->grid();
    timing.width = nufft->kernelWidth();

    const Probe::Strides strides{nufft->lanes(), 1};
    const auto timed = [&](auto transform, Probe::Side from, Probe::Side to, double& milliseconds) {
        const Buffer<Complex> in = backend.upload(probe.input(from, nufft->lanes(), strides));
        Buffer<Complex> out = backend.allocate<Complex>(probe.count(to) * nufft->lanes());
        const auto allBlocks = [&] {
            for (std::size_t block = 0; block < nufft->blocks(); ++block) {
                (*nufft.*transform)(in, out);
            }
            backend.finish();
        };
        milliseconds = bestMilliseconds(runs, allBlocks);
        if (module != nullptr) {
            std::ranges::copy(module->timeKernels(backend, runs, allBlocks), std::back_inserter(timing.kernels));
        }
        return probe.errorOf(to, backend.download(out), strides);
    };
    const double forward = timed(&Nufft::forward, Image, Samples, timing.forward);
    const double adjoint = timed(&Nufft::adjoint, Samples, Image, timing.adjoint);
    timing.error = std::isnan(adjoint) ? adjoint : std::max(forward, adjoint);
    return timing;
}

double copyBytesPerMillisecond(const GpuModule& module, std::size_t bytes) {
    return 2 * static_cast<double>(bytes) / module.copyMilliseconds(bytes, 10);
}

KernelTimes floorsOf(const GpuModule& module, const Workload& workload, const Extent& grid, double bytesPerMillisecond,
                     std::size_t runs) {
    const auto pass = [&](std::size_t values) {
        return bytesOf(values, workload.coils, sizeof(Complex)) / bytesPerMillisecond;
    };
    const double gridding = pass(volumeOf(grid) + workload.points.size()) +
                            bytesOf(workload.points.size(), dimensionsOf(grid), sizeof(float)) / bytesPerMillisecond;
    return {{"padding", pass(volumeOf(workload.matrix) + volumeOf(grid))},
            {"the FFT", module.fftMilliseconds(grid, workload.coils, runs)},
            {"interpolation", gridding},
            {"spreading", gridding},
            {"cropping", pass(2 * volumeOf(workload.matrix))}};
}

} // namespace volute::selftest
