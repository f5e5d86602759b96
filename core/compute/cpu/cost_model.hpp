#pragma once

#include "core/compute/grid_plan.hpp"

// What a block of coils costs in one direction, in cycles of one core with this processor's vectors. It depends on
// nothing but its arguments and the instruction set. The plan's lanes must be set, and its samples need not be.
namespace volute::cpu {

/// `perVector` is ColumnFft::cost of each axis.
double fftCycles(const GridPlan& plan, const std::array<double, 3>& perVector);
double fftCycles(const GridPlan& plan);
double griddingCycles(const GridPlan& plan, std::size_t samples);

} // namespace volute::cpu
