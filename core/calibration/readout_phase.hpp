#pragma once

#include "core/base/types.hpp"

#include <span>
#include <vector>

namespace volute {

/// A readout must pass within this many cells of the centre of k-space to be compared with others there.
inline constexpr double nearCentreCells = 0.55;

/// From each readout's sample at the centre of k-space, as [readout][coil]: the factors that best make them multiples
/// of one row, with the first one real and positive.
std::vector<Complex> readoutGains(std::span<const Complex> rows, std::size_t coils);

} // namespace volute
