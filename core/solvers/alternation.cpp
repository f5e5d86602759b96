#include "core/compute/operations.hpp"
#include "core/solvers/conjugate_gradients.hpp"
#include "core/solvers/monitor.hpp"

namespace volute {

Solution solveByAlternation(LinearOperator& model, const BackProjection& data, Buffer<Complex> start,
                            const Alternation& alternation, const SolverSettings& settings) {
    constexpr std::size_t innerSteps = 4;
    Backend& backend = model.backend();
    const double share = alternation.share;
    Monitor monitor(model, data, settings);
    Buffer<Complex> z = std::move(start);
    Buffer<Complex> x = zeros(backend, z.size());
    Unknowns nothing;
    nothing.push_back(zeros(backend, z.size()));
    ConjugateGradients solver(
        backend, [&](const Unknowns& in, Unknowns& out) { monitor.normal(in[0], out[0]); }, alternation.coupling,
        std::move(nothing), &monitor.readings);
    const Input d = solver.solution()[0];
    Readings& readings = monitor.readings;
    // g = Aᴴ (y - A z), which stays in x.
    const auto gradient = [&](Unknowns& rightSide) {
        monitor.normal(z, x);
        backend.combine(1, data.image, -1, x);
        backend.copy(x, rightSide[0]);
    };
    const auto correct = [&] {
        solver.restart(std::cref(gradient));
        solver.run(innerSteps, 0);
    };
    const auto mix = [&](double part) {
        backend.copy(z, x);
        backend.addScaled(part, d, x);
    };

    monitor.iterate([&](std::size_t iteration) {
        if (iteration == 1) {
            correct();
        }
        mix(1);
        alternation.propose(x, d, z);
        readings.watch(z, {"the network's image", model.domain().matrix});
        correct();
        double along = 0;
        double withResidual = 0;
        double squared = 0;
        double withData = 0;
        double withGradient = 0;
        readings.addProduct(d, x, along);
        readings.addProduct(d, solver.residual()[0], withResidual);
        readings.addProduct(d, d, squared);
        readings.addProduct(z, data.image, withData);
        readings.addProduct(z, x, withGradient);
        mix(share);
        monitor.watchIterate(x);
        readings.fetch();
        // With the inner solver's residual r: dᴴ Aᴴ A d = dᴴ (g - r - μ d).
        const double modelled = along - withResidual - alternation.coupling * squared;
        const double explained = withData + withGradient + share * (2 * along - share * modelled);
        return monitor.goesOn(explained, false, x);
    });
    return {std::move(x), std::move(monitor.log)};
}

} // namespace volute
