#include "core/compute/operations.hpp"
#include "core/solvers/conjugate_gradients.hpp"
#include "core/solvers/monitor.hpp"

namespace volute {

Solution solveUnrolled(LinearOperator& model, const BackProjection& data, Buffer<Complex> start,
                       const std::function<void(Input, const DataSteps&, Output)>& step,
                       const SolverSettings& settings) {
    Backend& backend = model.backend();
    const Extent& matrix = model.domain().matrix;
    Monitor monitor(model, data, settings);
    Readings& readings = monitor.readings;
    Buffer<Complex> x = std::move(start);
    Buffer<Complex> next = backend.allocate<Complex>(x.size());
    backend.copy(x, next);
    Buffer<Complex> first = backend.allocate<Complex>(x.size());
    backend.copy(x, first);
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

    monitor.iterate([&](std::size_t /*iteration*/) {
        step(x, steps, next);
        std::swap(x, next);
        readings.watch(x, {"the network's image", matrix});
        Buffer<Complex>& mapped = solver.solution()[0];
        monitor.normal(x, mapped);
        double withData = 0;
        double modelled = 0;
        readings.addProduct(x, data.image, withData);
        readings.addProduct(x, mapped, modelled);
        const auto addDistance = [&](Input other, double& squared) {
            backend.copy(x, mapped);
            backend.addScaled(-1, other, mapped);
            readings.addProduct(mapped, mapped, squared);
        };
        double lastStep = 0;
        double allSteps = 0;
        addDistance(next, lastStep);
        addDistance(first, allSteps);
        monitor.watchIterate(x);
        readings.fetch();
        return monitor.goesOn(2 * withData - modelled, lastStep < std::pow(settings.tolerance, 2) * allSteps, x);
    });
    return {std::move(x), std::move(monitor.log)};
}

} // namespace volute
