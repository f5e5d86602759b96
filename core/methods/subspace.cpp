#include "core/methods/method.hpp"

namespace volute {

/// x holds the coefficients of a temporal basis, and R(x) is their total variation and the nuclear norm of their
/// patches (Tamir et al. 2017).
const Method subspaceMethod{
    .name = "subspace",
    .options = "maps lambda iterations penalties basis rank",
    .couples = Coupling::OneAxis,
    .iterations = 60,
    .lambda = [](const DataScale& data) { return waveletMethod.lambda(data); },
    .solve = [](const Task& task) { return solveSparse(task, {{"low-rank", 0.2}, {"space", 0.3}}); }};

} // namespace volute
