#pragma once

#include "gpu/sample_lists.hpp"

namespace volute::gpu {

/// Who does what on the device. Every output has one owner and every sum one order, and both are fixed here, from the
/// plan and the tuning alone. The device lists the samples, and the host, after one wait, cuts the lists into tasks.
struct WorkLists {
    SortedSamples sorted;

    /// For each patch in turn, the samples whose first cell lies in it. Then for each tile, those that touch it.
    Buffer<std::uint32_t> entries;
    /// Stretches of those.
    Buffer<Task> patches;
    /// The first `parts` are pieces of long lists, and each fills a partial tile of its own. The rest are whole tiles,
    /// the empty ones too.
    Buffer<Task> tiles;
    std::uint32_t parts = 0;
    /// The tiles with long lists, each with its stretch of the parts.
    Buffer<Task> splitTiles;

    WorkLists(Stream& stream, const GridPlan& plan, const GriddingTuning& tuning);

    /// About what the lists take.
    static PlanBytes bytes(const GridPlan& plan, const GriddingTuning& tuning, std::size_t samples);
    /// About how many parts there would be if every list were long.
    static double expectedParts(const GridPlan& plan, const GriddingTuning& tuning, std::size_t samples);
};

} // namespace volute::gpu
