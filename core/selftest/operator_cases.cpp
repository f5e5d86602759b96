// Operators that are built on the NUFFT: the Toeplitz form, the trajectory gradient and off-resonance.
#include "core/base/text.hpp"
#include "core/compute/operations.hpp"
#include "core/nufft/nufft.hpp"
#include "core/nufft/trajectory_gradient.hpp"
#include "core/operators/encoding.hpp"
#include "core/operators/fourier.hpp"
#include "core/operators/subspace.hpp"
#include "core/selftest/cases.hpp"
#include "core/selftest/exact_sum.hpp"

#include <algorithm>
#include <numeric>

namespace volute::selftest {
namespace {

/// The transform as a matrix, in double precision, on [voxel][coil] and [sample][coil].
struct Definition {
    NufftShape shape;
    Array<Point> points;
    Array<float> hertz;
    Array<float> seconds;

    [[nodiscard]] Exact entry(const Point& k, std::size_t sample, std::size_t voxel) const {
        const double turns = hertz.empty() ? 0 : double{hertz[voxel]} * seconds[sample];
        return std::polar(1 / std::sqrt(volumeOf(shape.matrix)),
                          -dot(k, fromCentre(voxel, shape.matrix)) - 2 * pi * turns);
    }

    [[nodiscard]] Exact forwardAt(const Array<Complex>& image, const Point& k, std::size_t sample,
                                  std::size_t coil) const {
        Exact sum;
        for (std::size_t voxel = 0; voxel < volumeOf(shape.matrix); ++voxel) {
            sum += entry(k, sample, voxel) * Exact(image[voxel * shape.coils + coil]);
        }
        return sum;
    }

    [[nodiscard]] Array<Complex> forward(const Array<Complex>& image) const {
        return tabulate(points.size() * shape.coils, [&](std::size_t i) {
            return forwardAt(image, points[i / shape.coils], i / shape.coils, i % shape.coils);
        });
    }

