#pragma once

#include "core/compute/backend.hpp"

namespace volute::cpu {

std::unique_ptr<GridTransform> makeTransform(GridPlan plan, ThreadPool& pool, const Observer& observer);
std::unique_ptr<GridConvolution> makeConvolution(GridPlan plan, ThreadPool& pool, const Observer& observer);
double workspaceBytes(const GridPlan& plan, std::size_t threads);

} // namespace volute::cpu
