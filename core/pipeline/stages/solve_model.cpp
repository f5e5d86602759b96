#include "core/pipeline/stages/solve_model.hpp"

#include "core/base/statistics.hpp"
#include "core/operators/subspace.hpp"

namespace volute {
namespace {

Extent learningMatrix(const Extent& matrix) { return limitedTo(matrix, dimensionsOf(matrix) == 3 ? 24 : 48); }

/// The nearest voxel's, since maps are smooth.
CoilMaps smallerMaps(CoilMaps& maps, const Extent& matrix, const Extent& smaller, Backend& backend) {
    Array<std::uint32_t> nearest(volumeOf(smaller));
    for (std::size_t voxel = 0; voxel < nearest.size(); ++voxel) {
        Extent place{};
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const double offset = fromCentre(voxel, smaller)[axis] * static_cast<double>(matrix[axis]) /
                                  static_cast<double>(smaller[axis]);
            place[axis] = static_cast<std::size_t>(std::max(0L, std::lround(offset - fromCentre(0, matrix[axis]))));
        }
        nearest[voxel] = static_cast<std::uint32_t>(indexIn(matrix, place));
    }
    Blocks blocks;
    for (std::size_t block = 0; block < maps.blocks.count(); ++block) {
        const Array<Complex> values = backend.download(maps.blocks[block]);
        const std::size_t lanes = values.size() / volumeOf(matrix);
        Array<Complex> kept(nearest.size() * lanes);
        for (std::size_t i = 0; i < kept.size(); ++i) {
            kept[i] = values[nearest[i / lanes] * lanes + i % lanes];
        }
        blocks.push_back(backend.upload(kept));
    }
    return {{backend, std::move(blocks)}, backend.upload(Array<Complex>(nearest.size(), 1))};
}

/// The range of the frequencies in Hz that the stronger voxels show between the first two echoes.
std::pair<double, double> frequenciesIn(const Matrix& series, std::span<const double> ms) {
    Array<double> sizes(series.columns);
    std::ranges::transform(std::span(series.entries).first(sizes.size()), sizes.begin(),
                           [](Wide value) { return std::abs(value); });
    const double strong = 0.15 * quantile(sizes, 0.99);
    Array<double> hertz;
    for (std::size_t voxel = 0; voxel < series.columns && ms[1] != ms[0]; ++voxel) {
        if (std::abs(series(0, voxel)) > strong) {
            hertz.push_back(std::arg(series(0, voxel) * std::conj(series(1, voxel))) / (2e-3 * pi * (ms[1] - ms[0])));
        }
    }
    return {quantile(hertz, 0.002), quantile(hertz, 0.998)};
}

} // namespace

std::unique_ptr<ScanOperator> SolveModel::encodingOf(std::span<const Measurement> measured, std::size_t uses,
                                                     Backend& backend, const Observer& observer,
                                                     SharedPlans* plans) const {
    if (basis) {
        return std::make_unique<SubspaceEncoding>(backend, measured, basis->vectors, shape, maps->maps, hertz,
                                                  observer);
    }
    return std::make_unique<Encoding>(backend, measured, shape, maps->maps, hertz, uses, observer, plans);
}

Array<Complex> SolveModel::imagesOf(Array<Complex> unknowns, const TimeCourse& course) const {
    if (!basis) {
        return unknowns;
    }
    const Matrix weights = course.inImages(basis->vectors);
    const std::size_t voxels = volumeOf(shape.matrix);
    Array<Complex> images(weights.rows * voxels);
    for (std::size_t entry = 0; entry < weights.entries.size(); ++entry) {
        const auto image = std::span(images).subspan(entry / weights.columns * voxels, voxels);
        std::ranges::transform(image, std::span(unknowns).subspan(entry % weights.columns * voxels, voxels),
                               image.begin(), [weight = Complex(weights.entries[entry])](Complex sum, Complex value) {
                                   return sum + plainProduct(weight, value);
                               });
    }
    return images;
}

Footprint learningBytes(const Backend& backend, NufftShape shape, const SolveOrder& order, std::size_t samples) {
    const std::size_t central = samples * learningMatrix(shape.matrix)[0] / shape.matrix[0]; // as on spokes
    shape.matrix = learningMatrix(shape.matrix);
    const Shape series{shape.matrix, order.perSolve};
    return centreBytes(backend, central, shape,
                       Encoding::bytesNeeded(backend, shape, order.perSolve, divideUp(central, order.perSolve), 0,
                                             temporalTvMethod.operatorUses)
                               .kept +
                           temporalTvMethod.bytesNeeded(backend, series, {}, order.priors));
}

Basis learnBasis(const SolveModel& model, const SolveOrder& order, const TimeCourse& course, const Recipe& recipe,
                 Backend& backend, Observer& observer) {
    NufftShape shape = model.shape;
    shape.matrix = learningMatrix(shape.matrix);
    const auto centres = mapped<std::vector<Measurement>>(model.measurements, [&](const Measurement& frame) {
        return frame.points.empty() ? Measurement()
                                    : centreOf(backend, {&frame, 1}, model.shape.matrix, shape.matrix, observer);
    });
    CoilMaps maps = smallerMaps(model.maps->maps, model.shape.matrix, shape.matrix, backend);
    // The phase of echoes turns, which total variation would resist.
    const Method& method = order.runsOverEchoes() ? lowRankMethod : temporalTvMethod;
    Encoding encoding(backend, centres, shape, maps, {}, method.operatorUses, observer);
    const DataScale scale = estimateScale(centres, shape.matrix);
    const Solved solved = method.solve({encoding,
                                        encoding.backProject(),
                                        scale,
                                        method.defaultLambda(scale),
                                        method.iterations,
                                        stoppable(observer),
                                        observer,
                                        {},
                                        {{}, order.priors.times}});
    const Array<Complex> values = backend.download(solved.solution.series);
    Matrix curves{centres.size(), volumeOf(shape.matrix), {values.begin(), values.end()}};
    if (recipe.basis == BasisChoice::Decay) {
        const auto [lowest, highest] = frequenciesIn(curves, course.ms);
        curves = decayCurves(course.ms, lowest, highest);
    }
    Basis basis = basisOf(curves, recipe.rank, 1e-4, order.rank);
    // A slice without signal has no curves.
    basis.vectors = basis.lost < 1 ? basis.vectors : Matrix{curves.rows, 1, Array<Wide>(curves.rows, 1)};
    return basis;
}

} // namespace volute
