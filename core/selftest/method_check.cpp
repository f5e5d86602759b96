#include "core/selftest/method_check.hpp"

#include "core/base/stopwatch.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/density/density.hpp"
#include "core/operators/encoding.hpp"
#include "core/selftest/exact_sum.hpp"
#include "core/simulation/phantom.hpp"
#include "core/simulation/simulation.hpp"

namespace volute::selftest {
namespace {

constexpr std::size_t problemCoils = 8;

std::size_t framesOf(const MethodProblem& problem) { return problem.method->couples ? 2 : 1; }

/// Three times undersampled, without their weights.
std::vector<Measurement> measure(const MethodProblem& problem, const Simulation& simulation, ThreadPool& pool) {
    Observer observer;
    const Scan scan = simulateScan(simulation, pool, observer);
    const std::size_t total = scan.sampleCount();
    Array<Complex> byCoil(total * problemCoils);
    scan.readSamples(scan, byCoil, observer);
    std::vector<Measurement> frames(framesOf(problem));
    for (std::size_t frame = 0; frame < frames.size(); ++frame) {
        Array<Complex> rows;
        for (std::size_t sample = divideUp(frame * total, frames.size()); sample * frames.size() < (frame + 1) * total;
             ++sample) {
            frames[frame].points.push_back(scan.trajectory[sample]);
            for (std::size_t coil = 0; coil < problemCoils; ++coil) {
                rows.push_back(byCoil[coil * total + sample]);
            }
        }
        frames[frame].coils = problemCoils;
        frames[frame].rows = heldRows(std::move(rows), problemCoils);
    }
    return frames;
}

Array<Complex> reconstruct(const MethodProblem& problem, std::vector<Measurement> frames, Backend& backend) {
    Observer observer;
    const NufftShape shape{.matrix = {problem.side, problem.side, 1}, .coils = problemCoils, .lanes = problemCoils};
    for (Measurement& frame : frames) {
        frame.weights = preconditioningWeights(backend, frame.points, shape.matrix, observer);
    }
    std::optional<CoilMaps> maps =
        problem.maps == MapsMethod::Espirit ? espiritMaps(backend, frames, shape, observer) : std::nullopt;
    const DataScale scale = estimateScale(frames, shape.matrix);
    const Method& method = *problem.method;
    CoilMaps found = maps ? std::move(*maps) : jointMaps(backend, frames, shape, observer);
    Encoding encoding(backend, frames, shape, found, {}, method.operatorUses, observer);
    const std::size_t iterations = problem.iterations > 0 ? problem.iterations : method.iterations;
    Buffer<Complex> series =
        method.solve({encoding, encoding.backProject(), scale, method.lambda(scale), iterations, {}, observer})
            .solution.series;
    found.turnIntoImages(backend, series, series);
    return backend.download(series);
}

} // namespace

std::vector<MethodProblem> methodProblems(std::size_t side) {
    std::vector<MethodProblem> problems;
    for (const Method* method : methods) {
        if (method->iterates() && !method->takes("model")) {
            problems.push_back({method, problems.size() == 1 ? MapsMethod::Joint : MapsMethod::Espirit, side});
        }
    }
    return problems;
}

MethodVerdict checkMethod(const MethodProblem& problem, Backend& backend) {
    const Extent matrix{problem.side, problem.side, 1};
    const Simulation simulation{
        .trajectory = {TrajectoryKind::Golden, problem.side / 2 * framesOf(problem), 2 * problem.side},
        .matrix = matrix,
        .coils = problemCoils,
        .noise = 0.01,
        .units = Units::Radians};
    const std::vector<Measurement> frames = measure(problem, simulation, backend.hostThreads());
    const Array<Complex> first = reconstruct(problem, frames, backend);
    MethodVerdict verdict;
    const Stopwatch watch;
    const bool repeats = sameBits(first, reconstruct(problem, frames, backend));
    verdict.milliseconds = watch.milliseconds();
    verdict.differenceFromCpu = relativeError(first, reconstruct(problem, frames, *makeCpuBackend(0)));
    verdict.cpuMilliseconds = watch.milliseconds() - verdict.milliseconds;

    const Array<float> object = Phantom(2, problemCoils).picture(matrix);
    Array<Complex> wanted(first.size());
    Array<Complex> magnitudes(first.size());
    for (std::size_t i = 0; i < first.size(); ++i) {
        wanted[i] = object[i % object.size()];
        magnitudes[i] = std::abs(first[i]);
    }
    verdict.error = relativeError(magnitudes, wanted);
    // A solver may stop an iteration sooner on one device, so they agree to its tolerance and not the NUFFT's.
    const bool right = verdict.error < 0.15 && verdict.differenceFromCpu < 0.01;
    if (!right) {
        verdict.fault = "the image is wrong";
    } else if (!repeats) {
        verdict.fault = "a second run gives other bits";
    }
    return verdict;
}

} // namespace volute::selftest
