#pragma once

#include "core/pipeline/stages/prepared_scan.hpp"

namespace volute {

/// Gives the scan the geometry that the recipe states: a reference image's first, then --orientation, --position
/// and --slice-spacing over it. Returns the dimensions that the scan must have to fit the reference, if there is one.
std::optional<std::size_t> placeScan(Scan& scan, const Recipe& recipe, Findings& findings);

/// Where the image lies. Refuses a scan that has not the dimensions of its reference.
Geometry placeImage(const PreparedScan& prepared, const Recipe& recipe, std::optional<std::size_t> referenceDimensions,
                    Findings& findings);

} // namespace volute
