#pragma once

#include "core/io/arrays/axis_matching.hpp"

// What the values of arrays say where their shapes leave a choice.
namespace volute {

/// For each match, the correlation between log |sample| and the distance from the centre of k-space. An object's
/// signal falls outwards, so it is clearly negative where the trajectory lies over the data as it should.
std::vector<double> signalAgainstRadius(const StoredArray& data, const StoredValues& trajectory,
                                        const std::vector<Match>& matches);

/// Whether a complex array runs as kx + i·ky does: smoothly along some axis, and without a peak.
bool isSmoothPath(const StoredArray& array);

} // namespace volute
