#pragma once

#include "core/calibration/field_map.hpp"
#include "core/pipeline/stages/calibrated_scan.hpp"
#include "core/pipeline/stages/notes.hpp"

namespace volute {

/// The field map that the recipe asks for, from its file or from the scan itself: [slice][voxel] in Hz, with the sign
/// of the transform's convention. Empty if `auto` finds no way to one.
Array<float> findFieldMap(const CalibratedScan& scan, const Recipe& recipe, Backend& backend, Notes& notes,
                          Observer& observer);

/// The pairs of echoes whose phases give a field map. Refuses echoes that have no times.
std::vector<std::array<std::size_t, 2>> echoPairsOf(const PreparedScan& prepared, Findings& findings);

/// Whether the readouts of two echoes run opposite ways. A delay then gives their images different phases.
bool areOpposed(const PreparedScan& prepared, std::size_t first, std::size_t second);

} // namespace volute
