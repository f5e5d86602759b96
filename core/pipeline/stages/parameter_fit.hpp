#pragma once

#include "core/pipeline/stages/calibrated_scan.hpp"

namespace volute {

struct ParameterMaps {
    Image values;
    /// The part of each voxel's energy that the model explains.
    Image quality;
};

/// The recipe's fit along the scan's time course, whose axis the maps lack. Both are 0 where there is next to no
/// signal. If there are `coefficients` of the job's basis, they are fitted in place of the series.
ParameterMaps fitParameter(const Image& series, std::span<const Complex> coefficients, const CalibratedScan& scan,
                           const Recipe& recipe, Findings& findings);

} // namespace volute
