#pragma once

#include "core/consistency/centre.hpp"

namespace volute {

/// How far readouts disagree where they overlap, beyond their noise: 0 if not at all, and about 1 if they are
/// unrelated. A figure is NaN where there is no overlap, or no signal.
struct Consistency {
    double misfit = std::numeric_limits<double>::quiet_NaN();
    /// For each bin.
    std::vector<float> images;
    /// By the readouts' places in the file.
    std::vector<float> readouts;
    /// By the coils' places in the file.
    std::vector<float> coils;
};

/// Measures it, and says what explains a large misfit.
Consistency checkConsistency(const consistency::CheckedScan& scan, Findings& findings);

} // namespace volute
