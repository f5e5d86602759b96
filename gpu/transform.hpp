#pragma once

#include "core/compute/backend.hpp"
#include "gpu/stream.hpp"

namespace volute::gpu {

std::unique_ptr<GridTransform> makeTransform(Stream& stream, const GridPlan& plan, ThreadPool& pool,
                                             const Observer& observer);
std::unique_ptr<GridConvolution> makeConvolution(Stream& stream, const GridPlan& plan, ThreadPool& pool,
                                                 const Observer& observer);
std::unique_ptr<GridFilter> makeFilter(Stream& stream, const GridPlan& plan, const Buffer<Complex>& response,
                                       const Observer& observer);

} // namespace volute::gpu
