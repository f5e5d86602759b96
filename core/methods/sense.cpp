#include "core/methods/method.hpp"

namespace volute {

/// ½ ‖A x - y‖² + ½ lambda ‖x‖², by conjugate gradients (Pruessmann et al. 2001).
const Method senseMethod{
    .name = "sense",
    .options = "maps lambda iterations",
    .iterations = 30,
    // That of a Gaussian prior, under the noise that reaches the image.
    .lambda =
        [](const DataScale& data) { return std::min(0.1, 0.001 + 40 * data.noiseInImage() * data.noiseInImage()); },
    .solve = [](const Task& task) -> Solved {
        return {solveByConjugateGradients({task.model, task.data, {tikhonovPenalty(task.lambda)}},
                                          {.iterations = task.iterations, .hook = task.hook, .tolerance = 2e-4})};
    }};

} // namespace volute
