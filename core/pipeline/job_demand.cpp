#include "core/pipeline/job_demand.hpp"

#include "core/methods/method.hpp"
#include "core/network/model.hpp"

namespace volute {

Demand demandOf(const JobSize& size) {
    const Method& method = *size.recipe.method;
    const std::size_t sections = size.sections();
    NufftShape shape{method.iterates() ? size.solvedMatrix : size.matrix, size.coils};
    shape.matrix[2] /= sections;
    const SolveOrder order = size.order();
    const std::size_t transformed =
        order.rank > 0 ? size.axes.volumes() / order.perSolve * order.rank : size.axes.volumes();
    Demand demand{
        static_cast<double>(transformed * sections),
        transformWork(shape, size.imageSamples / sections) *
            static_cast<double>(std::max<std::size_t>(size.segments, 1)),
        [size](const Backend& backend) { return peakOf(forecastMemory(size, {.mapBlocks = 1}, backend)).device; }};
    if (!method.iterates()) {
        return demand;
    }
    const std::size_t usual = method.defaultIterations(size.model);
    const auto iterations = static_cast<double>(size.recipe.iterations.value_or(usual));
    const double uses = static_cast<double>(method.operatorUses) * iterations / static_cast<double>(usual);
    // A network's check solves it all again.
    demand.calls *= uses * (size.model != nullptr && !size.recipe.strength ? 2 : 1);
    demand.work *= 2;
    if (size.model != nullptr) {
        // One that stops when it has settled takes about half of its iterations.
        const double taken = size.model->transforms.tolerance > 0 ? iterations / 2 : iterations;
        demand.work += networkWork(*size.model, static_cast<double>(volumeOf(shape.matrix)) * taken) / uses;
    }
    return demand;
}

} // namespace volute