    [[nodiscard]] Array<Complex> adjoint(const Array<Complex>& samples) const {
        return tabulate(volumeOf(shape.matrix) * shape.coils, [&](std::size_t i) {
            Exact sum;
            for (std::size_t sample = 0; sample < points.size(); ++sample) {
                sum += std::conj(entry(points[sample], sample, i / shape.coils)) *
                       Exact(samples[sample * shape.coils + i % shape.coils]);
            }
            return sum;
        });
    }
};

/// With 1 or 8 coils, every backend takes them in one full block.
Definition definition(const Extent& matrix, std::size_t coils) {
    return {{matrix, coils}, randomPoints(150, matrix, 1), {}, {}};
}

std::string describeShape(const NufftShape& shape) {
    return text("{}, {}", volute::describe(shape.matrix), counted(shape.coils, "coil"));
}

Case toeplitzCase(const Definition& exact) {
    const Array<float> weights = positiveNoise(exact.points.size(), 2);
    const Array<Complex> image = noise(volumeOf(exact.shape.matrix) * exact.shape.coils, 3);
    const auto compute = [=](Backend& backend) {
        const Observer observer;
        Buffer<Complex> block = backend.upload(image);
        planToeplitz(backend, exact.points, weights, exact.shape, exact.shape.coils, observer)->apply(block);
        return Results{backend.download(block)};
    };
    const auto expected = [=] {
        const Array<Complex> samples = exact.forward(image);
        return Results{exact.adjoint(
            tabulate(samples.size(), [&](std::size_t i) { return samples[i] * weights[i / exact.shape.coils]; }))};
    };
    return {"Toeplitz form, " + describeShape(exact.shape), exact.shape.tolerance, compute, expected};
}

/// Sᴴ Fᴴ W F S x, for which a GPU applies the maps as it pads and crops. With one use it takes the direct form.
Case encodingCase(const Definition& exact, std::size_t uses) {
    const std::size_t coils = exact.shape.coils;
    const Array<Complex> image = noise(volumeOf(exact.shape.matrix), 10);
    const Array<Complex> maps = noise(image.size() * coils, 11);
    const Array<float> weights = positiveNoise(exact.points.size(), 12);
    const auto compute = [=](Backend& backend) {
        const Observer observer;
        NufftShape shape = exact.shape;
        shape.lanes = Nufft::lanesFor(backend, exact.points.size(), shape);
        Blocks blocks;
        for (std::size_t first = 0; first < coils; first += shape.lanes) {
            blocks.push_back(backend.upload(packLanes(maps, coils, first, shape.lanes)));
        }
        CoilMaps sensitivities{{backend, std::move(blocks)}, backend.allocate<Complex>(0)};
        const Measurement measurement{exact.points, weights, {}, coils};
        Buffer<Complex> out = backend.allocate<Complex>(image.size());
        Encoding(backend, {&measurement, 1}, shape, sensitivities, {}, uses, observer)
            .normal(backend.upload(image), out);
        return Results{backend.download(out)};
    };
    const auto expected = [=] {
        const Array<Complex> samples =
            exact.forward(tabulate(maps.size(), [&](std::size_t i) { return maps[i] * image[i / coils]; }));
        const Array<Complex> back =
            exact.adjoint(tabulate(samples.size(), [&](std::size_t i) { return samples[i] * weights[i / coils]; }));
        Array<Complex> combined(image.size());
        for (std::size_t i = 0; i < maps.size(); ++i) {
            combined[i / coils] += std::conj(maps[i]) * back[i];
        }
        return Results{combined};
    };
    return {text("coil maps, {}, for {}", describeShape(exact.shape), counted(uses, "use")), 2 * exact.shape.tolerance,
            compute, expected};
}

/// Σ conj(φ_k) Fᴴ W F φ_l x_l, for which the filter mixes its channels.
Case subspaceCase(const Definition& exact, std::size_t rank, bool isReal) {
    const std::size_t coils = exact.shape.coils;
    const std::size_t voxels = volumeOf(exact.shape.matrix);
    const Array<Complex> images = noise(voxels * rank, 13);
    const Array<Complex> maps = noise(voxels * coils, 14);
    Measurement all{exact.points, positiveNoise(exact.points.size(), 15),   {}, coils,
                    {},           Array<std::uint32_t>(exact.points.size())};
    std::iota(all.timePoints.begin(), all.timePoints.end(), 0);
    const Matrix basis{exact.points.size(), rank,
                       mapped<Array<Wide>>(noise(exact.points.size() * rank, 16),
                                           [=](Wide value) { return isReal ? value.real() : value; })};
    const auto compute = [=](Backend& backend) {
        const Observer observer;
        NufftShape shape = exact.shape;
        shape.lanes = coils;
        Blocks blocks;
        blocks.push_back(backend.upload(maps));
        CoilMaps sensitivities{{backend, std::move(blocks)}, backend.allocate<Complex>(0)};
        Buffer<Complex> out = backend.allocate<Complex>(images.size());
        SubspaceEncoding(backend, {&all, 1}, basis, shape, sensitivities, {}, observer)
            .normal(backend.upload(images), out);
        return Results{backend.download(out)};
    };
    const auto expected = [=] {
        std::vector<Exact> samples(exact.points.size() * coils);
        for (std::size_t k = 0; k < rank; ++k) {
            const Array<Complex> own = exact.forward(
                tabulate(maps.size(), [&](std::size_t i) { return maps[i] * images[k * voxels + i / coils]; }));
            for (std::size_t i = 0; i < own.size(); ++i) {
                samples[i] += basis(i / coils, k) * Exact(own[i] * all.weights[i / coils]);
            }
        }
        Array<Complex> out(images.size());
        for (std::size_t k = 0; k < rank; ++k) {
            const Array<Complex> back = exact.adjoint(
                tabulate(samples.size(), [&](std::size_t i) { return std::conj(basis(i / coils, k)) * samples[i]; }));
            for (std::size_t i = 0; i < maps.size(); ++i) {
                out[k * voxels + i / coils] += std::conj(maps[i]) * back[i];
            }
        }
        return Results{out};
    };
    return {text("{} subspace of rank {}, {}", isReal ? "real" : "complex", rank, describeShape(exact.shape)),
            2 * exact.shape.tolerance, compute, expected};
}

/// Against central differences of the definition.
Case gradientCase(Definition exact, double shift) {
    std::ranges::for_each(exact.points,
                          [&](Point& k) { k = k + shift * Point{1, -1, exact.shape.matrix[2] > 1 ? 1.0 : 0}; });
    const Array<Complex> image = noise(volumeOf(exact.shape.matrix) * exact.shape.coils, 4);
    const Array<Complex> cotangent = noise(exact.points.size() * exact.shape.coils, 5);
    const std::size_t count = dimensionsOf(exact.shape.matrix) * exact.points.size();
    const auto compute = [=](Backend& backend) {
        const Observer observer;
        Nufft nufft(backend, exact.points, exact.shape, observer);
        Buffer<Complex> slopes = backend.allocate<Complex>(cotangent.size());
        Buffer<Complex> sums = zeros(backend, count);
        TrajectoryGradient(backend, nufft, exact.shape.matrix)
            .pullBack(backend.upload(image), backend.upload(cotangent), slopes, sums, Store::Add);
        const Array<Complex> gradient = backend.download(sums);
        return Results{tabulate(count, [&](std::size_t i) { return gradient[i].real(); })};
    };
    const auto difference = [=](std::size_t i) {
        constexpr double nudge = 1e-5;
        const std::size_t sample = i % exact.points.size();
        Point along{};
        along[i / exact.points.size()] = nudge;
        Exact sum;
        for (std::size_t coil = 0; coil < exact.shape.coils; ++coil) {
            const auto at = [&](double side) {
                return exact.forwardAt(image, exact.points[sample] + side * along, sample, coil);
            };
            sum += std::conj(Exact(cotangent[sample * exact.shape.coils + coil])) * (at(1) - at(-1));
        }
        return sum.real() / (2 * nudge);
    };
    // The ramp stresses the image's border, where the transform is least accurate.
    return {text("trajectory gradient, {}, shifted by {}π", describeShape(exact.shape), shift / pi),
            2 * exact.shape.tolerance, compute, [=] { return Results{tabulate(count, difference)}; }};
}

Case offResonanceCase(Definition exact, float rangeHz) {
    exact.hertz = positiveNoise(volumeOf(exact.shape.matrix), 6);
    std::ranges::for_each(exact.hertz, [&](float& f) { f = 400 + f * f * rangeHz / 2; });
    exact.seconds = positiveNoise(exact.points.size(), 7);
    std::ranges::for_each(exact.seconds, [](float& t) { t = 0.02F * (t - 0.7F); });
    const Array<Complex> image = noise(volumeOf(exact.shape.matrix) * exact.shape.coils, 8);
    const Array<Complex> samples = noise(exact.points.size() * exact.shape.coils, 9);
    const auto compute = [=](Backend& backend) {
        const Observer observer;
        FourierOperator nufft(backend, exact.points, exact.shape, {exact.hertz, exact.seconds}, observer);
        Buffer<Complex> forward = backend.allocate<Complex>(samples.size());
        Buffer<Complex> adjoint = backend.allocate<Complex>(image.size());
        nufft.forward(backend.upload(image), forward);
        nufft.adjoint(backend.upload(samples), adjoint);
        return Results{backend.download(forward), backend.download(adjoint)};
    };
    return {text("off-resonance over {} Hz, {}", rangeHz, describeShape(exact.shape)), FourierOperator::segmentError,
            compute, [=] { return Results{exact.forward(image), exact.adjoint(samples)}; }};
}

} // namespace

std::vector<Case> operatorCases() {
    std::vector<Case> cases{toeplitzCase(definition({13, 10, 1}, 8)), encodingCase(definition({13, 10, 1}, 8), 1),
                            encodingCase(definition({13, 10, 1}, 2), 1),
                            subspaceCase(definition({9, 6, 1}, 1), 2, false)};
    std::ranges::for_each(cases, [](Case& quick) { quick.quick = true; });
    for (const std::size_t uses : {1, 1000}) {
        cases.insert(cases.end(),
                     {encodingCase(definition({37, 3, 1}, 19), uses), encodingCase(definition({7, 8, 5}, 8), uses),
                      encodingCase(definition({7, 4, 5}, 2), uses)});
    }
    cases.insert(cases.end(),
                 {toeplitzCase(definition({16, 33, 1}, 1)), toeplitzCase(definition({7, 8, 5}, 8)),
                  toeplitzCase(definition({9, 1, 6}, 1)), subspaceCase(definition({7, 4, 5}, 8), 3, true),
                  subspaceCase(definition({13, 10, 1}, 8), 5, false), gradientCase(definition({7, 8, 5}, 8), 0),
                  offResonanceCase(definition({13, 10, 1}, 8), 300), offResonanceCase(definition({7, 8, 5}, 1), 40),
                  offResonanceCase(definition({13, 10, 1}, 1), 0)});
    for (const double shift : {0.0, pi, 2 * pi, 4.3 * pi, 1000 * pi}) {
        cases.push_back(gradientCase(definition({13, 10, 1}, 1), shift));
    }
    return cases;
}

} // namespace volute::selftest
