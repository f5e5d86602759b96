#include "core/methods/method.hpp"

namespace volute {

/// R(x) is the isotropic total variation (Block, Uecker and Frahm 2007).
const Method tvMethod{.name = "tv",
                      .options = "maps lambda iterations penalties",
                      .iterations = 60,
                      .lambda = [](const DataScale& data) { return 0.6 * waveletMethod.lambda(data); },
                      .solve = [](const Task& task) { return solveSparse(task, {{"space", 1}}); }};

} // namespace volute
