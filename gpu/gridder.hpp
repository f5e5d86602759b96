#pragma once

#include "gpu/stream.hpp"
#include "gpu/work_lists.hpp"

namespace volute::gpu {

/// Moves values between the samples and the grid, for all lanes in one launch. Value is Complex, or float with
/// one lane.
template <class Value> class Gridder {
public:
    Gridder(Stream& stream, const GridPlan& plan, const WorkLists& lists)
        : stream_(stream), shape_(shapeOf(plan)), taps_{plan.axes[0].taps, plan.axes[1].taps, plan.axes[2].taps},
          deviceTaps_(stream.uploaded(taps_, purpose)), samples_(stream.uploaded(lists.samples, purpose)),
          patches_(stream.uploaded(lists.patches, purpose)), entries_(stream.uploaded(lists.entries, purpose)),
          tiles_(stream.uploaded(lists.tiles, purpose)), splitTiles_(stream.uploaded(lists.splitTiles, purpose)),
          parts_(lists.parts),
          partialTiles_(stream.allocate<Value>(plan.lanes * parts_ * tileCells(plan.dimensions), purpose)) {}

    /// Values that the sample side holds.
    [[nodiscard]] std::size_t sampleValues() const { return samples_.size() * shape_.lanes; }

    /// Writes every cell of the grid.
    void spread(BufferView<const Value> values, BufferView<Value> grid);
    void interpolate(BufferView<const Value> grid, BufferView<Value> values);

private:
    static constexpr const char* purpose = "the transform's plan";
    static constexpr unsigned valueFloats = std::is_same_v<Value, float> ? 1 : 2;

    template <unsigned Dimensions, unsigned Coils>
    void spreadAs(BufferView<const Value> values, BufferView<Value> grid);
    template <unsigned Dimensions, unsigned Coils>
    void interpolateAs(BufferView<const Value> grid, BufferView<Value> values);

    Stream& stream_;
    GridShape shape_;
    TapTable taps_;
    Buffer<TapTable::value_type> deviceTaps_;
    Buffer<PlacedSample> samples_;
    Buffer<Task> patches_;
    Buffer<std::uint32_t> entries_;
    Buffer<Task> tiles_;
    Buffer<Task> splitTiles_;
    std::uint32_t parts_;
    /// [part][coil][cell of the tile]
    Buffer<Value> partialTiles_;
};

} // namespace volute::gpu
