#include "core/methods/method.hpp"

namespace volute {

/// R(x) is the L1 norm of Haar details (Lustig, Donoho and Pauly 2007).
const Method waveletMethod{.name = "wavelet",
                           .options = "maps lambda iterations penalties",
                           .iterations = 60,
                           // That of a Laplacian prior, under the noise that reaches the image.
                           .lambda =
                               [](const DataScale& data) {
                                   return data.noiseInImage() * std::min(0.5, 0.2 + 4 * data.noise) +
                                          0.0007 * (1 - data.coverage);
                               },
                           .solve = [](const Task& task) { return solveSparse(task, {{"wavelet", 1}}); }};

} // namespace volute
