// The kernels of core/compute/items.
#include "core/base/text.hpp"
#include "core/compute/linear_algebra.hpp"
#include "core/compute/operations.hpp"
#include "core/data/axes.hpp"
#include "core/selftest/cases.hpp"
#include "core/selftest/exact_sum.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace volute::selftest {
namespace {

constexpr double itemRounding = 1e-6;

Case productsCase(std::size_t rows, std::size_t lanes) {
    const Array<Complex> a = noise(rows * lanes, 1);
    const Array<Complex> b = noise(rows * lanes, 2);
    const Array<Complex> factors = noise(2 * rows, 3);
    const Array<float> squares = positiveNoise(rows, 4);
    const auto compute = [=](Backend& backend) {
        const Buffer<Complex> left = backend.upload(a);
        const Buffer<Complex> both = backend.upload(factors);
        Buffer<Complex> scaled = backend.upload(b);
        scaleRows(backend, scaled, Input(both).part(0, 2), scaled);
        scaleRows(backend, left, Input(both).part(1, 2), scaled, Factor::Conjugate, Store::Add);
        Buffer<Complex> dots = zeros(backend, 2 * rows);
        dotRows(backend, left, backend.upload(b), Output(dots).part(1, 2));
        dotRows(backend, left, left, Output(dots).part(1, 2), Store::Add);
        Buffer<float> roots = backend.upload(squares);
        inverseRoot(backend, roots, Input(both).part(0, 2), 0.5F, roots);
        return Results{backend.download(scaled), backend.download(dots), asComplex(backend.download(roots))};
    };
    const auto expected = [=] {
        const auto scaled = [&](std::size_t i) {
            return Exact(b[i]) * Exact(factors[i / lanes]) + Exact(a[i]) * std::conj(Exact(factors[rows + i / lanes]));
        };
        const auto dots = [&](std::size_t row) {
            Exact sum;
            for (std::size_t lane = 0; lane < lanes && row >= rows; ++lane) {
                const std::size_t i = (row - rows) * lanes + lane;
                sum += std::conj(Exact(a[i])) * (Exact(a[i]) + Exact(b[i]));
            }
            return sum;
        };
        return Results{tabulate(a.size(), scaled), tabulate(2 * rows, dots), tabulate(rows, [&](std::size_t i) {
                           return factors[i].real() < 0.5F ? 0 : 1 / std::sqrt(double{squares[i]});
                       })};
    };
    return {text("products along {} rows of {}", rows, lanes), itemRounding, compute, expected};
}

/// From [lane][x][y][z] with gaps, into a block, and out again as [lane][z][y][x].
Case packingCase(std::size_t used, std::size_t lanes) {
    static constexpr Extent size{5, 4, 3};
    static constexpr std::size_t voxels = volumeOf(size);
    const Array<Complex> array = noise(2 * voxels * used, 7);
    const auto compute = [=](Backend& backend) {
        const Buffer<Complex> in = backend.upload(array);
        Buffer<Complex> block = backend.allocate<Complex>(voxels * lanes);
        Buffer<Complex> out = backend.allocate<Complex>(voxels * used);
        packLanes(backend, {in, size, {24, 6, 2}, used, 2 * voxels}, block);
        unpackLanes(backend, block, {out, size, {1, 5, 20}, used, voxels});
        return Results{backend.download(block), backend.download(out)};
    };
    const auto valueAt = [=](std::size_t voxel, std::size_t lane) {
        const auto [x, y, z] = placeIn(size, voxel);
        return lane < used ? array[2 * (((lane * 5 + x) * 4 + y) * 3 + z)] : Complex();
    };
    const auto expected = [=] {
        return Results{tabulate(voxels * lanes, [&](std::size_t i) { return valueAt(i / lanes, i % lanes); }),
                       tabulate(voxels * used, [&](std::size_t i) { return valueAt(i % voxels, i / voxels); })};
    };
    return {text("packing {} of {} lanes", used, lanes), itemRounding, compute, expected};
}

Case axisCase(std::size_t stride) {
    constexpr std::size_t rows = 7;
    constexpr std::size_t columns = 5;
    Array<float> entries = positiveNoise(rows * columns, 5);
    std::fill_n(&entries[4], columns + 3, 0.0F); // the end of one row, a whole row, and the start of the next
    const Array<Complex> in = noise(3 * columns * stride, 6);
    const auto compute = [=](Backend& backend) {
        Buffer<Complex> out = backend.allocate<Complex>(3 * rows * stride);
        AxisMatrix(backend, entries, rows).apply(backend, backend.upload(in), stride, out);
        return Results{backend.download(out)};
    };
    const auto valueAt = [=](std::size_t i) {
        const auto [inner, row, outer] = placeIn({stride, rows, 3}, i);
        Exact sum;
        for (std::size_t column = 0; column < columns; ++column) {
            sum += double{entries[row * columns + column]} * Exact(in[(outer * columns + column) * stride + inner]);
        }
        return sum;
    };
    return {text("a matrix along an axis of stride {}", stride), itemRounding, compute,
            [=] { return Results{tabulate(3 * rows * stride, valueAt)}; }};
}

/// Each detail is projected on its own Haar function, shrunk, and the loss taken from the image.
Results exactHaar(const Shape& shape, std::size_t step, double threshold, const Array<Complex>& in) {
    const unsigned corners = 1U << dimensionsOf(shape.matrix);
    const std::size_t voxels = volumeOf(shape.matrix);
    std::vector<Exact> means(in.size());
    std::vector<Exact> out(in.begin(), in.end());
    for (std::size_t cell = 0; cell < in.size(); ++cell) {
        const auto cornerAt = [&](unsigned corner) {
            Extent place = placeIn(shape.matrix, cell % voxels);
            for (unsigned axis = 0; axis < 3; ++axis) {
                place[axis] = (place[axis] + (corner >> axis & 1U) * step) % shape.matrix[axis];
            }
            return cell / voxels * voxels + indexIn(shape.matrix, place);
        };
        for (unsigned band = 0; band < corners; ++band) {
            const auto wave = [&](unsigned corner) {
                return (std::popcount(band & corner) % 2 == 0 ? 1.0 : -1.0) / corners;
            };
            Exact detail;
            for (unsigned corner = 0; corner < corners; ++corner) {
                detail += wave(corner) * Exact(in[cornerAt(corner)]);
            }
            means[cell] = band == 0 ? detail : means[cell];
            for (unsigned corner = 0; corner < corners && band > 0; ++corner) {
                out[cornerAt(corner)] -=
                    wave(corner) * std::polar(std::min(threshold, std::abs(detail)), std::arg(detail));
            }
        }
    }
    return {{means.begin(), means.end()}, {out.begin(), out.end()}};
}

Case sumCase(std::size_t count) {
    const Array<Complex> a = noise(count, 1);
    const Array<Complex> b = noise(count, 2);
    const auto compute = [=](Backend& backend) {
        const Buffer<Complex> first = backend.upload(a);
        Buffer<Complex> sum = backend.upload(b);
        sumOf(backend, {{2, first}, {-0.5, sum}, {1, first}, {3, sum}, {0.25, first}}, sum);
        return Results{backend.download(sum)};
    };
    return {text("a weighted sum of {} values", count), itemRounding, compute, [=] {
                return Results{tabulate(count, [&](std::size_t i) { return 3.25 * Exact(a[i]) + 2.5 * Exact(b[i]); })};
            }};
}

Case haarCase(const Shape& shape, std::size_t step, float threshold) {
    const Array<Complex> in = noise(shape.values(), 7);
    const auto compute = [=](Backend& backend) {
        Buffer<Complex> fine = backend.upload(in);
        Buffer<Complex> coarse = backend.allocate<Complex>(in.size());
        Buffer<Complex> cells = backend.allocate<Complex>(in.size() << dimensionsOf(shape.matrix));
        haarSmooth(backend, shape, step, fine, coarse);
        haarShrink(backend, shape, step, threshold, coarse, cells, fine);
        return Results{backend.download(coarse), backend.download(fine)};
    };
    return {text("Haar thresholding at {}, {}, step {}", threshold, describe(shape.matrix), step), itemRounding,
            compute, [=] { return exactHaar(shape, step, threshold, in); }};
}

/// One step from a dual of zeros, with the adjoint written as the scatter that it is.
Array<Complex> exactVariationStep(const Shape& shape, const Array<Complex>& in, double step, double spaceRadius,
                                  double timeRadius) {
    const std::array sizes{shape.matrix[0], shape.matrix[1], shape.matrix[2], shape.frames};
    const std::array strides{std::size_t{1}, sizes[0], sizes[0] * sizes[1], volumeOf(shape.matrix)};
    std::vector<Exact> out(in.begin(), in.end());
    for (std::size_t i = 0; i < in.size(); ++i) {
        std::array<Exact, 4> slopes{};
        for (std::size_t axis = 0; axis < 4; ++axis) {
            slopes[axis] = i / strides[axis] % sizes[axis] + 1 < sizes[axis]
                               ? step * (Exact(in[i + strides[axis]]) - Exact(in[i]))
                               : 0;
        }
        const double inSpace = std::hypot(std::abs(slopes[0]), std::abs(slopes[1]), std::abs(slopes[2])) / spaceRadius;
        for (std::size_t axis = 0; axis < 4; ++axis) {
            if (slopes[axis] != 0.0) {
                const Exact flow = slopes[axis] / std::max(1.0, axis < 3 ? inSpace : std::abs(slopes[3]) / timeRadius);
                out[i] += flow;
                out[i + strides[axis]] -= flow;
            }
        }
    }
    return {out.begin(), out.end()};
}

Case variationCase(const Shape& shape) {
    const Array<Complex> in = noise(shape.values(), 8);
    const auto compute = [=](Backend& backend) {
        Buffer<Complex> image = backend.upload(in);
        const Variation variation(backend, shape,
                                  {TimeAxis::regular(TimeKind::Time, shape.frames, 1, shape.frames).next});
        Buffer<Complex> dual = zeros(backend, in.size() * variation.axes());
        variation.ascend(image, 0.25F, 0.75F, std::array{0.5F}, dual);
        variation.descend(image, dual, image);
        return Results{backend.download(image)};
    };
    return {text("total variation, {}, {}", describe(shape.matrix), counted(shape.frames, "frame")), itemRounding,
            compute, [=] { return Results{exactVariationStep(shape, in, 0.25, 0.75, 0.5)}; }};
}

/// Against the eigenvectors of each patch's Xᴴ X.
Case lowRankCase(const Shape& shape, const Extent& shift, float threshold) {
    const Array<Complex> in = noise(shape.values(), 9);
    const auto compute = [=](Backend& backend) {
        Buffer<Complex> sum = zeros(backend, in.size());
        shrinkPatches(backend, shape, shift, threshold, 0.5F, backend.upload(in), sum);
        return Results{backend.download(sum)};
    };
    const auto expected = [=] {
        const std::size_t voxels = volumeOf(shape.matrix);
        const Extent size = lowRankPatch(shape);
        std::map<Extent, std::vector<std::size_t>> patches;
        for (std::size_t voxel = 0; voxel < voxels; ++voxel) {
            const Extent at = placeIn(shape.matrix, voxel);
            patches[{(at[0] + shift[0]) / size[0], (at[1] + shift[1]) / size[1], (at[2] + shift[2]) / size[2]}]
                .push_back(voxel);
        }
        Array<Complex> out(in.size());
        for (const auto& [place, own] : patches) {
            Matrix x{own.size(), shape.frames};
            const auto indexOf = [&, &members = own](std::size_t i) {
                return i % x.columns * voxels + members[i / x.columns];
            };
            std::ranges::generate(x.entries, [&, i = std::size_t{0}]() mutable { return in[indexOf(i++)]; });
            const auto [squares, vectors] = eigensystemOf(product(adjointOf(x), x));
            Matrix gains{x.columns, x.columns};
            for (std::size_t k = 0; k < x.columns; ++k) {
                gains(k, k) = squares[k] > threshold * threshold ? 0.5 - 0.5 * threshold / std::sqrt(squares[k]) : 0;
            }
            for (std::size_t i = 0;
                 const Wide value : product(product(x, vectors), product(gains, adjointOf(vectors))).entries) {
                out[indexOf(i++)] = Complex(value);
            }
        }
        return Results{out};
    };
    return {text("low rank, {}, {}", describe(shape.matrix), counted(shape.frames, "frame")), 5e-4, compute, expected};
}

/// Unitary matrices with their rows reversed, whose inverses are their adjoints; among them one with two equal rows,
/// one with a NaN, and one with a row of almost nothing.
Case inverseCase(std::size_t side) {
    constexpr std::size_t count = 300;
    const auto unitary = [=](std::size_t matrix, std::size_t row, std::size_t column) {
        const auto turns = static_cast<double>((side - 1 - row) * column) / static_cast<double>(side);
        return std::polar(1 / std::sqrt(side), 2 * pi * turns + static_cast<double>(matrix * (row + 1)));
    };
    const auto compute = [=](Backend& backend) {
        Array<Complex> matrices = tabulate(
            count * side * side, [&](std::size_t i) { return unitary(i / side / side, i / side % side, i % side); });
        std::copy_n(&matrices[side * side], side, &matrices[side * side + side]);
        matrices[2 * side * side + 1] = std::numeric_limits<float>::quiet_NaN();
        std::for_each_n(&matrices[(count - 1) * side * side], side, [](Complex& value) { value *= 0x1p-18F; });
        const Inverses inverses = invertMatrices(backend, backend.upload(matrices), side);
        Array<Complex> values = backend.download(inverses.values);
        values.resize((count - 1) * side * side);
        return Results{values, tabulate(count, [&](std::size_t i) { return static_cast<int>(inverses.verdict(i)); })};
    };
    const auto expected = [=] {
        const auto singular = [](std::size_t matrix) { return matrix == 1 || matrix == 2; };
        Array<Complex> verdicts = tabulate(
            count, [&](std::size_t i) { return singular(i) ? static_cast<int>(Inverses::Verdict::Singular) : 0; });
        verdicts.back() = static_cast<float>(Inverses::Verdict::IllConditioned);
        return Results{tabulate((count - 1) * side * side,
                                [&](std::size_t i) {
                                    return singular(i / side / side)
                                               ? 0
                                               : std::conj(unitary(i / side / side, i % side, i / side % side));
                                }),
                       verdicts};
    };
    return {text("inverses of {}x{} matrices, some singular", side, side), itemRounding, compute, expected};
}

} // namespace

