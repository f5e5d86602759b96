#include "core/methods/method.hpp"

#include "core/compute/counting_backend.hpp"
#include "core/network/model.hpp"

namespace volute {
namespace {

struct IdleModel final : LinearOperator {
    using LinearOperator::LinearOperator;
    void forward(Input /*x*/, Output /*y*/) override {}
    void adjoint(Input /*y*/, Output /*x*/) override {}
    void normal(Input /*x*/, Output /*out*/) override {}
};

} // namespace

bool Method::takes(const std::string& option) const { return std::ranges::count(split(options, " "), option) > 0; }

Footprint Method::bytesNeeded(const Backend& backend, const Shape& series, const NetworkSettings& network) const {
    if (footprint != nullptr) {
        return footprint(backend, series, network);
    }
    return countBuffers(backend, [&](Backend& counter) {
        IdleModel model(counter, series, series);
        model.lipschitz = 1;
        const BackProjection data{{counter.borrowBytes(nullptr), series.values()}, 1};
        solve({model, data, {}, 0, 1, {}, {}, network});
    });
}

Solved solveSparse(const Task& task, std::vector<Penalty> penalties) {
    constexpr double firstLambda = 0.04;
    const double lambda = task.scaledLambda();
    return {solveByFista({task.model, task.data, std::move(penalties)},
                         {.iterations = task.iterations,
                          .hook = task.hook,
                          // A small lambda means clean data, whose fine detail is worth the wait.
                          .tolerance = std::clamp(0.35 * task.lambda, 2e-4, 1e-3),
                          .firstBoost = lambda > 0 ? std::max(1.0, firstLambda * task.scale.scale / lambda) : 1})};
}

bool solvesSlices(const network::Model* model) { return model == nullptr || model->dimensions() < 3; }

} // namespace volute
