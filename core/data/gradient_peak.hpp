#pragma once

#include <cstddef>

namespace volute {

/// The largest size of a gradient or its slew on any one axis.
struct GradientPeak {
    double value = 0;
    /// The run of samples, or the block of a sequence, that has it.
    std::size_t place = 0;
};

} // namespace volute
