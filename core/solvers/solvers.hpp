#pragma once

#include "core/solvers/priors.hpp"

#include <functional>

namespace volute {

/// The least-squares term ½ ‖W^½ (A x - y)‖², by its normal equations.
struct LeastSquares {
    /// out = Aᴴ W A x
    std::function<void(const Buffer<Complex>&, Buffer<Complex>&)> normal;
    /// Aᴴ W y
    const Buffer<Complex>& backProjection;
    /// yᴴ W y
    double energy;
    /// If not null, where the operator's largest eigenvalue is kept from one solve to the next.
    std::optional<double>* curvature = nullptr;
};

enum class StopReason : std::uint8_t { Converged, Limit, Early };

struct SolverLog {
    /// ‖W^½ (A x - y)‖ / ‖W^½ y‖ in each iteration.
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
using IterationHook = std::function<bool(const SolverLog& log, const Buffer<Complex>& series)>;

struct SolverSettings {
    /// The weight of the penalty, in the data's units.
    double strength = 0;
    std::size_t iterations = 1;
    IterationHook hook;
    /// For conjugate gradients, the relative residual of the normal equations; for FISTA, a step's relative size.
    double tolerance = 0;
    /// Streaks fade by one threshold in each step, so FISTA starts from this and falls to `strength`.
    double firstStrength = 0;
    /// Of one frame, so that a bad value has a voxel.
    std::optional<Extent> matrix;
};

// Both start from zero, allocate nothing once they iterate, and throw a ValueFault that names the iteration if
// they diverge or meet a value that is not finite.

/// Adds ½ strength ‖x‖², and solves by conjugate gradients. The penalty dims the whole image, which one factor,
/// fitted to the data, then undoes.
Solution solveQuadratic(Backend& backend, const LeastSquares& data, const SolverSettings& settings);
/// Adds strength · R(x), and solves by FISTA (Beck and Teboulle 2009).
Solution solveProximal(Backend& backend, const LeastSquares& data, Prior& prior, const SolverSettings& settings);

struct Alternation {
    /// Given an image and the correction by the data that is in it, writes a better one.
    std::function<void(const Buffer<Complex>& image, const Buffer<Complex>& correction, Buffer<Complex>& proposal)>
        propose;
    /// μ
    double coupling;
};
/// From z = `start`, alternates z = propose(z + d, d) with conjugate gradients on ‖W^½ (A (z + d) - y)‖² + μ ‖d‖²
/// (Aggarwal et al. 2019). The iterate is z + d · μ / strength. Like those above, it allocates nothing once it
/// iterates.
Solution solveAlternating(Backend& backend, const LeastSquares& data, Buffer<Complex> start,
                          const Alternation& alternation, const SolverSettings& settings);

} // namespace volute
