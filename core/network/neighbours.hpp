#pragma once

#include "core/compute/backend.hpp"
#include "core/network/schedule.hpp"

namespace volute::network {

/// An items::Gather with its table.
struct GatherTable {
    items::Box box;
    std::array<std::uint32_t, 3> taps;
    Buffer<std::int32_t> entries;
    std::uint32_t batchRows;

    [[nodiscard]] items::Gather view(const Backend& backend) const;
};

/// Output sites that have the same taps. A transposed convolution has a pass for each place within its stride, so that
/// it multiplies no zeros; every other layer has one.
struct Pass {
    GatherTable sources;
    GatherTable targets;
    Buffer<std::uint32_t> taps;
};

std::vector<Pass> findNeighbours(Backend& backend, const Schedule::Link& link);
/// Of the passes, if the link's sites were listed.
double listedBytes(const Schedule::Link& link);

/// What items::Blend needs for this layer.
Array<float> blendingFactors(Backend& backend, const Layer& layer, const Schedule::Link& link, const Pass& pass);

} // namespace volute::network
