#pragma once

#include "core/base/footprint.hpp"
#include "core/base/memory.hpp"
#include "core/base/types.hpp"

#include <functional>
#include <span>

namespace volute {

/// Writes [sample][lane] for some samples and coils, with zeros past the last coil. The methods take their samples in
/// this way, so that a scan need not exist twice, or be in memory at all.
using RowSource =
    std::function<void(std::span<const std::size_t> samples, std::size_t firstCoil, std::size_t lanes, Complex* out)>;

/// From [sample][coil].
RowSource heldRows(Array<Complex> rows, std::size_t coils);

/// Hands over the rows of samples 0 to `count`, a stretch at a time, with the first sample of each.
void forEachStretch(const RowSource& source, std::size_t count, std::size_t firstCoil, std::size_t lanes,
                    const std::function<void(std::size_t, std::span<const Complex>)>& visit);
/// The most samples in such a stretch.
constexpr std::size_t stretchSamples(std::size_t lanes) {
    return (std::size_t{1} << 19) / std::max<std::size_t>(lanes, 8);
}

/// Lanes [first, first + lanes) of [row][coil], with zeros past the last coil.
Array<Complex> packLanes(std::span<const Complex> rows, std::size_t coils, std::size_t first, std::size_t lanes);

} // namespace volute
