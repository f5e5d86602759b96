#pragma once

#include "core/compute/backend.hpp"
#include "core/compute/cpu/workspace.hpp"

namespace volute::cpu {

std::unique_ptr<GridTransform> makeTransform(GridPlan plan, std::shared_ptr<Workspace> workspace,
                                             const Observer& observer);
std::unique_ptr<GridConvolution> makeConvolution(GridPlan plan, std::shared_ptr<Workspace> workspace,
                                                 const Observer& observer);

PlanBytes transformBytes(const GridPlan& plan, std::size_t samples, std::size_t threads);
PlanBytes convolutionBytes(const GridPlan& plan, std::size_t samples, std::size_t threads);

std::unique_ptr<GridFilter> makeFilter(GridPlan plan, Input response, std::shared_ptr<Workspace> workspace,
                                       const Observer& observer);
PlanBytes filterBytes(const GridPlan& plan, std::size_t threads);

} // namespace volute::cpu
