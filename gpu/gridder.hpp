#pragma once

#include "gpu/work_lists.hpp"

namespace volute::gpu {

/// What spreading and interpolation need of a plan, on the device.
struct Gridder {
    /// `floats` is 2 for complex values, or 1 for real ones in one lane.
    Gridder(Stream& owner, const GridPlan& plan, const GriddingTuning& chosen, unsigned floats);
    static PlanBytes bytes(const GridPlan& plan, const GriddingTuning& tuning, std::size_t samples, unsigned floats);

    /// Values that the sample side holds.
    [[nodiscard]] std::size_t sampleValues() const { return lists.sorted.samples.size() * shape.lanes; }

    Stream& stream;
    GridShape shape;
    GriddingTuning tuning;
    unsigned valueFloats;
    TapTable taps;
    Buffer<TapTable::value_type> deviceTaps;
    WorkLists lists;
    /// [sample][axis][tap], if the tuning stores them.
    Buffer<float> weights;
    /// [part][coil][cell of the tile]
    Buffer<float> partialTiles;
};

// Each moves values between the samples and the grid, for all lanes in one launch.
/// Writes every cell of the grid.
void spread(Gridder& gridder, DeviceSpan<const float> values, DeviceSpan<float> grid);
void interpolate(const Gridder& gridder, DeviceSpan<const float> grid, DeviceSpan<float> values);

} // namespace volute::gpu
