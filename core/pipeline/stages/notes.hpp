#pragma once

#include "core/base/finding.hpp"
#include "core/compute/watch.hpp"

namespace volute {

/// What a stage says beside its result. It reaches the report even if the stage then refuses the job.
struct Notes : Findings {
    /// Of what it made, if that is an array.
    std::optional<ValueScan> values;
    std::vector<BadValues> badInputs;

    /// Records an input's values that are not finite, if it has any.
    void noteBadInput(const Layout& layout, const ValueScan& found, const Location& first = {}) {
        if (!found.allFinite()) {
            badInputs.push_back({.layout = layout, .found = found, .inFile = first});
        }
    }
};

} // namespace volute
