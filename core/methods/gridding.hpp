#pragma once

#include "core/data/row_source.hpp"
#include "core/operators/fourier.hpp"

namespace volute {

/// The root sum of squares over coils of adjoint(weights · samples). A single coil keeps its phase.
/// `blockDone` is told the fraction of the coils that is finished.
Buffer<Complex> gridCoils(Backend& backend, FourierOperator& nufft, const NufftShape& shape,
                          const Buffer<float>& weights, const RowSource& samples,
                          const std::function<void(double)>& blockDone);

/// The most that it holds, with its transform and its weights. `segments` are those of the field map, or 0.
Footprint griddingBytes(const Backend& backend, std::size_t samples, const NufftShape& shape, std::size_t segments);

} // namespace volute
