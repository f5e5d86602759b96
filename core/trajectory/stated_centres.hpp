#pragma once

#include "core/data/scan.hpp"

// Where a header puts the centre of k-space, against where the signal peaks.
namespace volute {

/// Writers count the centre of a reversed readout from either end. Generators count it from the last stored sample,
/// so it is turned round wherever the echo shows the other way.
void settleReversedCentres(Scan& scan, Findings& findings);

/// Whether the readouts are strongest in their first quarter, as those from the centre are.
bool peaksAtStart(const Scan& scan);

/// Whether lines of the first image far from the centre of k-space have far more signal than those through it.
bool peaksAwayFromCentre(const Scan& scan);

/// Warns if the signal clearly peaks in another partition than `centre`. The points are in radians, in the plane.
void checkCentrePartition(const Scan& scan, std::span<const Point> points, std::size_t centre, Findings& findings);

} // namespace volute
