#pragma once

#include "core/data/scan.hpp"

namespace volute {

/// START:STOP:STEP, as in Python.
struct IndexRange {
    std::size_t start = 0;
    std::optional<std::size_t> stop;
    std::size_t step = 1;

    bool operator==(const IndexRange&) const = default;
    [[nodiscard]] bool contains(std::size_t index) const {
        return index >= start && (!stop || index < *stop) && (index - start) % step == 0;
    }
};

/// Readouts by their index in the file, set-aside ones included.
struct ReadoutSelection {
    std::optional<IndexRange> range;
    std::vector<IndexRange> excluded;

    bool operator==(const ReadoutSelection&) const = default;
    [[nodiscard]] bool takesAll() const { return !range && excluded.empty(); }
    [[nodiscard]] bool inRange(std::size_t index) const { return !range || range->contains(index); }
    [[nodiscard]] bool contains(std::size_t index) const;
};

/// Keeps the first samplesToKeep(readout) samples of each readout, with their points and weights; 0 drops it.
void trimReadouts(Scan& scan, const std::function<std::size_t(const Readout&)>& samplesToKeep);

/// Drops the readouts that are not selected, and says so. Refuses to leave none.
void applySelection(Scan& scan, const ReadoutSelection& selection, Findings& findings);

/// What readouts have in common that make one group.
enum class Grouping : std::uint8_t {
    Scan,
    Series,    ///< slice, echo, average and partition
    Image,     ///< slice, echo, frame and average
    Partition, ///< those and the partition
};

/// For each readout, its place in its group in the order of the file, and that group's size.
struct Ranking {
    std::vector<std::size_t> place;
    std::vector<std::size_t> groupSize;

    Ranking(std::span<const Readout> readouts, Grouping grouping);
};

} // namespace volute
