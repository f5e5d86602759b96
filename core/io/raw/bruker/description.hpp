#pragma once

#include "core/data/scan.hpp"
#include "core/io/raw/bruker/parameters.hpp"

// Who was scanned, when, and where the slices lie.
namespace volute::bruker {

Study studyOf(const Protocol& protocol);
/// When the scan began, in milliseconds since midnight.
double startMsOf(const Protocol& protocol);

struct SlicePlace {
    Pose pose;
    /// In mm along the image's axes: what the scanner leaves to the reconstruction of its offset from the isocentre.
    Point shift;
};
/// By the slices' numbers, which `acquired` lists in the order of their acquisition.
std::vector<SlicePlace> placesOf(const Protocol& protocol, const std::vector<std::size_t>& acquired,
                                 Findings& findings);

} // namespace volute::bruker
