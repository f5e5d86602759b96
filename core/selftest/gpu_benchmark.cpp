#include "core/selftest/gpu_benchmark.hpp"

#include "core/base/random.hpp"
#include "core/base/stopwatch.hpp"
#include "core/nufft/nufft.hpp"
#include "core/selftest/exact_sum.hpp"
#include "core/trajectory/designs.hpp"

namespace volute::selftest {
namespace {

constexpr std::size_t probes = 96;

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

Array<Complex> lastLane(const Array<Complex>& block, std::size_t lanes, std::size_t coils) {
    Array<Complex> values;
    for (std::size_t i = (coils - 1) % lanes; i < block.size(); i += lanes) {
        values.push_back(block[i]);
    }
    return values;
}

double forwardError(const Workload& workload, const Array<Complex>& image, const Array<Complex>& samples) {
    Random random(1);
    Array<Point> points;
    Array<Complex> probed;
    for (std::size_t probe = 0; probe < probes; ++probe) {
        const auto index = static_cast<std::size_t>(random.uniform() * static_cast<double>(samples.size()));
        points.push_back(workload.points[index]);
        probed.push_back(samples[index]);
    }
    return relativeError(probed, exactForward(image, workload.matrix, points));
}

double adjointError(const Workload& workload, const Array<Complex>& samples, const Array<Complex>& image) {
    Random random(2);
    Array<Complex> probed;
    Array<Complex> expected;
    for (std::size_t probe = 0; probe < probes; ++probe) {
        const auto index = static_cast<std::size_t>(random.uniform() * static_cast<double>(image.size()));
        probed.push_back(image[index]);
        expected.push_back(exactAdjointAt(index, samples, workload.matrix, workload.points));
    }
    return relativeError(probed, expected);
}

} // namespace

std::vector<Workload> standardWorkloads() {
    const Array<Point> radial = makeTrajectory({TrajectoryKind::Golden, 402, 512}, 256);
    return {{"radial2d", {256, 256, 1}, 16, radial},
            {"spiral2d", {320, 320, 1}, 32, makePoints(48, 4096, spiralPoint)},
            {"koosh3d", {128, 128, 128}, 8, makePoints(16384, 128, kooshPoint)},
            {"single2d", {256, 256, 1}, 1, radial}};
}

double copyBytesPerMillisecond(const GpuModule& module, std::size_t bytes) {
    return 2 * static_cast<double>(bytes) / module.copyMilliseconds(bytes, 10);
}

GpuTiming timeWorkload(const GpuModule& module, const Workload& workload, double bytesPerMillisecond,
                       std::size_t runs) {
    const auto backend = module.open(0);
    const Observer observer;
    GpuTiming timing;
    const Stopwatch planning;
    Nufft nufft(*backend, workload.points, {workload.matrix, workload.coils}, observer);
    timing.plan = planning.milliseconds();

    const std::size_t voxels = volumeOf(workload.matrix);
    const Array<Complex> images = noise(voxels * nufft.lanes(), 1);
    const Array<Complex> samples = noise(workload.points.size() * nufft.lanes(), 2);
    const auto timed = [&](auto transform, const Array<Complex>& input, std::size_t count, double& milliseconds) {
        const Buffer<Complex> in = backend->upload(input);
        Buffer<Complex> out = backend->allocate<Complex>(count);
        milliseconds = bestMilliseconds(runs, [&] {
            for (std::size_t block = 0; block < nufft.blocks(); ++block) {
                (nufft.*transform)(in, out);
            }
            backend->finish();
        });
        return backend->download(out);
    };
    const auto last = [&](const Array<Complex>& block) { return lastLane(block, nufft.lanes(), workload.coils); };
    const double forward =
        forwardError(workload, last(images), last(timed(&Nufft::forward, images, samples.size(), timing.forward)));
    const double adjoint =
        adjointError(workload, last(samples), last(timed(&Nufft::adjoint, samples, images.size(), timing.adjoint)));
    timing.error = std::isnan(adjoint) ? adjoint : std::max(forward, adjoint);

    const std::size_t bytes =
        (voxels + 2 * volumeOf(nufft.grid()) + workload.points.size()) * workload.coils * sizeof(Complex) +
        workload.points.size() * dimensionsOf(workload.matrix) * sizeof(float);
    timing.floor =
        module.fftMilliseconds(nufft.grid(), workload.coils, runs) + static_cast<double>(bytes) / bytesPerMillisecond;
    return timing;
}

} // namespace volute::selftest
