#pragma once

#include "gpu/fft.hpp"

#include <map>

namespace volute::gpu {

/// Makes a stream's plans. It runs one at a time, so those of one shape share a grid and its FFT.
class Planner {
public:
    struct Grid;

    Planner(Stream& stream, CufftLibrary library, const GpuTuning& tuning)
        : ffts_(stream, std::move(library)), tuning_(tuning) {}

    std::unique_ptr<GridTransform> transform(const GridPlan& plan, const Observer& observer);
    std::unique_ptr<GridConvolution> convolution(const GridPlan& plan, const Observer& observer);
    std::unique_ptr<GridFilter> filter(const GridPlan& plan, Input response, const Observer& observer);
    [[nodiscard]] PlanBytes bytes(PlanKind kind, const GridPlan& plan, std::size_t samples) const;

private:
    std::shared_ptr<Grid> gridFor(const GridPlan& plan, std::size_t usedPlanes, const char* purpose);

    FftPlans ffts_;
    GpuTuning tuning_;
    std::map<std::tuple<Extent, std::size_t, std::size_t, std::size_t>, std::weak_ptr<Grid>> grids_;
};

} // namespace volute::gpu
