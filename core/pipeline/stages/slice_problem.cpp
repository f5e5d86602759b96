#include "core/pipeline/stages/slice_problem.hpp"

#include "core/compute/cpu/vector_kernels.hpp"
#include "core/operators/stack.hpp"
#include "core/recipe/option.hpp"

namespace volute {
namespace {

/// An image voxel's volume over an encoded one's.
double pixelRatio(const ImageSpace& space) {
    return space.fromEncoded[0] * space.fromEncoded[1] * space.fromEncoded[2];
}

} // namespace

Extent matrixForBody(const PreparedScan& prepared) {
    Extent matrix = prepared.space.matrix;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const double reach = prepared.body.reach[axis];
        const double pixels =
            2 * reach * static_cast<double>(prepared.trajectory.encodedMatrix[axis]) / prepared.space.fromEncoded[axis];
        const auto side = static_cast<std::size_t>(std::lround(std::min(pixels, 1e6)));
        matrix[axis] = std::max(matrix[axis], reach > 0.5 ? divideUp(side, 8) * 8 : side);
    }
    return matrix;
}

Extent solvedMatrix(const PreparedScan& prepared, const Recipe& recipe) {
    return hasArrayOverImage(recipe) ? prepared.space.matrix : matrixForBody(prepared);
}

double solutionGain(const PreparedScan& prepared, const Recipe& recipe) {
    const auto encoded = static_cast<double>(volumeOf(prepared.trajectory.encodedMatrix));
    return std::sqrt(encoded / static_cast<double>(volumeOf(solvedMatrix(prepared, recipe)))) /
           pixelRatio(prepared.space);
}

std::pair<Measurement, std::optional<DensityMethod>> measureImage(const CalibratedScan& scan, const Recipe& recipe,
                                                                  std::size_t image, std::size_t timePoint,
                                                                  Backend& backend, Notes& notes, Observer& observer) {
    const PreparedScan& prepared = scan.prepared;
    const Bin& bin = prepared.binning.bins[image];
    Measurement measurement{.coils = scan.coils.coils};
    std::optional<DensityMethod> density;
    Array<std::size_t> indices;
    if (!recipe.hasOwnWeights()) {
        std::tie(indices, measurement.points) = usedSamples(prepared, bin);
        measurement.weights = bin.weightsAt(prepared.scan, indices);
    } else if (auto weighted = weighSamples(prepared, bin, recipe, backend, notes, observer)) {
        indices = std::move(weighted->indices);
        density = weighted->method;
        measurement.points = std::move(weighted->points);
        measurement.weights = backend.download(weighted->weights);
        // From the encoded matrix's cells to the solved one's.
        const double gain = solutionGain(prepared, recipe);
        const auto factor = static_cast<float>(1 / (pixelRatio(prepared.space) * gain * gain));
        std::ranges::for_each(measurement.weights, [factor](float& weight) { weight *= factor; });
    }
    if (const std::vector<std::uint32_t>& own = prepared.course.pointOfReadout; recipe.hasBasis()) {
        measurement.timePoints = mapped<Array<std::uint32_t>>(indices, [&](std::size_t index) {
            return own.empty() ? static_cast<std::uint32_t>(timePoint) : own[prepared.scan.readoutIndexAt(index)];
        });
    }
    if (!indices.empty()) {
        measurement.seconds = scan.secondsForField(indices);
        measurement.rows = scan.rowsOf(std::move(indices));
    }
    return {std::move(measurement), density};
}

std::vector<Measurement> splitStacks(std::vector<Measurement> stacks, const Extent& matrix, const CalibratedScan& scan,
                                     Findings& findings) {
    std::vector<Measurement> split(stacks.size() * matrix[2]);
    for (std::size_t image = 0; image < stacks.size(); ++image) {
        scan.observer.throwIfStopped();
        const Measurement stack = std::move(stacks[image]);
        std::vector<Measurement> slices =
            stack.points.empty() ? std::vector<Measurement>() : splitIntoSlices(stack, matrix, scan.pool);
        for (std::size_t z = 0; z < slices.size(); ++z) {
            split[z * stacks.size() + image] = std::move(slices[z]);
        }
    }
    findings.note("stack-split", "Every partition has the same readouts, so the volume is solved slice by slice.");
    return split;
}

std::vector<Array<float>> preconditionersOf(std::span<const Measurement> measurements, const Extent& matrix,
                                            Backend& backend, Notes& notes, Observer& observer) {
    Array<Point> joined;
    for (const Measurement& measurement : measurements.subspan(0, measurements.size() > 1 ? measurements.size() : 0)) {
        joined.insert(joined.end(), measurement.points.begin(), measurement.points.end());
    }
    const Array<Point>& points = measurements.size() > 1 ? joined : measurements.front().points;
    std::vector<Array<float>> parts(measurements.size());
    if (points.empty()) {
        return parts;
    }
    const Array<float> all = preconditioningWeights(backend, points, matrix, observer);
    notes.values = cpu::scanValues(all, 0);
    auto next = all.begin();
    for (std::size_t index = 0; index < parts.size(); ++index) {
        parts[index].assign(next, next + std::ssize(measurements[index].points));
        std::ranges::transform(measurements[index].weights, parts[index], parts[index].begin(), std::multiplies{});
        next += std::ssize(parts[index]);
    }
    return parts;
}

void compressEachSlice(SliceProblem& problem, std::size_t images, const CalibratedScan& scan, const Recipe& recipe) {
    for (std::size_t first = 0; first < problem.measurements.size(); first += images) {
        const auto own = std::span(problem.measurements).subspan(first, images);
        const CoilPlan& plan = *problem.coils.emplace_back(
            std::make_unique<CoilPlan>(planSliceCoils(scan.coils, own, recipe.virtualCoils.has_value())));
        for (Measurement& measurement : own) {
            measurement.coils = plan.coils;
            measurement.rows = plan.mixed(std::move(measurement.rows), scan.pool);
        }
    }
}

Section sectionOf(const SliceProblem& problem, std::size_t slice, std::size_t images, std::size_t z,
                  std::size_t depth) {
    const std::size_t solved = problem.isStack ? problem.measurements.size() / images / 2 - depth / 2 + z : 0;
    const CoilPlan* coils = problem.coils.empty() ? nullptr : problem.coils[solved].get();
    if (!problem.isStack) {
        return {slice, std::nullopt, problem.measurements, coils};
    }
    const auto first = std::span(problem.measurements).first(images);
    const auto own = std::make_shared<std::vector<Measurement>>(first.begin(), first.end());
    for (std::size_t image = 0; image < images; ++image) {
        (*own)[image].coils = problem.measurements[solved * images + image].coils;
        (*own)[image].rows = problem.measurements[solved * images + image].rows;
    }
    return {slice, z, *own, coils, own};
}

} // namespace volute
