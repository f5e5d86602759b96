#include "core/methods/method.hpp"

namespace volute {

/// R(x) is the nuclear norm of small patches through all frames and echoes (Trzasko and Manduca 2011; Zhang, Pauly and
/// Levesque 2015), with some total variation in space.
const Method lowRankMethod{
    .name = "low-rank",
    .options = "maps lambda iterations penalties",
    .couples = Coupling::BothAxes,
    .iterations = 60,
    .lambda = [](const DataScale& data) { return 0.5 * waveletMethod.lambda(data); },
    .solve = [](const Task& task) { return solveSparse(task, {{"low-rank", 1}, {"space", 0.2}}); }};

} // namespace volute
