#pragma once

#include "core/compute/backend.hpp"

namespace volute::cpu {

std::unique_ptr<GridFilter> makeFilter(GridPlan plan, const Buffer<Complex>& response, ThreadPool& pool,
                                       const Observer& observer);

} // namespace volute::cpu
