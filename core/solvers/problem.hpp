#pragma once

#include "core/base/observer.hpp"
#include "core/operators/linear_operator.hpp"
#include "core/solvers/momentum.hpp"
#include "core/solvers/penalties.hpp"

namespace volute {

/// Minimise ½ ‖A x - y‖² + Σ lambda · R(x).
struct Problem {
    LinearOperator& model;
    const BackProjection& data;
    std::vector<Penalty> penalties;
};

enum class StopReason : std::uint8_t { Converged, Limit, Early };

struct SolverLog {
    /// ‖A x - y‖ / ‖y‖ in each iteration.
    std::vector<double> residuals;
    /// The largest real or imaginary part of each iterate.
    std::vector<double> largest;
    StopReason stop = StopReason::Limit;
    /// About how far FISTA's image had still to go at its limit, as a part of its norm. Otherwise 0.
    double drift = 0;
};

struct Solution {
    Buffer<Complex> series;
    SolverLog log;
    /// Re xᴴ Aᴴ y and xᴴ Aᴴ A x, if the series has been multiplied by their ratio.
    std::array<double, 2> fitted{};
};

/// Told the log and the series after each iteration. It may throw, or return true to keep that series.
using IterationHook = std::function<bool(const SolverLog& log, Input series)>;
/// For a solve that shows nothing.
inline IterationHook stoppable(const Observer& observer) {
    return [&observer](const SolverLog& /*log*/, Input /*series*/) {
        observer.throwIfStopped();
        return false;
    };
}

struct SolverSettings {
    std::size_t iterations = 1;
    IterationHook hook;
    /// For conjugate gradients, the relative residual of the normal equations; for FISTA, a step's relative size; for
    /// an unrolled network, a step's size over that of all steps together.
    double tolerance = 0;
    /// Streaks fade by one threshold in each step, so FISTA starts with its thresholds this many times as large.
    double firstBoost = 1;
    /// FISTA goes on while a step changes any value by over this part of the largest.
    double voxelTolerance = HUGE_VAL;
    /// Whether FISTA starts each frame with what the frames round it have measured. The model must keep them apart.
    bool sharesViews = false;
    /// If FISTA may take longer steps, the first bound on their momentum. That stalls on a badly conditioned problem.
    std::optional<double> heavyBall = Momentum::heaviest;
};

// No solver allocates once it iterates. Each throws a ValueFault that names the iteration if it diverges or meets a
// value that is not finite.

/// From zero, for quadratic penalties alone. They dim the whole image, so the result is multiplied by the one factor
/// that fits it best to the data.
Solution solveByConjugateGradients(const Problem& problem, const SolverSettings& settings);

/// From zero or from shared views (Beck and Teboulle 2009). With several penalties it is a primal-dual method: each
/// iteration takes one step on the image and one on each penalty's dual variable, and a fixed point minimises the exact
/// sum.
Solution solveByFista(const Problem& problem, const SolverSettings& settings);

/// How an unrolled network meets the samples.
struct DataSteps {
    /// From z, so many steps of conjugate gradients on ‖A x - y‖² + Σ lambda |x - z|².
    std::function<void(Input z, Input lambda, std::size_t steps, Output x)> consistent;
    /// Aᴴ (A z - y)
    std::function<void(Input z, Output gradient)> gradient;
};

struct Unrolling {
    /// What it leaves of `next` is the start.
    std::function<void(Input x, const DataSteps& data, Output next)> step;
    /// The steps differ, and recur after so many. The image is the mean of the last so many iterates, which the
    /// settings' hook and tolerance are also about.
    std::size_t cycle = 1;
};

/// From x = `start`, repeats the step.
Solution solveUnrolled(LinearOperator& model, const BackProjection& data, Buffer<Complex> start,
                       const Unrolling& unrolling, const SolverSettings& settings);

struct Alternation {
    /// Given an image and the correction by the data that is in it, writes a better one. What it leaves is the start.
    std::function<void(Input image, Input correction, Output proposal)> propose;
    /// μ
    double coupling;
    /// The iterate is z + share · d.
    double share;
};

/// From z = `start`, alternates z = propose(z + d, d) with conjugate gradients on ‖A (z + d) - y‖² + μ ‖d‖² (Aggarwal
/// et al. 2019). `propose` takes the place of penalties.
Solution solveByAlternation(LinearOperator& model, const BackProjection& data, Buffer<Complex> start,
                            const Alternation& alternation, const SolverSettings& settings);

} // namespace volute
