#include "core/methods/method.hpp"

namespace volute {

/// R(x) is the total variation along each axis of time, with some of that in space (Feng et al. 2014 and 2016).
const Method temporalTvMethod{
    .name = "temporal-tv",
    .options = "maps lambda iterations penalties",
    .couples = Coupling::OneAxis,
    .iterations = 60,
    .lambda = [](const DataScale& data) { return 2 * waveletMethod.lambda(data); },
    .solve =
        [](const Task& task) {
            return solveSparse(
                task, {{"space", 0.2}, {"time", 1}, {"phase", 1}, {"heart", 1}, {"breathing", 0.3}, {"echo", 1}});
        }};

} // namespace volute
