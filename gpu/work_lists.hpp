#pragma once

#include "core/base/thread_pool.hpp"
#include "gpu/layout.hpp"

namespace volute::gpu {

/// Who does what on the device. Every output has one owner and every sum one order, and both are fixed here,
/// from the plan alone.
struct WorkLists {
    /// Sorted by patch.
    Array<PlacedSample> samples;
    /// Stretches of `samples`.
    Array<Task> patches;

    /// For each tile in turn, the samples that touch it.
    Array<std::uint32_t> entries;
    /// Stretches of `entries`. The first `parts` are pieces of long lists, and each fills a partial tile of its own.
    /// The rest are whole tiles, the empty ones too.
    Array<Task> tiles;
    std::uint32_t parts = 0;
    /// The tiles with long lists, each with its stretch of the parts.
    Array<Task> splitTiles;

    WorkLists(const GridPlan& plan, ThreadPool& pool);

    /// About what the lists take, on the host and on the device alike.
    static double bytes(const GridPlan& plan, std::size_t samples);
    /// About the values in the partial tiles.
    static double partialValues(const GridPlan& plan, std::size_t samples);
};

GridShape shapeOf(const GridPlan& plan);

} // namespace volute::gpu
