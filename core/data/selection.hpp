#pragma once

#include "core/data/axes.hpp"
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

/// Keeps samplesToKeep(readout) samples of each readout from `skipped` on, with their points and weights; 0 drops it.
void trimReadouts(Scan& scan, const std::function<std::size_t(const Readout&)>& samplesToKeep, std::size_t skipped = 0);

/// Samples to leave out at the two ends of every readout.
struct Trim {
    std::size_t start = 0;
    std::size_t end = 0;

    bool operator==(const Trim&) const = default;
};
/// Refuses to leave nothing of a readout.
void applyTrim(Scan& scan, const Trim& trim, Findings& findings);

/// Drops the readouts that are not selected, and says so. Refuses to leave none.
void applySelection(Scan& scan, const ReadoutSelection& selection, Findings& findings);

/// What readouts have in common that make one group.
enum class Grouping : std::uint8_t {
    Scan,
    Onward,    ///< slice, echo and average
    Series,    ///< those and the partition
    Image,     ///< slice, echo, frame and average
    Partition, ///< those and the partition
};

/// For each readout, its place in its group in the order of the file, and that group's size.
struct Ranking {
    std::vector<std::size_t> place;
    std::vector<std::size_t> groupSize;
    /// Groups are numbered as they first appear.
    std::vector<std::size_t> group;

    Ranking(std::span<const Readout> readouts, Grouping grouping);
};

/// The places of Grouping::Series, counting on across lines and frames that the counters show to be lost.
std::vector<std::size_t> placesOnward(std::span<const Readout> readouts);

/// Parts the readouts of each image, average and partition, which no counter tells apart, into several images.
struct Split {
    static constexpr std::size_t mostImages = 4096;

    AxisKind kind = AxisKind::Echo;
    std::size_t images = 1;
    /// They take turns, with so many readouts each.
    std::size_t stretch = 1;
    /// Unless this is 0, there are two, and the second starts here.
    std::size_t cut = 0;

    bool operator==(const Split&) const = default;
    [[nodiscard]] std::size_t imageOf(std::size_t place) const {
        return cut > 0 ? std::min<std::size_t>(place / cut, 1) : place / stretch % images;
    }
};
/// "echoes:3", "frames:4:101" or "frames@120".
std::string describe(const Split& split);
/// "slices", "echoes" and "frames", in the order of AxisKind.
inline constexpr std::array splitKinds{"slices", "echoes", "frames"};

void applySplit(Scan& scan, const std::optional<Split>& split);

/// The images that are combined, though counters or a sequence's timing tell them apart.
enum class Merge : std::uint8_t { None, Echoes, Frames, Both };
template <> inline constexpr std::array enumNames<Merge>{"none", "echoes", "frames", "both"};

void applyMerge(Scan& scan, Merge merge);

} // namespace volute
