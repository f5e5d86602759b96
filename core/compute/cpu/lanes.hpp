#pragma once

#include "core/compute/grid_plan.hpp"

namespace volute::cpu {

/// Calls work<Lanes>() for one of the CPU's widths of block.
template <class Work> void withLanes(std::size_t lanes, const Work& work) {
    if (lanes == 1) {
        work.template operator()<1>();
    } else if (lanes == narrowLanes) {
        work.template operator()<narrowLanes>();
    } else {
        work.template operator()<wideLanes>();
    }
}

} // namespace volute::cpu
