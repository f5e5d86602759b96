#pragma once

#include "core/pipeline/pipeline.hpp"

// Jobs that a job runs for its own use.
namespace volute {

/// The method that suits the scan, with the reason as a finding. The scan is prepared once more to find out.
const Method* chooseMethod(const Scan& scan, const Recipe& recipe, Backend& backend, Findings& findings,
                           Observer& observer);

/// The maps of the scan that `maps-from` names, as SolveExtras takes them. That scan's warnings are passed on.
Image borrowMaps(const PreparedScan& prepared, const Recipe& recipe, const std::shared_ptr<Backend>& backend,
                 Findings& findings, Observer& observer);

/// Gives a fit a method that can serve it, in place of gridding or of `auto`.
void chooseMethodForFit(Recipe& recipe, Findings& findings);

} // namespace volute