std::vector<Case> itemCases() {
    std::vector<Case> cases{productsCase(301, 16),
                            productsCase(301, 2),
                            packingCase(11, 16),
                            axisCase(16),
                            axisCase(3),
                            sumCase(301),
                            haarCase({{13, 10, 1}, 2}, 2, 0.5F),
                            haarCase({{7, 6, 5}, 1}, 4, 0.4F),
                            variationCase({{7, 6, 5}, 3}),
                            lowRankCase({{13, 10, 1}, 5}, {2, 2, 0}, 8),
                            inverseCase(3)};
    std::ranges::for_each(cases, [](Case& quick) { quick.quick = true; });
    cases.insert(cases.end(),
                 {productsCase(0, 8), packingCase(2, 2), productsCase(9001, 1), haarCase({{70, 67, 1}, 1}, 1, 0),
                  haarCase({{9, 1, 1}, 1}, 4, 0.3F), haarCase({{21, 5, 4}, 1}, 2, 0.3F), variationCase({{21, 4, 3}, 3}),
                  haarCase({{3, 2, 2}, 1}, 4, 0.3F), variationCase({{70, 67, 1}, 1}), variationCase({{1, 9, 1}, 4}),
                  lowRankCase({{7, 6, 5}, 16}, {1, 0, 3}, 9), lowRankCase({{9, 7, 1}, 21}, {0, 2, 0}, 6),
                  inverseCase(16), variationCase({{16, 5, 2}, 2})});
    return cases;
}

} // namespace volute::selftest
