#pragma once

#include "core/compute/readings.hpp"
#include "core/solvers/problem.hpp"

namespace volute {

/// What every solver does beside its own steps: it watches for bad values, logs each iteration and decides when to
/// stop.
class Monitor {
public:
    Monitor(LinearOperator& model, const BackProjection& data, const SolverSettings& settings)
        : readings(model.backend()), model_(model), energy_(data.energy), settings_(settings) {
        log.residuals.reserve(settings.iterations);
        log.largest.reserve(settings.iterations);
    }

    /// Aᴴ A x, watched: in the iterate, a bad voxel of its result would already have spread to all others.
    void normal(Input x, Output out) {
        model_.normal(x, out);
        readings.watch(out, {"the operator's result", model_.domain().matrix});
    }

    void watchIterate(Input x) { readings.watch(x, iterateLayout(), &iterate_); }
    /// Once the readings are fetched.
    [[nodiscard]] double largestOfIterate() const { return iterate_.largest; }

    /// Calls step(iteration), from 1, for as long as it returns true.
    template <class Step> void iterate(const Step& step) {
        std::size_t iteration = 1;
        const auto loop = [&] {
            while (step(iteration)) {
                ++iteration;
            }
        };
        withContext(loop, [&](BadValues& bad) { bad.iteration = iteration; });
    }

    /// `explained` is 2 Re xᴴ Aᴴ y - xᴴ Aᴴ A x. The readings must have been fetched. Returns whether to go on.
    bool goesOn(double explained, bool converged, Input x) {
        const double misfit = energy_ == 0 ? explained : 1 - explained / energy_;
        // An image of zeros has a residual of 1. More than all is explained only by one that grows along the
        // transform's own error.
        const bool hasRunAway = misfit < (energy_ > 0 ? -0.01 : -100);
        if (!std::isfinite(misfit) || misfit > 100 || hasRunAway) {
            BadValues bad = examine(model_.backend(), x, iterateLayout());
            bad.residual = std::copysign(std::sqrt(std::abs(misfit)), misfit);
            throw ValueFault(std::move(bad));
        }
        log.residuals.push_back(std::sqrt(std::max(0.0, misfit)));
        log.largest.push_back(iterate_.largest);
        const bool keep = settings_.hook && settings_.hook(log, x);
        if (converged || keep) {
            log.stop = converged ? StopReason::Converged : StopReason::Early;
        }
        return !converged && !keep && log.residuals.size() < settings_.iterations;
    }

    SolverLog log;
    /// Its watches wait here until the solver fetches them with its own sums.
    Readings readings;

private:
    [[nodiscard]] Layout iterateLayout() const { return {"the iterate", model_.domain().matrix}; }

    LinearOperator& model_;
    double energy_;
    const SolverSettings& settings_;
    ValueScan iterate_;
};

} // namespace volute
