#include "core/compute/operations.hpp"
#include "core/solvers/momentum.hpp"
#include "core/solvers/monitor.hpp"

namespace volute {
namespace {

/// Re Σ conj(a) · b of each pair, with one wait for these and for all that the monitor watches.
template <std::size_t Count>
std::array<double, Count> productsOf(Monitor& monitor, const std::array<std::pair<Input, Input>, Count>& pairs,
                                     std::optional<Input> iterate = {}) {
    std::array<double, Count> sums{};
    for (std::size_t i = 0; i < Count; ++i) {
        monitor.readings.addProduct(pairs[i].first, pairs[i].second, sums[i], {"a vector of FISTA"});
    }
    if (iterate) {
        monitor.watchIterate(*iterate);
    }
    monitor.readings.fetch();
    return sums;
}

constexpr double margin = 1.15;

/// The largest eigenvalue of Aᴴ A with a margin. The back-projection lies mostly where the samples weigh the most, so
/// one step of the power method from there comes close.
double estimateLipschitz(Monitor& monitor, Input projected, Output mapped) {
    monitor.normal(projected, mapped);
    const auto [after, before] = productsOf<2>(monitor, {{{mapped, mapped}, {projected, projected}}});
    return after > 0 ? margin * std::sqrt(after / before) : 1;
}

/// Eigenvalues of Aᴴ A that shareViews has met.
struct Curvatures {
    double largest = 0;
    /// The mean along its steps.
    double usual = 0;
};

/// Carries one image through the frames and back, with a step of steepest descent on each (Kaczmarz 1937). A frame then
/// has its own centre of k-space, and its neighbours' samples between its own. The mean of its two visits is added to
/// it. The other three arrays are of one frame.
Curvatures shareViews(const Problem& problem, Monitor& monitor, Output series, Output image, Output residual,
                      Output mapped) {
    Backend& backend = problem.model.backend();
    const std::size_t frames = problem.model.domain().frames;
    double first = 0;
    Curvatures met;
    double steps = 0;
    backend.clear(image);
    for (std::size_t visit = 0; visit < 2 * frames; ++visit) {
        const std::size_t frame = std::min(visit, 2 * frames - 1 - visit);
        problem.model.normalOfFrame(frame, image, residual);
        backend.combine(1, Input(problem.data.image).part(frame, frames), -1, residual);
        problem.model.normalOfFrame(frame, residual, mapped);
        monitor.readings.watch(mapped, {"the operator's result", problem.model.domain().matrix});
        const auto [squared, curvature, squaredMapped] =
            productsOf<3>(monitor, {{{residual, residual}, {residual, mapped}, {mapped, mapped}}});
        if (curvature > 0) {
            first = first > 0 ? first : curvature / squared;
            met = {std::max(met.largest, squaredMapped / curvature),
                   std::lerp(met.usual, curvature / squared, 1 / ++steps)};
            // A longer step would fit the noise in what is weakly measured.
            backend.addScaled(1 / std::max(first, curvature / squared), residual, image);
        }
        backend.addScaled(0.5, image, series.part(frame, frames));
    }
    return met;
}

/// The prox of all penalties over L. Quadratic ones, with a total lambda of μ, scale v and raise L to
/// L + μ. Each of several others has a dual variable u: what it takes from v.
class JointProx {
public:
    JointProx(Backend& backend, const std::vector<Penalty>& penalties, std::size_t size) : backend_(backend) {
        for (const Penalty& penalty : penalties) {
            if (penalty.prox) {
                proximal_.push_back(&penalty);
            } else {
                quadratic_ += penalty.lambda;
            }
        }
        while (proximal_.size() > 1 && duals_.size() < proximal_.size()) {
            duals_.push_back(zeros(backend, size));
        }
    }

    void apply(Output v, double boost, double lipschitz) {
        if (quadratic_ > 0) {
            backend_.scale(lipschitz / (lipschitz + quadratic_), v);
        }
        std::ranges::for_each(duals_, [&](const Buffer<Complex>& u) { backend_.addScaled(-1, u, v); });
        for (std::size_t index = 0; index < proximal_.size(); ++index) {
            // u ← z - prox(z), where z is v less the other duals
            if (!duals_.empty()) {
                backend_.addScaled(1, v, duals_[index]);
                backend_.copy(duals_[index], v);
            }
            proximal_[index]->prox(v, proximal_[index]->lambda * boost / (lipschitz + quadratic_));
            if (!duals_.empty()) {
                backend_.addScaled(-1, v, duals_[index]);
            }
        }
    }

