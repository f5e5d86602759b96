#pragma once

#include "core/data/binning.hpp"

// Ways to deal a scan's readouts into other frames than its counters give.
namespace volute {

/// One frame for each set.
Binning pooledFrames(const Scan& scan, const Binning& byCounters);

/// One frame for each `together` in a row; the last takes those that are left. `withEchoes` pools those into the first.
Binning pooledNeighbours(const Binning& frames, std::size_t together, bool withEchoes);

/// Cuts the readouts of each slice, echo and set, in the order of the file, into frames of `perFrame`; in a stack, that
/// many in each partition. A frame starts every `step`. Those that do not fill a last frame belong to no bin.
Binning binIntoFrames(const Scan& scan, const Trajectory& trajectory, const Binning& byCounters, std::size_t perFrame,
                      std::size_t step, Findings& findings);

/// Which readouts are in which states of the body, with the first axis fastest.
struct States {
    struct Share {
        std::uint32_t state;
        float weight;
    };
    /// Their kinds and sizes.
    std::vector<TimeAxis> axes;
    /// For each readout.
    std::vector<std::vector<Share>> shares;

    [[nodiscard]] std::size_t count() const;
};

/// Parts each frame into the states, which become its fastest axes.
Binning binByStates(const Binning& frames, const States& states);

} // namespace volute
