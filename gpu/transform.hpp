#pragma once

#include "core/compute/backend.hpp"
#include "gpu/stream.hpp"

#include <map>

namespace volute::gpu {

/// A stream runs one plan at a time, so those of one shape share a grid and its FFT.
class SharedGrids {
public:
    struct Grid;

    explicit SharedGrids(Stream& stream) : stream_(stream) {}

    [[nodiscard]] Stream& stream() const { return stream_; }
    std::shared_ptr<Grid> gridFor(const GridPlan& plan, const char* purpose);

private:
    Stream& stream_;
    std::map<std::pair<Extent, std::size_t>, std::weak_ptr<Grid>> grids_;
};

std::unique_ptr<GridTransform> makeTransform(SharedGrids& grids, const GridPlan& plan, ThreadPool& pool,
                                             const Observer& observer);
std::unique_ptr<GridConvolution> makeConvolution(Stream& stream, const GridPlan& plan, ThreadPool& pool,
                                                 const Observer& observer);
std::unique_ptr<GridFilter> makeFilter(SharedGrids& grids, const GridPlan& plan, Input response,
                                       const Observer& observer);

PlanBytes bytesOfPlan(PlanKind kind, const GridPlan& plan, std::size_t samples);

} // namespace volute::gpu
