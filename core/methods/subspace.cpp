#include "core/methods/method.hpp"

namespace volute {

/// x holds the coefficients of a temporal basis, and R(x) is the nuclear norm of their patches (Tamir et al. 2017).
const Method subspaceMethod{
    .name = "subspace",
    .options = "maps lambda iterations penalties basis rank",
    .couples = Coupling::OneAxis,
    .iterations = 60,
    .lambda = [](const DataScale& data) { return waveletMethod.lambda(data); },
    .solve = [](const Task& task) { return solveSparse(task, {{"low-rank", 1}, {"space", 0.2}}); }};

} // namespace volute
