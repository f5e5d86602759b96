#include "core/density/density.hpp"

#include "core/base/statistics.hpp"
#include "core/density/geometric.hpp"
#include "core/density/lattice.hpp"
#include "core/nufft/kernel_design.hpp"
#include "core/nufft/sample_placement.hpp"

#include <map>

namespace volute {
namespace {

struct Smoothing {
    double oversampling;
    std::size_t width;
    double beta;
    std::size_t iterations;
};

/// Pipe and Menon (1999) repeat w ← w / (C ∗ w) until the smoothed density is flat.
constexpr Smoothing pipeMenon{1.5, 5, 9.0, 30};
/// Jackson et al. (1991) take one such step, which flattens a peak of density only as sharp as the kernel.
constexpr Smoothing jackson{2.0, 3, 5.0, 1};
/// Jackson's kernel is about as wide as the overlap of two samples' waves over the field of view.
constexpr Smoothing preconditioning{2.0, 3, 5.0, 3};

/// Since C is positive, no weight can pass the kernel's own volume, however lonely its sample.
Buffer<float> smoothedWeights(Backend& backend, std::span<const Point> points, const Extent& matrix,
                              const Array<float>& start, const Smoothing& smoothing, Observer& observer) {
    GridPlan plan = designConvolution(matrix, smoothing.oversampling, smoothing.width, smoothing.beta);
    const auto gridCells = static_cast<double>(volumeOf(plan.grid()));
    placeSamples(plan, points, backend);
    const auto convolution = backend.planConvolution(std::move(plan), observer);
    Buffer<float> weights = backend.upload(start);
    Buffer<float> smoothed = backend.allocate<float>(points.size());
    for (std::size_t iteration = 0; iteration < smoothing.iterations; ++iteration) {
        observer.step("density", iteration, smoothing.iterations);
        convolution->apply(weights, smoothed);
        watch(backend, smoothed, {"the smoothed density"});
        backend.divide(weights, smoothed, static_cast<float>(static_cast<double>(volumeOf(matrix)) / gridCells));
    }
    watch(backend, weights, densityLayout);
    return weights;
}

Footprint smoothingBytes(const Backend& backend, std::size_t samples, const Extent& matrix,
                         const Smoothing& smoothing) {
    const PlanBytes bytes =
        placedBytes(backend, PlanKind::Convolution,
                    designConvolution(matrix, smoothing.oversampling, smoothing.width, smoothing.beta), samples);
    return onHost(samples, sizeof(float)) + bytes.running() +
           mostOf(bytes.planning, backend.footprintOf(bytesOf(samples, 2 * sizeof(float))));
}

/// Repeats of one position start with one weight between them. The iteration cannot tell a sample from its close
/// neighbours, so a crowd would otherwise keep their weights.
Buffer<float> smoothedWeights(Backend& backend, const Sampling& sampling, const Smoothing& smoothing,
                              Observer& observer) {
    return smoothedWeights(backend, sampling.points, sampling.matrix, Sites(sampling).densityWeights(), smoothing,
                           observer);
}

/// Σ w g(k) / ∫ g, which is 1 for true weights. The Gaussian g is this part of k-max wide, up to so many cells.
double weightedDensity(const Sampling& sampling, std::span<const float> weights, double partOfKMax,
                       double widestCells) {
    Point kMax{};
    for (const Point& k : sampling.points) {
        kMax = {std::max(kMax[0], std::abs(k[0])), std::max(kMax[1], std::abs(k[1])),
                std::max(kMax[2], std::abs(k[2]))};
    }
    kMax = sampling.inCells(kMax);
    Point inverseWidth{};
    double integral = 1;
    for (std::size_t axis = 0; axis < dimensionsOf(sampling.matrix); ++axis) {
        inverseWidth[axis] = 1 / std::clamp(kMax[axis] * partOfKMax, 0.5, widestCells);
        integral *= std::sqrt(2 * pi) / inverseWidth[axis];
    }
    const Point perRadian = sampling.inCells(inverseWidth);
    double sum = 0;
    for (std::size_t i = 0; i < weights.size(); ++i) {
        const Point scaled = sampling.points[i] * perRadian;
        // Beyond 6 widths lies 1e-7 of the integral.
        if (const double squared = dot(scaled, scaled); squared < 36) {
            sum += weights[i] * std::exp(-squared / 2);
        }
    }
    return sum / integral;
}

/// One step cannot flatten the peak of density at the centre of k-space, whose weights come out too large. So they are
/// scaled until the point-spread function gives a large body its own intensity.
Buffer<float> jacksonWeights(Backend& backend, const Sampling& sampling, Observer& observer) {
    Array<float> weights = backend.download(smoothedWeights(backend, sampling, jackson, observer));
    const double factor = 1 / weightedDensity(sampling, weights, 1, 0.75);
    // Far from 1, the centre is not sampled densely enough to tell.
    std::ranges::for_each(
        weights, [&](float& weight) { weight *= factor > 0.7 && factor < 1.3 ? static_cast<float>(factor) : 1; });
    return backend.upload(weights);
}

/// One kz of a stack of stars or spirals, or all of any other trajectory.
struct Partition {
    Sampling sampling;
    std::vector<std::size_t> runs; ///< in the whole trajectory
    double thickness = 1;          ///< in cells
};

/// Empty unless the trajectory is 3D and kz is constant along every run.
std::vector<Partition> splitStack(const Sampling& whole) {
    constexpr double levelsPerCell = 64;
    if (dimensionsOf(whole.matrix) == 2) {
        return {};
    }
    const auto kzOf = [&](const Point& k) { return std::round(whole.inCells(k)[2] * levelsPerCell) / levelsPerCell; };
    std::map<double, Partition> byKz;
    for (std::size_t index = 0; index < whole.runs(); ++index) {
        const std::span<const Point> run = whole.run(index);
        Partition& partition = byKz[kzOf(run[0])];
        for (const Point& k : run) {
            if (kzOf(k) != kzOf(run[0]) || run.size() == 1) {
                return {};
            }
            partition.sampling.points.push_back({k[0], k[1], 0});
        }
        partition.sampling.runStart.push_back(partition.sampling.points.size());
        partition.runs.push_back(index);
    }
    std::vector<Partition> partitions;
    std::vector<double> gaps;
    for (auto at = byKz.begin(); at != byKz.end(); ++at) {
        at->second.sampling.matrix = {whole.matrix[0], whole.matrix[1], 1};
        partitions.push_back(std::move(at->second));
        if (at != byKz.begin()) {
            gaps.push_back(at->first - std::prev(at)->first);
        }
    }
    std::vector<double> sorted = gaps;
    const double widest = 4 * median(sorted);
    for (std::size_t i = 0; i < partitions.size() && !gaps.empty(); ++i) {
        partitions[i].thickness = std::min(widest, (gaps[i == 0 ? 0 : i - 1] + gaps[std::min(i, gaps.size() - 1)]) / 2);
    }
    return partitions;
}

/// Weights from the trajectory's shape alone; nothing if `method` cannot give them.
struct GeometricWeights {
    std::optional<Array<float>> weights;
    std::string misfit; ///< why the analytic form does not describe the trajectory
};

GeometricWeights geometricWeights(const Sampling& sampling, DensityMethod method, ThreadPool& pool,
                                  const Observer& observer) {
    if (method == DensityMethod::Analytic) {
        AnalyticWeights analytic = analyticWeights(sampling, pool);
        return {std::move(analytic.weights), analytic.misfit};
    }
    return {dimensionsOf(sampling.matrix) == 2 ? voronoiWeights(sampling, pool, observer) : std::nullopt, {}};
}

GeometricWeights byPartition(const Sampling& whole, const std::vector<Partition>& partitions, DensityMethod method,
                             ThreadPool& pool, Observer& observer) {
    if (partitions.empty()) {
        return geometricWeights(whole, method, pool, observer);
    }
    GeometricWeights result;
    Array<float> weights(whole.points.size());
    for (std::size_t index = 0; index < partitions.size(); ++index) {
        observer.step("density", index, partitions.size());
        const Partition& partition = partitions[index];
        const GeometricWeights plane = geometricWeights(partition.sampling, method, pool, observer);
        if (!plane.weights) {
            return {};
        }
        result.misfit = result.misfit.empty() ? plane.misfit : result.misfit;
        auto next = plane.weights->begin();
        for (const std::size_t run : partition.runs) {
            for (std::size_t i = whole.runStart[run]; i < whole.runStart[run + 1]; ++i) {
                weights[i] = *next++ * static_cast<float>(partition.thickness);
            }
        }
    }
    result.weights = std::move(weights);
    return result;
}

} // namespace

Density computeDensity(Backend& backend, const Sampling& sampling, DensityMethod method, Findings& findings,
                       Observer& observer) {
    using enum DensityMethod;
    if (method == None || sampling.points.empty()) {
        return {None, backend.upload(Array<float>(sampling.points.size(), 1.0F))};
    }
    if (method == Pipe) {
        return {method, smoothedWeights(backend, sampling, pipeMenon, observer)};
    }
    if (method == Jackson) {
        return {method, jacksonWeights(backend, sampling, observer)};
    }
    if (method != Voronoi && isOnLattice(sampling.points, sampling.matrix)) {
        return {Analytic, backend.upload(latticeWeights(sampling, findings))};
    }
    const std::vector<Partition> partitions = splitStack(sampling);
    if (method != Voronoi) {
        const GeometricWeights analytic = byPartition(sampling, partitions, Analytic, backend.hostThreads(), observer);
        if (method == Analytic && !analytic.misfit.empty()) {
            findings.warn("density-misfit",
                          text("The analytic weights assume radial or spiral readouts, but {}.", analytic.misfit),
                          {"Use [[density auto]].", {setting("density", "auto")}});
        }
        if (analytic.weights && (method == Analytic || analytic.misfit.empty())) {
            return {Analytic, backend.upload(*analytic.weights)};
        }
    }
    if (const GeometricWeights voronoi = byPartition(sampling, partitions, Voronoi, backend.hostThreads(), observer);
        voronoi.weights) {
        return {Voronoi, backend.upload(*voronoi.weights)};
    }
    if (method == Voronoi) {
        throw refusal("Voronoi weights need a 2D trajectory, or a stack of them, whose points enclose an area",
                      {"Use [[density auto]] or pipe.", {setting("density", "auto")}});
    }
    return {Pipe, smoothedWeights(backend, sampling, pipeMenon, observer)};
}

Footprint densityBytes(const Backend& backend, std::size_t samples, const Extent& matrix, DensityMethod method) {
    using enum DensityMethod;
    const bool flat = dimensionsOf(matrix) == 2;
    // A stack is copied partition by partition, and a Cartesian scan is counted cell by cell.
    const bool mayBeVoronoi = flat && (method == Voronoi || method == Auto);
    const Footprint geometric =
        onHost(samples, mayBeVoronoi ? voronoiBytesPerPoint : bytesOf((flat ? 0 : sizeof(Point)) + 2 * sizeof(float))) +
        onHost(volumeOf(matrix), sizeof(float));
    if (method == Pipe || method == Jackson || (method == Auto && !flat)) {
        return mostOf(geometric, smoothingBytes(backend, samples, matrix, method == Jackson ? jackson : pipeMenon));
    }
    return geometric;
}

Footprint preconditioningBytes(const Backend& backend, std::size_t samples, const Extent& matrix) {
    return smoothingBytes(backend, samples, matrix, preconditioning);
}

Array<float> preconditioningWeights(Backend& backend, std::span<const Point> points, const Extent& matrix,
                                    Observer& observer) {
    return backend.download(
        smoothedWeights(backend, points, matrix, Array<float>(points.size(), 1), preconditioning, observer));
}

// A Gaussian a few cells wide sees what sets an object's intensity, and is still wide enough to bridge the gaps between
// the turns of an undersampled spiral.
WeightScale measureWeights(const Sampling& sampling, std::span<const float> weights) {
    const double central = weightedDensity(sampling, weights, 0.1, 4);
    return {1 / central, weightedDensity(sampling, weights, 0.33, 24) / central};
}

} // namespace volute
