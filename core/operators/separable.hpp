#pragma once

#include "core/operators/linear_operator.hpp"

#include <functional>

namespace volute {

/// Of an axis, a place on it in the range, and one in the domain.
using SeparableEntry = std::function<double(std::size_t axis, std::size_t row, std::size_t column)>;

/// A real matrix along each axis of a block, from one matrix size to another.
Chain separableMap(Backend& backend, const Extent& from, const Extent& to, std::size_t lanes,
                   const SeparableEntry& entry);

/// From a matrix that spans `field` voxels of the other, about the same centre, and wraps round.
Chain cubicInterpolation(Backend& backend, const Extent& from, const Extent& field, const Extent& to,
                         std::size_t lanes);

} // namespace volute
