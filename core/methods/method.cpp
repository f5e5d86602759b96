#include "core/methods/method.hpp"

#include "core/base/text.hpp"
#include "core/compute/counting_backend.hpp"
#include "core/network/model.hpp"

namespace volute {
namespace {

struct IdleModel final : LinearOperator {
    using LinearOperator::LinearOperator;
    void forward(Input /*x*/, Output /*y*/) override {}
    void adjoint(Input /*y*/, Output /*x*/) override {}
    void normal(Input /*x*/, Output /*out*/) override {}
    void normalOfFrame(std::size_t /*frame*/, Input /*image*/, Output /*out*/) override {}
};

std::vector<Penalty> penaltiesOf(const Task& task, PenaltyWeights weights) {
    const Shape& shape = task.model.domain();
    const double lambda = task.scaledLambda();
    std::vector<TimeWeight> times;
    for (const TimeAxis& time : task.priors.times) {
        if (const double weight = weights[nameOf(time.kind)]; weight > 0) {
            times.push_back({time.next, weight});
        }
    }
    std::vector<Penalty> penalties;
    if (weights["low-rank"] > 0) {
        penalties.push_back(lowRankPenalty(task.backend(), shape, lambda * weights["low-rank"]));
    }
    if (weights["wavelet"] > 0) {
        penalties.push_back(waveletPenalty(task.backend(), shape, lambda * weights["wavelet"]));
    }
    if (weights["space"] > 0 || !times.empty()) {
        penalties.push_back(variationPenalty(task.backend(), shape, lambda, weights["space"], times));
    }
    return penalties;
}

/// A very small lambda leaves the problem too badly conditioned for a heavy ball. Streaks fade by one threshold in each
/// step, so a large one needs less momentum, under which the inexact prox of total variation stops ringing. Fitted to
/// simulated scans of heads, still and in series.
std::optional<double> heavyBallFor(double lambda, bool hasVariation) {
    if (lambda < 1e-3) {
        return std::nullopt;
    }
    return hasVariation ? std::clamp(1 - 2.5 * std::sqrt(lambda), 0.6, Momentum::heaviest) : Momentum::heaviest;
}

} // namespace

bool Method::takes(const std::string& option) const { return std::ranges::count(split(options, " "), option) > 0; }

double Method::defaultLambda(const DataScale& scale, double share) const {
    return std::max(solverTolerance, parseReal(rounded(share * lambda(scale))).value_or(0));
}

std::size_t Method::defaultIterations(const network::Model* model) const {
    return model == nullptr ? iterations : model->transforms.iterations.value_or(model->isUnrolled() ? 1 : iterations);
}

Footprint Method::bytesNeeded(const Backend& backend, const Shape& series, const NetworkSettings& network,
                              const Priors& priors) const {
    if (footprint != nullptr) {
        return footprint(backend, series, network);
    }
    return countBuffers(backend, [&](Backend& counter) {
        IdleModel model(counter, series, series);

        const BackProjection data{{counter.borrowBytes(nullptr), series.values()}, 0};
        solve({model, data, {}, 0, 1, {}, {}, network, priors});
    });
}

Solved solveSparse(const Task& task, PenaltyWeights weights, Stopping stopping) {
    std::ranges::for_each(task.priors.weights, [&](const auto& given) { weights[given.first] = given.second; });
    const bool tiesFrames =
        std::ranges::any_of(task.priors.times, [&](const TimeAxis& time) { return weights[nameOf(time.kind)] > 0; });
    const bool hasVariation = tiesFrames || weights["space"] > 0;
    const bool stopsEarly = stopping == Stopping::Early;
    constexpr double firstLambda = 0.04;
    const double lambda = task.scaledLambda();
    return {solveByFista({task.model, task.data, penaltiesOf(task, std::move(weights))},
                         {.iterations = task.iterations,
                          .hook = task.hook,
                          // A small lambda means clean data, whose fine detail is worth the wait.
                          .tolerance = std::clamp(0.35 * task.lambda, 2e-4, stopsEarly ? 4e-3 : 1e-3),
                          .firstBoost = lambda > 0 ? std::max(1.0, firstLambda * task.scale.scale / lambda) : 1,
                          .voxelTolerance = stopsEarly ? HUGE_VAL : 3e-3,
                          // An early stop would find shared views still blurred in time, and a heavy ball ringing.
                          .sharesViews = tiesFrames && !stopsEarly,
                          .heavyBall = stopsEarly ? std::nullopt : heavyBallFor(task.lambda, hasVariation)})};
}

bool solvesSlices(const network::Model* model) { return model == nullptr || model->dimensions() < 3; }

} // namespace volute
