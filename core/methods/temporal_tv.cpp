#include "core/methods/method.hpp"

namespace volute {

/// R(x) is the total variation in time, with some of that in space (Feng et al. 2014).
const Method temporalTvMethod{
    .name = "temporal-tv",
    .options = "maps lambda iterations",
    .couples = AxisKind::Frame,
    .iterations = 60,
    .lambda = [](const DataScale& data) { return 2 * waveletMethod.lambda(data); },
    .solve =
        [](const Task& task) {
            constexpr double spaceBesideTime = 0.2;
            return solveSparse(
                task, {variationPenalty(task.backend(), task.model.domain(), task.scaledLambda(), spaceBesideTime)});
        }};

} // namespace volute
