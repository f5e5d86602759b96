#pragma once

#include "core/density/density.hpp"

namespace volute {

/// Whether every sample lies on a cell of the matrix: the scan is Cartesian.
bool isOnLattice(std::span<const Point> points, const Extent& matrix);

/// Each cell's weight of 1, shared among its samples. Cells without a sample stay empty, since giving their share
/// to their neighbours only strengthens the aliases; a warning says if there are many.
Array<float> latticeWeights(const Sampling& sampling, Findings& findings);

} // namespace volute
