#pragma once

#include "core/operators/measurement.hpp"

namespace volute {

/// Whether every one of the matrix's partitions holds the same points in its plane, one cell of kz from the next.
bool isFullStack(const Measurement& measurement, const Extent& matrix, bool comparesWeights = false);

/// The inverse DFT along kz of such a stack: one 2D measurement for each slice.
std::vector<Measurement> splitIntoSlices(const Measurement& stack, const Extent& matrix, ThreadPool& pool);

} // namespace volute