    [[nodiscard]] bool hasDuals() const { return !duals_.empty(); }

private:
    Backend& backend_;
    std::vector<const Penalty*> proximal_;
    double quadratic_ = 0;
    std::vector<Buffer<Complex>> duals_;
};

} // namespace

Solution solveByFista(const Problem& problem, const SolverSettings& settings) {
    Backend& backend = problem.model.backend();
    const Input projected = problem.data.image;
    Monitor monitor(problem.model, problem.data, settings);
    JointProx prox(backend, problem.penalties, projected.size());
    Buffer<Complex> x = zeros(backend, projected.size());
    Buffer<Complex> normalX = zeros(backend, x.size()); // Aᴴ A x
    Buffer<Complex> move = zeros(backend, x.size());    // x less the x before
    Buffer<Complex> normalMove = zeros(backend, x.size());
    Buffer<Complex> work = zeros(backend, x.size());
    double lipschitz = 1;
    Momentum momentum(prox.hasDuals() ? std::nullopt : settings.heavyBall);
    // Dual variables lag behind a falling threshold.
    double boostedSteps = prox.hasDuals() ? 30 : 15;
    if (settings.sharesViews) {
        const auto first = [&](Output values) { return values.part(0, problem.model.domain().frames); };
        const Curvatures met = shareViews(problem, monitor, x, first(work), first(normalX), first(normalMove));
        backend.clear(normalMove);
        monitor.normal(x, normalX);
        lipschitz = met.largest > 0 ? margin * met.largest : 1;
        // Unless poor weights kept its steps short, such a start has no streaks to fade.
        if (met.usual > 0.5 * met.largest) {
            boostedSteps = 1;
        }
    } else {
        lipschitz = estimateLipschitz(monitor, projected, work);
    }
    double squaredLast = 0;
    double drift = 0;
    monitor.iterate([&](std::size_t iteration) {
        // x ← prox(x + β · move - step · Aᴴ (A (x + γ · move) - data))
        const double boostLeft = std::max(0.0, 1 - static_cast<double>(iteration) / boostedSteps);
        const auto [beta, gamma, length] = momentum.next();
        const double step = length / lipschitz;
        sumOf(backend, {{1, x}, {beta, move}, {step, projected}, {-step, normalX}, {-step * gamma, normalMove}}, work);
        prox.apply(work, std::pow(settings.firstBoost, boostLeft), 1 / step);
        std::swap(x, work);
        backend.combine(1, x, -1, work);
        std::swap(move, work);
        ValueScan moved;
        monitor.readings.watch(move, {"a vector of FISTA"}, &moved);
        const auto [squaredMove, alongLast, squaredX] =
            productsOf<3>(monitor, {{{move, move}, {move, work}, {x, x}}}, x);

        std::swap(normalX, normalMove);
        monitor.normal(x, normalX);
        backend.combine(1, normalX, -1, normalMove);
        const auto [curvature, squaredNormal, withData, modelled] =
            productsOf<4>(monitor, {{{move, normalMove}, {normalMove, normalMove}, {x, projected}, {x, normalX}}});
        // A direction that the estimate of L missed would grow, and so shows in the moves before
        // those are mere rounding.
        const double met = curvature > 1e-11 * modelled ? squaredNormal / curvature : 0;
        // Momentum that the step opposes is dropped (O'Donoghue and Candès 2015).
        if (beta * alongLast > squaredMove || met > 1.5 * lipschitz) {
            momentum.restart();
        }
        lipschitz = met > lipschitz ? 1.05 * met : lipschitz;
        const double change = squaredMove == 0 ? 0 : std::sqrt(squaredMove / squaredX);
        const double cosine = squaredMove * squaredLast > 0 ? alongLast / std::sqrt(squaredMove * squaredLast) : 1;
        squaredLast = squaredMove;
        // The radius of the path's curvature. An inexact prox keeps the steps large, but makes them turn.
        drift = std::lerp(drift, change / std::sqrt(std::max(1e-4, 2 * (1 - cosine))), 0.25);
        // A small lesion that is still growing is lost in the norm of a series.
        const double inVoxel = squaredMove == 0 ? 0 : moved.largest / monitor.largestOfIterate();
        const bool converged = boostLeft == 0 && momentum.judge(change, inVoxel, cosine) <= settings.tolerance &&
                               inVoxel <= settings.voxelTolerance;
        return monitor.goesOn(2 * withData - modelled, converged, x);
    });
    monitor.log.drift = monitor.log.stop == StopReason::Limit ? drift : 0;
    return {std::move(x), std::move(monitor.log)};
}

} // namespace volute
