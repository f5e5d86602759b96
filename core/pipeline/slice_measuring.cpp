#include "core/operators/stack.hpp"
#include "core/pipeline/image_loops.hpp"

namespace volute {

SliceProblem measureSlice(const CalibratedScan& scan, const Recipe& recipe, const SolveOrder& order, std::size_t slice,
                          MemoryPlanner& memory, Backend& backend, Runner& runner, Observer& observer) {
    const PreparedScan& prepared = scan.prepared;
    SliceProblem problem{.matrix = solvedMatrix(prepared, recipe)};
    problem.isStack = dimensionsOf(problem.matrix) == 3 && memory.solvesSlices();
    const auto density = [&](std::size_t image, const auto& work) {
        return runner.retried(backend, [&](Backend& device) {
            return runner.run(
                Stage::Density, [&](Notes& notes) { return work(device, notes); }, order.indexOf(slice, image));
        });
    };
    for (std::size_t image = 0; image < order.perSlice; ++image) {
        observer.step("density", 0, 1);
        const std::size_t index = order.indexOf(slice, image);
        auto [measured, method] = density(image, [&](Backend& device, Notes& notes) {
            return measureImage(scan, recipe, index, image % order.perSolve, device, notes, observer);
        });
        problem.densities.insert(problem.densities.end(), method ? 1 : 0, method.value_or(DensityMethod::Auto));
        // Partitions that do not count alike cannot be transformed on their own.
        problem.isStack =
            problem.isStack && (measured.points.empty() ||
                                isFullStack(measured, problem.matrix, !prepared.binning.bins[index].weights.empty()));
        problem.measurements.push_back(std::move(measured));
    }
    if (std::ranges::all_of(problem.measurements, [](const Measurement& image) { return image.points.empty(); })) {
        return problem;
    }
    memory.learnStack(problem.isStack, prepared.samples);
    if (problem.isStack) {
        problem.measurements = runner.run(Stage::Density, [&](Notes& notes) {
            return splitStacks(std::move(problem.measurements), problem.matrix, scan, notes);
        });
        problem.matrix[2] = 1;
    }
    // The images of a basis fill k-space together.
    const std::size_t together = recipe.hasBasis() && !recipe.hasOwnWeights() ? order.perSolve : 1;
    for (std::size_t first = 0; first < order.perSlice && !recipe.hasOwnWeights(); first += together) {
        const auto own = std::span(problem.measurements).subspan(first, together);
        auto weights = density(first, [&](Backend& device, Notes& notes) {
            return preconditionersOf(own, problem.matrix, device, notes, observer);
        });
        for (std::size_t index = 0; index < together; ++index) {
            own[index].weights = std::move(weights[index]);
        }
    }
    for (std::size_t index = order.perSlice; index < problem.measurements.size() && !recipe.hasOwnWeights(); ++index) {
        problem.measurements[index].weights = problem.measurements[index % order.perSlice].weights;
    }
    problem.scale = runner.run(Stage::Density, [&](Notes& /*notes*/) {
        return estimateScale(problem.measurements, problem.matrix, together);
    });
    if (scan.coils.inEachSlice > 0) {
        runner.run(Stage::Coils, [&](Notes& /*notes*/) { compressEachSlice(problem, order.perSlice, scan, recipe); });
    }
    for (Measurement& later : std::span(problem.measurements).subspan(order.perSlice)) {
        later = {.coils = later.coils, .rows = std::move(later.rows)};
    }
    return problem;
}

} // namespace volute
