#include "core/base/random.hpp"
#include "core/compute/operations.hpp"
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

/// The largest eigenvalue of Aᴴ A with a margin, by the power method from random signs.
double estimateLipschitz(Backend& backend, Monitor& monitor, Output v, Output mapped) {
    constexpr std::size_t powerSteps = 4;
    constexpr double margin = 1.15;
    Random random(1);
    Array<Complex> piece;
    for (std::size_t first = 0; first < v.size(); first += piece.size()) {
        piece.resize(std::min<std::size_t>(v.size() - first, 1 << 16));
        std::ranges::generate(piece, [&] { return Complex(random.uniform() < 0.5 ? -1 : 1); });
        backend.upload<Complex>(piece, v.subview(first, piece.size()));
    }
    double eigenvalue = 0;
    for (std::size_t done = 0; done < powerSteps; ++done) {
        monitor.normal(v, mapped);
        const auto [after, before] = productsOf<2>(monitor, {{{mapped, mapped}, {v, v}}});
        const double norm = std::sqrt(after);
        if (norm == 0) {
            return 1;
        }
        eigenvalue = norm / std::sqrt(before);
        backend.combine(static_cast<float>(1 / norm), mapped, 0, v);
    }
    return margin * eigenvalue;
}

/// The prox of all penalties over L. Quadratic ones, with a total lambda of μ, scale v and raise L to L + μ. Each of
/// several others has a dual variable u: what it takes from v.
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

private:
    Backend& backend_;
    std::vector<const Penalty*> proximal_;
    double quadratic_ = 0;
    std::vector<Buffer<Complex>> duals_;
};

} // namespace

Solution solveByFista(const Problem& problem, const SolverSettings& settings) {
    constexpr double boostedSteps = 15;
    Backend& backend = problem.model.backend();
    const Input projected = problem.data.image;
    Monitor monitor(problem.model, problem.data, settings);
    JointProx prox(backend, problem.penalties, projected.size());
    Buffer<Complex> x = zeros(backend, projected.size());
    Buffer<Complex> y = zeros(backend, x.size());       // the extrapolated point
    Buffer<Complex> normalY = zeros(backend, x.size()); // Aᴴ A y
    Buffer<Complex> moveY = zeros(backend, x.size());   // y less the y before
    Buffer<Complex> work = zeros(backend, x.size());
    if (!problem.model.lipschitz) {
        problem.model.lipschitz = estimateLipschitz(backend, monitor, work, normalY);
        backend.clear(normalY);
    }
    double lipschitz = *problem.model.lipschitz;
    double t = 1;

    monitor.iterate([&](std::size_t iteration) {
        // x ← prox(y - Aᴴ (A y - data) / L), with x less the x before left in `work`
        const double boostLeft = std::max(0.0, 1 - static_cast<double>(iteration) / boostedSteps);
        backend.combine(static_cast<float>(1 / lipschitz), projected, 0, work);
        backend.addScaled(-1 / lipschitz, normalY, work);
        backend.addScaled(1, y, work);
        prox.apply(work, std::pow(settings.firstBoost, boostLeft), lipschitz);
        std::swap(x, work);
        backend.combine(1, x, -1, work);
        const auto [squaredChange, alongY, alongX, squaredX] =
            productsOf<4>(monitor, {{{work, work}, {y, work}, {x, work}, {x, x}}}, x);

        // y ← x + (t - 1) / t' · change. Momentum that the step opposes is dropped (O'Donoghue and Candès 2015).
        if (alongY > alongX) {
            t = 1;
        }
        const double tNext = (1 + std::sqrt(1 + 4 * t * t)) / 2;
        backend.combine(1, x, static_cast<float>((t - 1) / tNext), work);
        t = tNext;
        std::swap(y, work);
        std::swap(moveY, work);
        backend.combine(1, y, -1, moveY);
        const double change = squaredChange == 0 ? 0 : std::sqrt(squaredChange / squaredX);

        // The power method gives too little. A direction that it missed would grow, and so shows itself in the moves.
        std::swap(normalY, work);
        monitor.normal(y, normalY);
        backend.combine(1, normalY, -1, work);
        const auto [curvature, squaredMove, withData, modelled] =
            productsOf<4>(monitor, {{{moveY, work}, {moveY, moveY}, {y, projected}, {y, normalY}}});
        if (const double met = curvature / squaredMove; met > lipschitz) {
            lipschitz = 1.1 * met;
            t = 1;
        }
        return monitor.goesOn(2 * withData - modelled, boostLeft == 0 && change <= settings.tolerance, x);
    });
    return {std::move(x), std::move(monitor.log)};
}

} // namespace volute
