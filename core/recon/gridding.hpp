#pragma once

#include "core/recon/off_resonance.hpp"

#include <functional>

namespace volute {

/// Makes one block of samples, [sample][lane], with zeros past the last coil.
using BlockSource = std::function<Array<Complex>(std::size_t firstCoil, std::size_t lanes)>;

/// The root sum of squares over coils of adjoint(weights · samples). A single coil keeps its phase.
/// `blockDone` is told the fraction of the coils that is finished.
Buffer<Complex> gridCoils(Backend& backend, FieldNufft& nufft, const NufftShape& shape, const Buffer<float>& weights,
                          const BlockSource& samples, const std::function<void(double)>& blockDone);

} // namespace volute
