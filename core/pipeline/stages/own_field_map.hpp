#pragma once

#include "core/pipeline/stages/calibrated_scan.hpp"
#include "core/pipeline/stages/notes.hpp"

namespace volute {

/// The field map that the recipe asks for, from its file or from the scan itself: [slice][voxel] in Hz, with the sign
/// of the transform's convention. Empty if `auto` finds no way to one.
Array<float> findFieldMap(const CalibratedScan& scan, const Recipe& recipe, Backend& backend, Notes& notes,
                          Observer& observer);

} // namespace volute
