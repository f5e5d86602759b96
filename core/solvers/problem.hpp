#pragma once

#include "core/operators/linear_operator.hpp"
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
};

struct Solution {
    Buffer<Complex> series;
    SolverLog log;
};

/// Told the log and the series after each iteration. It may throw, or return true to keep that series.
using IterationHook = std::function<bool(const SolverLog& log, Input series)>;

struct SolverSettings {
    std::size_t iterations = 1;
    IterationHook hook;
    /// For conjugate gradients, the relative residual of the normal equations; for FISTA, a step's relative size.
    double tolerance = 0;
    /// Streaks fade by one threshold in each step, so FISTA starts with its thresholds this many times as large.
    double firstBoost = 1;
};

// No solver allocates once it iterates. Each throws a ValueFault that names the iteration if it diverges or meets a
// value that is not finite.

/// From zero, for quadratic penalties alone. They dim the whole image, so the result is multiplied by the one factor
/// that fits it best to the data.
Solution solveByConjugateGradients(const Problem& problem, const SolverSettings& settings);

/// From zero (Beck and Teboulle 2009). Several penalties with a prox stand in as their proximal average (Yu 2013),
/// which lies slightly below their sum.
Solution solveByFista(const Problem& problem, const SolverSettings& settings);

struct Alternation {
    /// Given an image and the correction by the data that is in it, writes a better one.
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
