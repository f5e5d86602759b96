#pragma once

#include "core/base/error.hpp"
#include "core/compute/gpu_tuning.hpp"

#include <utility>

// A kernel's variants are numbered. The module has those that the table of tunings names, or for the sweep all.
namespace volute::gpu {

#ifdef VOLUTE_GPU_SWEEP
inline constexpr bool hasEveryVariant = true;
#else
inline constexpr bool hasEveryVariant = false;
#endif

template <class Family> constexpr bool isBuilt(const Family& variant) {
    bool used = hasEveryVariant;
    for (const GpuTuning& tuning : gpuTunings) {
        used = used || variant.isUsedBy(tuning);
    }
    return used;
}

/// A `Family` holds one variant's choices. It has their `count`, `at(index)`, `isUsedBy(tuning)` and
/// `launch<Index>(arguments...)`.
template <class Family, std::size_t Index = 0, class... Arguments>
void launchVariant(const Family& wanted, const Arguments&... arguments) {
    if constexpr (Index == Family::count) {
        throw refusal("this CUDA module lacks the kernel that is asked for",
                      "Use the module that is built for the sweep.");
    } else {
        if constexpr (isBuilt(Family::at(Index))) {
            if (Family::at(Index) == wanted) {
                Family::template launch<Index>(arguments...);
                return;
            }
        }
        launchVariant<Family, Index + 1>(wanted, arguments...);
    }
}

} // namespace volute::gpu
