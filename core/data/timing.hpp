#pragma once

#include "core/data/binning.hpp"
#include "core/data/clock.hpp"
#include "core/data/image.hpp"

namespace volute {

/// When each bin was acquired, as far as the readouts' stamps and the header say.
std::vector<Timing> timingOf(const Scan& scan, const Binning& binning);

/// Gives the frame axis its times: since the trigger in a cine, and else since the first frame.
void timeFrames(const Scan& scan, const ReadoutClock& clock, Binning& binning, Findings& findings);

/// The header's, in ms.
std::vector<double> statedInversionTimes(const Scan& scan);

} // namespace volute
