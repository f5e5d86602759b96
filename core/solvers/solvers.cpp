#include "core/solvers/solvers.hpp"

#include "core/base/random.hpp"
#include "core/compute/watch.hpp"
#include "core/solvers/conjugate_gradients.hpp"

#include <algorithm>

namespace volute {
namespace {

/// Logs each iteration, and decides when to stop.
class Monitor {
public:
    Monitor(Backend& backend, const LeastSquares& data, const SolverSettings& settings)
        : backend_(backend), data_(data), settings_(settings) {
        log.residuals.reserve(settings.iterations);
        log.largest.reserve(settings.iterations);
    }

    /// The operator, watched: in the iterate, a bad voxel of its result would already have spread to all others.
    void normal(const Buffer<Complex>& in, Buffer<Complex>& out) const {
        data_.normal(in, out);
        watch(backend_, out, {"the operator's result", settings_.matrix});
    }

    void watchIterate(const Buffer<Complex>& series) { largest_ = watch(backend_, series, iterateLayout()).largest; }

    /// Calls `step` for as long as it returns true.
    template <class Step> void iterate(const Step& step) {
        std::size_t iteration = 1;
        const auto loop = [&] {
            while (step()) {
                ++iteration;
            }
        };
        explaining(loop, [&](BadValues& bad) { bad.iteration = iteration; });
    }

    /// `explained` is 2 Re xᴴ Aᴴ W y - xᴴ Aᴴ W A x. Returns whether to go on.
    bool goesOn(double explained, bool converged, const Buffer<Complex>& series) {
        const double misfit = data_.energy == 0 ? explained : 1 - explained / data_.energy;
        // An image of zeros has a residual of 1.
        if (!std::isfinite(misfit) || std::abs(misfit) > 100) {
            BadValues bad = examine(backend_, series, iterateLayout());
            bad.residual = std::sqrt(std::abs(misfit));
            throw ValueFault(std::move(bad));
        }
        log.residuals.push_back(std::sqrt(std::max(0.0, misfit)));
        log.largest.push_back(largest_);
        const bool keep = settings_.hook && settings_.hook(log, series);
        if (converged || keep) {
            log.stop = converged ? StopReason::Converged : StopReason::Early;
        }
        return !converged && !keep && log.residuals.size() < settings_.iterations;
    }

    SolverLog log;

private:
    [[nodiscard]] Layout iterateLayout() const { return {"the iterate", settings_.matrix}; }

    Backend& backend_;
    const LeastSquares& data_;
    const SolverSettings& settings_;
    double largest_ = 0;
};

class Fista {
public:
    Fista(Backend& backend, const LeastSquares& data, const Monitor& monitor, Prior& prior)
        : backend_(backend), data_(data), monitor_(monitor), prior_(prior), current_(fresh()), ahead_(fresh()),
          mapped_(fresh()), move_(fresh()), spare_(fresh()),
          curvature_(data.curvature != nullptr && *data.curvature ? data.curvature->value_or(0) : largestCurvature()) {
        if (data.curvature != nullptr) {
            *data.curvature = curvature_;
        }
        backend.clear(mapped_);
    }

    /// Returns the relative change of the image.
    double step(double strength) {
        const auto length = static_cast<float>(1 / curvature_);
        backend_.combine(length, data_.backProjection, 0, spare_);
        backend_.combine(-length, mapped_, 1, spare_);
        backend_.combine(1, ahead_, 1, spare_);
        prior_.shrink(spare_, strength / curvature_);
        std::swap(current_, spare_);
        backend_.combine(1, current_, -1, spare_); // the change
        const double change = dot(spare_, spare_);
        // Momentum that the step opposes is dropped (O'Donoghue and Candès 2015).
        momentum_ = dot(ahead_, spare_) > dot(current_, spare_) ? 1 : momentum_;
        const double next = (1 + std::sqrt(1 + 4 * momentum_ * momentum_)) / 2;
        backend_.combine(1, current_, static_cast<float>((momentum_ - 1) / next), spare_);
        momentum_ = next;
        std::swap(ahead_, spare_);
        std::swap(move_, spare_);
        backend_.combine(1, ahead_, -1, move_);
        return change == 0 ? 0 : std::sqrt(change / dot(current_, current_));
    }

    /// Applies the operator for the next step, and returns what the Monitor calls `explained`.
    double look() {
        std::swap(mapped_, spare_);
        monitor_.normal(ahead_, mapped_);
        // The power method gives too little. A direction that it missed would grow, and so shows itself in the moves.
        backend_.combine(1, mapped_, -1, spare_);
        if (const double met = dot(move_, spare_) / dot(move_, move_); met > curvature_) {
            curvature_ = 1.1 * met;
            momentum_ = 1;
        }
        return 2 * dot(ahead_, data_.backProjection) - dot(ahead_, mapped_);
    }

    Buffer<Complex>& series() { return current_; }

private:
    Buffer<Complex> fresh() { return zeros(backend_, data_.backProjection.size()); }
    double dot(const Buffer<Complex>& a, const Buffer<Complex>& b) {
        return watchedProduct(backend_, a, b, {"a vector of FISTA"});
    }

