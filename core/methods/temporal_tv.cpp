#include "core/methods/method.hpp"

namespace volute {
namespace {

/// Motion changes an image more from frame to frame than contrast does, and bears less smoothing. The many phases of a
/// heartbeat take away the noise that would otherwise need the penalty in space.
Solved solveAlongTime(const Task& task) {
    const bool beats = std::ranges::count(task.priors.times, TimeKind::Heart, &TimeAxis::kind) > 0;
    return solveSparse(task,
                       {{"space", beats ? 0.03 : 0.2},
                        {"time", 1},
                        {"echo", 1},
                        {"phase", 0.15},
                        {"heart", 0.15},
                        {"breathing", 0.06}},
                       beats ? Stopping::Early : Stopping::Converged);
}

} // namespace

/// R(x) is the total variation along each axis of time, with some of that in space (Feng et al. 2014 and 2016).
const Method temporalTvMethod{.name = "temporal-tv",
                              .options = "maps lambda iterations penalties",
                              .couples = Coupling::OneAxis,
                              .iterations = 60,
                              .lambda = [](const DataScale& data) { return 2 * waveletMethod.lambda(data); },
                              .solve = solveAlongTime};

} // namespace volute
