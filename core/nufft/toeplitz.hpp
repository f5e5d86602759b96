#pragma once

#include "core/nufft/nufft.hpp"

namespace volute {

/// adjoint(weights · forward(x)) as one convolution with the point-spread function (Wajer and Pruessmann 2001). It
/// costs two FFTs of twice the matrix, however many samples there are. `lanes` are those of the Nufft.
std::unique_ptr<GridFilter> planToeplitz(Backend& backend, std::span<const Point> points,
                                         std::span<const float> weights, const NufftShape& shape, std::size_t lanes,
                                         const Observer& observer);
/// The shape's lanes must be set.
PlanBytes toeplitzBytes(const Backend& backend, std::size_t samples, const NufftShape& shape);

/// Whether this many uses repay its planning. The answer follows from the arguments alone.
bool toeplitzIsFaster(const NufftShape& shape, std::size_t samples, std::size_t uses);

} // namespace volute
