#pragma once

#include "core/compute/value_scan.hpp"
#include "core/data/sample_store.hpp"
#include "core/data/selection.hpp"
#include "core/screening/screening.hpp"

namespace volute {

/// What screening saw, beside its findings.
struct SampleSurvey {
    /// Of all coils, as they are in the file, without the smallest size.
    ValueScan values;
    Location firstNonFinite;
    /// The position of the largest sample that is no spike.
    std::size_t strongest = 0;
    /// About the largest finite size in each of the trajectory's runs.
    Array<float> runPeaks;
};

struct ScreeningPolicy {
    NonFinitePolicy nonFinite = NonFinitePolicy::Drop;
    SpikePolicy spikes = SpikePolicy::Keep;
    std::vector<IndexRange> excludedCoils;
};

/// Finds non-finite samples, spikes, empty readouts, and dead or clipped coils. It marks the positions that are left
/// out, and sets the store's coils and scale. The survey is filled even if the scan is refused.
void screenSamples(const Scan& scan, const ScreeningPolicy& policy, SampleStore& store, Trajectory& trajectory,
                   SampleSurvey& survey, ThreadPool& pool, Findings& findings, Observer& observer);

} // namespace volute
