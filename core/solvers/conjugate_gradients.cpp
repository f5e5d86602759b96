#include "core/solvers/conjugate_gradients.hpp"

#include "core/compute/operations.hpp"
#include "core/solvers/monitor.hpp"

namespace volute {

Unknowns zerosLike(Backend& backend, const Unknowns& model) {
    Unknowns parts;
    for (const Buffer<Complex>& part : model) {
        parts.push_back(zeros(backend, part.size()));
    }
    return parts;
}

void combine(Backend& backend, double a, const Unknowns& x, double b, Unknowns& y) {
    for (std::size_t part = 0; part < y.size(); ++part) {
        backend.combine(static_cast<float>(a), x.at(part), static_cast<float>(b), y[part]);
    }
}

ConjugateGradients::ConjugateGradients(Backend& backend, Operator normal, double shift, Unknowns rightSide,
                                       Readings* shared)
    : backend_(backend), readings_(shared != nullptr ? *shared : own_.emplace(backend)), normal_(std::move(normal)),
      shift_(shift), residual_(std::move(rightSide)), solution_(zerosLike(backend, residual_)),
      direction_(zerosLike(backend, residual_)), mapped_(zerosLike(backend, residual_)),
      first_(product(residual_, residual_)), squared_(first_) {
    combine(backend, 1, residual_, 0, direction_);
}

double ConjugateGradients::product(const Unknowns& a, const Unknowns& b, const std::function<void()>& alsoRead) {
    double sum = 0;
    for (std::size_t part = 0; part < a.size(); ++part) {
        readings_.addProduct(a[part], b.at(part), sum, {"a vector of conjugate gradients"});
    }
    if (alsoRead) {
        alsoRead();
    }
    readings_.fetch();
    return sum;
}

void ConjugateGradients::restart(const std::function<void(Unknowns&)>& fill) {
    fill(residual_);
    std::ranges::for_each(solution_, [this](Buffer<Complex>& part) { backend_.clear(part); });
    first_ = squared_ = product(residual_, residual_);
    combine(backend_, 1, residual_, 0, direction_);
}

void ConjugateGradients::step(const std::function<void()>& alsoRead) {
    double energyNorm = 0;
    if (squared_ != 0) {
        normal_(direction_, mapped_);
        combine(backend_, shift_, direction_, 1, mapped_);
        energyNorm = product(direction_, mapped_);
    }
    if (energyNorm <= 0) {
        // At most rounding is left of the residual, and it lies where N is zero.
        squared_ = product({}, {}, alsoRead);
        return;
    }
    combine(backend_, squared_ / energyNorm, direction_, 1, solution_);
    combine(backend_, -squared_ / energyNorm, mapped_, 1, residual_);
    const double next = product(residual_, residual_, alsoRead);
    combine(backend_, 1, residual_, next / squared_, direction_);
    squared_ = next;
}

void ConjugateGradients::run(std::size_t mostSteps, double tolerance) {
    for (std::size_t done = 0; done < mostSteps && relativeResidual() > tolerance; ++done) {
        step();
    }
}

Solution solveByConjugateGradients(const Problem& problem, const SolverSettings& settings) {
    Backend& backend = problem.model.backend();
    double lambda = 0;
    for (const Penalty& penalty : problem.penalties) {
        if (penalty.prox) {
            throw std::invalid_argument("conjugate gradients take only quadratic penalties");
        }
        lambda += penalty.lambda;
    }
    Unknowns b;
    backend.copy(problem.data.image, b.emplace_back(backend.allocate<Complex>(problem.data.image.size())));
    Monitor monitor(problem.model, problem.data, settings);
    ConjugateGradients solver(
        backend, [&](const Unknowns& in, Unknowns& out) { monitor.normal(in[0], out[0]); }, lambda, std::move(b),
        &monitor.readings);
    Buffer<Complex>& x = solver.solution()[0];
    double withData = 0; // Re xᴴ Aᴴ y
    double modelled = 0; // xᴴ Aᴴ A x
    monitor.iterate([&](std::size_t /*iteration*/) {
        double withResidual = 0;
        double squared = 0;
        withData = 0;
        const auto read = [&] {
            monitor.watchIterate(x);
            monitor.readings.addProduct(x, problem.data.image, withData);
            monitor.readings.addProduct(x, solver.residual()[0], withResidual);
            monitor.readings.addProduct(x, x, squared);
        };
        solver.step(std::cref(read));
        modelled = withData - withResidual - lambda * squared;
        return monitor.goesOn(2 * withData - modelled, solver.relativeResidual() <= settings.tolerance, x);
    });
    backend.scale(modelled > 0 ? withData / modelled : 1, x);
    return {std::move(x), std::move(monitor.log), {withData, modelled}};
}

} // namespace volute