    /// The operator's largest eigenvalue, by the power method.
    double largestCurvature() {
        constexpr std::size_t powerSteps = 4;
        constexpr double margin = 1.15;
        Array<Complex> start(spare_.size());
        Random random(1);
        std::ranges::generate(start, [&] { return Complex(random.uniform() < 0.5 ? -1 : 1); });
        backend_.upload<Complex>(start, spare_);
        double value = 0;
        for (std::size_t done = 0; done < powerSteps; ++done) {
            monitor_.normal(spare_, mapped_);
            const double size = std::sqrt(dot(mapped_, mapped_));
            if (size == 0) {
                return 1;
            }
            value = size / std::sqrt(dot(spare_, spare_));
            backend_.combine(static_cast<float>(1 / size), mapped_, 0, spare_);
        }
        return margin * value;
    }

    Backend& backend_;
    const LeastSquares& data_;
    const Monitor& monitor_;
    Prior& prior_;
    Buffer<Complex> current_;
    Buffer<Complex> ahead_;  ///< the extrapolated point
    Buffer<Complex> mapped_; ///< the operator applied to it
    Buffer<Complex> move_;   ///< from the extrapolated point before
    Buffer<Complex> spare_;
    double curvature_;
    double momentum_ = 1;
};

} // namespace

Solution solveQuadratic(Backend& backend, const LeastSquares& data, const SolverSettings& settings) {
    Unknowns rightSide;
    backend.combine(1, data.backProjection, 0,
                    rightSide.emplace_back(backend.allocate<Complex>(data.backProjection.size())));
    Monitor monitor(backend, data, settings);
    ConjugateGradients solver(
        backend, [&](const Unknowns& in, Unknowns& out) { monitor.normal(in[0], out[0]); }, settings.strength,
        std::move(rightSide));
    Buffer<Complex>& x = solver.solution()[0];
    const auto withX = [&](const Buffer<Complex>& other) { return backend.innerProduct(x, other).real(); };
    double shared = 0;
    double curved = 0;
    monitor.iterate([&] {
        solver.step();
        monitor.watchIterate(x);
        shared = withX(data.backProjection);
        curved = shared - withX(solver.residual()[0]) - settings.strength * withX(x); // xᴴ Aᴴ W A x
        return monitor.goesOn(2 * shared - curved, solver.relativeResidual() <= settings.tolerance, x);
    });
    backend.combine(curved > 0 ? static_cast<float>(shared / curved) : 1, x, 0, x);
    return {std::move(x), std::move(monitor.log)};
}

Solution solveProximal(Backend& backend, const LeastSquares& data, Prior& prior, const SolverSettings& settings) {
    const double firstBoost = settings.strength > 0 ? std::max(1.0, settings.firstStrength / settings.strength) : 1;
    constexpr double boostedSteps = 15;
    Monitor monitor(backend, data, settings);
    Fista solver(backend, data, monitor, prior);
    monitor.iterate([&] {
        const double boostLeft =
            std::max(0.0, 1 - static_cast<double>(monitor.log.residuals.size() + 1) / boostedSteps);
        const double change = solver.step(settings.strength * std::pow(firstBoost, boostLeft));
        monitor.watchIterate(solver.series());
        return monitor.goesOn(solver.look(), boostLeft == 0 && change <= settings.tolerance, solver.series());
    });
    return {std::move(solver.series()), std::move(monitor.log)};
}

Solution solveAlternating(Backend& backend, const LeastSquares& data, Buffer<Complex> start,
                          const Alternation& alternation, const SolverSettings& settings) {
    constexpr std::size_t innerSteps = 4;
    Monitor monitor(backend, data, settings);
    Buffer<Complex> proposal = std::move(start);
    Buffer<Complex> image = zeros(backend, proposal.size());
    Unknowns nothing;
    nothing.push_back(zeros(backend, proposal.size()));
    ConjugateGradients solver(
        backend, [&](const Unknowns& in, Unknowns& out) { monitor.normal(in[0], out[0]); }, alternation.coupling,
        std::move(nothing));
    const Buffer<Complex>& correction = solver.solution()[0];
    const auto dot = [&](const Buffer<Complex>& a, const Buffer<Complex>& b) {
        return backend.innerProduct(a, b).real();
    };
    const auto gradient = [&](Unknowns& rightSide) {
        monitor.normal(proposal, image);
        backend.combine(1, data.backProjection, -1, image);
        backend.combine(1, image, 0, rightSide[0]);
    };
    const auto mix = [&](double share) {
        backend.combine(1, proposal, 0, image);
        backend.combine(static_cast<float>(share), correction, 1, image);
    };
    const auto correct = [&] {
        solver.restart(std::cref(gradient));
        solver.run(innerSteps, 0);
    };
    const double share = alternation.coupling / settings.strength;
    monitor.iterate([&] {
        if (monitor.log.residuals.empty()) {
            correct();
        }
        mix(1);
        alternation.propose(image, correction, proposal);
        watch(backend, proposal, {"the network's image", settings.matrix});
        correct();
        // With the gradient g still in `image`, and the solver's residual r: dᴴ Aᴴ W A d = dᴴ (g - r - μ d).
        const double along = dot(correction, image);
        const double curved =
            along - dot(correction, solver.residual()[0]) - alternation.coupling * dot(correction, correction);
        const double explained =
            dot(proposal, data.backProjection) + dot(proposal, image) + share * (2 * along - share * curved);
        mix(share);
        monitor.watchIterate(image);
        return monitor.goesOn(explained, false, image);
    });
    return {std::move(image), std::move(monitor.log)};
}

} // namespace volute
