#include "core/compute/operations.hpp"
#include "core/solvers/conjugate_gradients.hpp"
#include "core/solvers/monitor.hpp"

namespace volute {

Solution solveUnrolled(LinearOperator& model, const BackProjection& data, Buffer<Complex> start,
                       const Unrolling& unrolling, const SolverSettings& settings) {
    Backend& backend = model.backend();
    const Extent& matrix = model.domain().matrix;
    Monitor monitor(model, data, settings);
    Readings& readings = monitor.readings;
    const auto likeStart = [&] {
        Buffer<Complex> copy = backend.allocate<Complex>(start.size());
        backend.copy(start, copy);
        return copy;
    };
    Buffer<Complex> x = likeStart();
    Unknowns iterates;
    std::generate_n(std::back_inserter(iterates), std::max<std::size_t>(unrolling.cycle, 2), likeStart);
    Unknowns nothing;
    nothing.push_back(zeros(backend, x.size()));
    std::optional<Input> weights;
    const auto system = [&](const Unknowns& in, Unknowns& out) {
        monitor.normal(in[0], out[0]);
        scaleRows(backend, in[0], weights.value_or(in[0]), out[0], Factor::Plain, Store::Add);
    };
    ConjugateGradients solver(backend, system, 0, std::move(nothing), &readings);

    DataSteps steps;
    steps.gradient = [&](Input z, Output gradient) {
        monitor.normal(z, gradient);
        backend.addScaled(-1, data.image, gradient);
        readings.fetch();
    };
    steps.consistent = [&](Input z, Input lambda, std::size_t count, Output result) {
        weights = lambda;
        readings.watch(lambda, {"the root of the network's lambda, which may not be negative", matrix});
        const auto descent = [&](Unknowns& rightSide) {
            monitor.normal(z, rightSide[0]);
            backend.combine(1, data.image, -1, rightSide[0]);
        };
        solver.restart(std::cref(descent));
        solver.run(count, 1e-7);
        backend.copy(z, result);
        backend.addScaled(1, solver.solution()[0], result);
    };

    monitor.iterate([&](std::size_t iteration) {
        const auto iterate = [&](std::size_t age) -> Buffer<Complex>& {
            return iterates[(iteration - age) % iterates.size()];
        };
        unrolling.step(iterate(1), steps, iterate(0));
        readings.watch(iterate(0), {"the network's image", matrix});
        Buffer<Complex>& scratch = solver.solution()[0];
        const auto addDistance = [&](Input other, double& squared) {
            backend.combine(1, other, -1, scratch);
            readings.addProduct(scratch, scratch, squared);
        };
        backend.copy(x, scratch);
        backend.copy(iterate(0), x);
        for (std::size_t age = 1; age < std::min(iteration, unrolling.cycle); ++age) {
            const float share = 1 / static_cast<float>(age + 1);
            backend.combine(share, iterate(age), 1 - share, x);
        }
        double lastStep = 0;
        double allSteps = 0;
        addDistance(x, lastStep);
        backend.copy(x, scratch);
        addDistance(start, allSteps);
        monitor.normal(x, scratch);
        double withData = 0;
        double modelled = 0;
        readings.addProduct(x, data.image, withData);
        readings.addProduct(x, scratch, modelled);
        monitor.watchIterate(x);
        readings.fetch();
        const bool converged = iteration > unrolling.cycle && lastStep < std::pow(settings.tolerance, 2) * allSteps;
        return monitor.goesOn(2 * withData - modelled, converged, x);
    });
    return {std::move(x), std::move(monitor.log)};
}

} // namespace volute
