#pragma once

#include "core/pipeline/stages/prepared_scan.hpp"

namespace volute {

/// Samples without signal, on the file's scale.
struct NoiseScan {
    /// [sample][coil] of the coils that are asked for, without the samples that are not finite.
    Array<Complex> rows;
    /// 0 where unknown.
    double dwellMicroseconds = 0;
};

[[nodiscard]] bool hasNoiseScan(const Scan& scan, const Recipe& recipe);

/// From the file that the recipe names, or else from the scan's own noise readouts.
NoiseScan readNoise(const Scan& scan, const Recipe& recipe, const std::vector<std::size_t>& fileCoils,
                    Observer& observer);

} // namespace volute
