#pragma once

#include "core/compute/backend.hpp"
#include "core/compute/cpu/workspace.hpp"

namespace volute::cpu {

std::unique_ptr<GridFilter> makeFilter(GridPlan plan, Input response, std::shared_ptr<Workspace> workspace,
                                       const Observer& observer);
PlanBytes filterBytes(const GridPlan& plan, std::size_t threads);

} // namespace volute::cpu
