#pragma once

#include "core/data/image.hpp"
#include "core/pipeline/device.hpp"

namespace volute {

struct Reconstruction {
    /// Every value is finite.
    Image image;
    CheckedTrajectory trajectory;
};

/// The one way from a scan to an image, for the command line, the window and the tests. The report is filled as the
/// stages run, so it is of use after an Error too. The memory plan leaves room for an export that takes so many bytes.
Reconstruction reconstruct(Scan scan, const Recipe& recipe, Backend& backend, Report& report, Observer& observer,
                           std::size_t exportBytesPerVoxel = 0);

/// Stops once the memory plan is made. It reads the samples, in batches, only if the plan depends on them.
void rehearse(Scan scan, const Recipe& recipe, Backend& backend, Report& report, Observer& observer,
              std::size_t exportBytesPerVoxel = 0);

/// The exception that is being handled, as an Error about `input`. Cancelled is thrown on.
Error currentError(const std::string& input);

} // namespace volute
