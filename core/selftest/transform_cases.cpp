// The NUFFT, and what is built on it.
#include "core/base/text.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/density/density.hpp"
#include "core/methods/gridding.hpp"
#include "core/nufft/host_nufft.hpp"
#include "core/nufft/kernel_design.hpp"
#include "core/nufft/sample_placement.hpp"
#include "core/selftest/cases.hpp"
#include "core/selftest/exact_sum.hpp"
#include "core/trajectory/designs.hpp"

namespace volute::selftest {
namespace {

/// Random points, and a cluster just large enough that a GPU splits its lists.
Array<Point> clusteredPoints(const Extent& matrix) {
    Array<Point> points = randomPoints(dimensionsOf(matrix) == 2 ? 800 : 1300, matrix, 1);
    std::for_each(points.begin() + 200, points.end(), [](Point& k) { k = {k[0] / 100, k[1] / 100, k[2] / 100}; });
    return points;
}

using ExactSum = Array<Complex> (*)(std::span<const Complex>, const Extent&, std::span<const Point>);

Array<Complex> eachCoil(ExactSum sum, const Array<Complex>& input, std::span<const Point> points,
                        const NufftShape& shape) {
    const std::size_t count = input.size() / shape.coils;
    Array<Complex> output;
    for (std::size_t coil = 0; coil < shape.coils; ++coil) {
        const Array<Complex> exact = sum(std::span(input).subspan(coil * count, count), shape.matrix, points);
        output.insert(output.end(), exact.begin(), exact.end());
    }
    return output;
}

/// Forward and adjoint of noise. With `afterNan`, the same plan has just transformed nothing but NaN.
Case transformCase(const std::string& what, const NufftShape& shape, const Array<Point>& points,
                   bool afterNan = false) {
    const auto images = [shape] { return noise(volumeOf(shape.matrix) * shape.coils, 2); };
    const auto samples = [count = points.size() * shape.coils] { return noise(count, 3); };
    const auto compute = [=](Backend& backend) {
        HostNufft nufft(backend, points, shape);
        const auto poison = [&] {
            if (afterNan) {
                nufft.forward(nufft.adjoint(Array<Complex>(points.size() * shape.coils, std::nanf(""))));
            }
        };
        poison();
        Array<Complex> forward = nufft.forward(images());
        poison();
        return Results{std::move(forward), nufft.adjoint(samples())};
    };
    return {text("NUFFT {}, {}, {}", describe(shape.matrix), counted(shape.coils, "coil"), what), shape.tolerance,
            compute, [=] {
                return Results{eachCoil(exactForward, images(), points, shape),
                               eachCoil(exactAdjoint, samples(), points, shape)};
            }};
}

/// Whole and half cells of every grid that divides 192, ±π among them, each also nudged both ways.
Array<Point> latticePoints(const Extent& matrix) {
    Array<Point> points = randomPoints(600, matrix, 4);
    for (std::size_t i = 0; i < points.size(); ++i) {
        for (std::size_t axis = 0; axis < dimensionsOf(matrix); ++axis) {
            const double k = std::round(points[i][axis] * 16 / pi) * pi / 16;
            points[i][axis] = std::nextafter(k, k + static_cast<double>((i + axis) % 3) - 1);
        }
    }
    return points;
}

/// Adding this many terms to one float in turn would lose three digits.
Case crowdCase(const Extent& matrix) {
    constexpr std::size_t count = 50'000;
    constexpr double tolerance = 1e-5;
    const Point k{0.013, -0.02, dimensionsOf(matrix) == 3 ? 0.03 : 0};
    const Complex value(0.7F, 0.1F);
    return {text("NUFFT {}, {} samples at one point", describe(matrix), count), tolerance,
            [=](Backend& backend) {
                return Results{HostNufft(backend, Array<Point>(count, k), {matrix, 1, tolerance})
                                   .adjoint(Array<Complex>(count, value))};
            },
            [=] { return Results{exactAdjoint(std::array{value * float{count}}, matrix, std::span(&k, 1))}; }};
}

/// Calls visit(cell, weight) for each of a sample's taps.
template <class Visit>
void forEachTap(const GridPlan& plan, const GridSample& sample, std::size_t plane, const Visit& visit) {
    const Extent first{sample.cell % plan.rowPitch(), plan.dimensions == 3 ? sample.cell / plan.rowPitch() : plane,
                       plane};
    const auto taps = static_cast<std::size_t>(std::pow(plan.width, plan.dimensions));
    for (std::size_t index = 0; index < taps; ++index) {
        std::size_t cell = 0;
        double weight = 1;
        for (std::size_t axis = 0, rest = index; axis < plan.dimensions; ++axis, rest /= plan.width) {
            const GridAxis& gridAxis = plan.axes[axis];
            double tap = 0;
            for (std::size_t power = gridAxis.taps.size(); power-- > 0;) {
                tap = tap * sample.offset[axis] + gridAxis.taps[power][rest % plan.width];
            }
            weight *= tap;
            cell = cell * gridAxis.gridSize + (first[axis] + rest % plan.width) % gridAxis.gridSize;
        }
        visit(cell, weight);
    }
}

/// One step of density estimation, on a grid that no tile divides.
Case convolutionCase(const Extent& matrix) {
    const Array<Point> points = clusteredPoints(matrix);
    const Array<float> values = positiveNoise(points.size(), 5);
    const auto planWith = [=](Backend& backend) {
        GridPlan plan = designConvolution(matrix, 1.5, 5, 9.0);
        placeSamples(plan, points, backend);
        return plan;
    };
    const auto compute = [=](Backend& backend) {
        const Observer observer;
        Buffer<float> smoothed = backend.allocate<float>(values.size());
        backend.planConvolution(planWith(backend), observer)->apply(backend.upload(values), smoothed);
        return Results{asComplex(backend.download(smoothed))};
    };
    const auto expected = [=] {
        const GridPlan plan = planWith(*makeCpuBackend(1));
        const auto forEachPair = [&](const auto& visit) {
            for (std::size_t plane = 0; plane < plan.planeAxis().gridSize; ++plane) {
                for (std::size_t i = plan.planeStart[plane]; i < plan.planeStart[plane + 1]; ++i) {
                    forEachTap(plan, plan.samples[i], plane,
                               [&](std::size_t cell, double weight) { visit(plan.samples[i].source, cell, weight); });
                }
            }
        };
        std::vector<double> grid(volumeOf(plan.grid()));
        std::vector<double> sums(values.size());
        forEachPair(
            [&](std::size_t source, std::size_t cell, double weight) { grid[cell] += weight * values[source]; });
        forEachPair([&](std::size_t source, std::size_t cell, double weight) { sums[source] += weight * grid[cell]; });
        return Results{Array<Complex>(sums.begin(), sums.end())};
    };
    return {text("convolution {}", describe(matrix)), 2e-6, compute, expected, true};
}

/// A Cartesian lattice that is sampled twice gives each sample half a cell.
Case densityCase() {
    constexpr std::size_t side = 16;
    Sampling sampling{{}, {0, 2 * side * side}, {side, side, 1}};
    const auto k = [](std::size_t n) { return 2 * pi * static_cast<double>(n % side) / side - pi; };
    for (std::size_t i = 0; i < 2 * side * side; ++i) {
        sampling.points.push_back({k(i), k(i / side), 0});
    }
    return {"Pipe-Menon weights of a lattice", 0.01,
            [=](Backend& backend) {
                Findings findings;
                Observer observer;
                return Results{asComplex(backend.download(
                    computeDensity(backend, sampling, DensityMethod::Pipe, findings, observer).weights))};
            },
            [=] { return Results{Array<Complex>(sampling.points.size(), 0.5F)}; }};
}

Case griddingCase() {
    const NufftShape shape{{24, 24, 1}, 11};
    const Array<Point> points = makeTrajectory({TrajectoryKind::Golden, 20, 48}, 24);
    const Array<float> weights = positiveNoise(points.size(), 6);
    const Array<Complex> samples = noise(points.size() * shape.coils, 7);
    const auto compute = [=](Backend& backend) {
        const Observer observer;
        FourierOperator nufft(backend, points, shape, {}, observer);
        const RowSource block = heldRows(
            tabulate(samples.size(),
                     [&](std::size_t i) { return samples[i % shape.coils * points.size() + i / shape.coils]; }),
            shape.coils);
        return Results{
            backend.download(gridCoils(backend, nufft, shape, backend.upload(weights), block, [](double) {}))};
    };
    const auto expected = [=] {
        Array<Complex> weighted = samples;
        for (std::size_t i = 0; i < weighted.size(); ++i) {
            weighted[i] *= weights[i % weights.size()];
        }
        const Array<Complex> coils = eachCoil(exactAdjoint, weighted, points, shape);
        Array<Complex> image(volumeOf(shape.matrix));
        for (std::size_t i = 0; i < coils.size(); ++i) {
            image[i % image.size()] = std::hypot(image[i % image.size()].real(), std::abs(coils[i]));
        }
        return Results{image};
    };
    return {"gridding 24x24, 11 coils", shape.tolerance, compute, expected};
}

} // namespace

std::vector<Case> transformCases() {
    std::vector<Case> cases;
    for (const Extent& matrix : {Extent{33, 30, 1}, {13, 10, 11}}) {
        const Array<Point> clustered = clusteredPoints(matrix);
        for (const std::size_t coils : {1, 2, 8, 19}) {
            cases.push_back(transformCase("a dense centre", {matrix, coils}, clustered));
            cases.back().quick = coils == 1 || coils == 8;
        }
        cases.push_back(transformCase("after NaN", {matrix, 3}, clustered, true));
        cases.push_back(transformCase("no samples", {matrix, 3}, {}));
        cases.push_back(crowdCase(matrix));
        cases.push_back(convolutionCase(matrix));
    }
    // Between them, these take every width of kernel.
    for (const Extent& matrix : {Extent{8, 8, 1}, {64, 63, 1}, {8, 7, 8}, {32, 31, 9}}) {
        for (const double tolerance : {1e-2, 1e-3, 3e-4, 1e-4, 1e-5}) {
            cases.push_back(transformCase(text("on and between cells, tolerance {}", exact(tolerance)),
                                          {matrix, matrix[0] == 8 ? 3U : 1U, tolerance}, latticePoints(matrix)));
        }
    }
    for (const Extent& matrix : {Extent{64, 1, 1}, {1, 64, 1}, {26, 1, 9}}) {
        cases.push_back(transformCase("a thin matrix", {matrix, 3}, randomPoints(300, matrix, 8)));
    }
    cases.push_back(densityCase());
    cases.push_back(griddingCase());
    return cases;
}

} // namespace volute::selftest
