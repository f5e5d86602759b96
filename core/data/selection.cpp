#include "core/data/selection.hpp"

#include "core/base/text.hpp"

#include <algorithm>
#include <map>
#include <utility>

namespace volute {
namespace {

template <class T> void moveDown(Array<T>& values, std::size_t from, std::size_t count, std::size_t to) {
    if (!values.empty() && from != to) {
        std::copy_n(&values[from], count, &values[to]);
    }
}

} // namespace

bool ReadoutSelection::contains(std::size_t index) const {
    return inRange(index) && std::ranges::none_of(excluded, [&](const IndexRange& out) { return out.contains(index); });
}

void trimReadouts(Scan& scan, const std::function<std::size_t(const Readout&)>& samplesToKeep, std::size_t skipped) {
    std::size_t total = 0;
    for (Readout& readout : scan.readouts) {
        const std::size_t kept = std::min(readout.samples - skipped, samplesToKeep(readout));
        moveDown(scan.trajectory, readout.first + skipped, kept, total);
        moveDown(scan.weights, readout.first + skipped, kept, total);
        readout.discardedBefore += skipped;
        readout.discardedAfter += readout.samples - skipped - kept;
        readout.samples = kept;
        readout.first = total;
        total += kept;
    }
    std::erase_if(scan.readouts, [](const Readout& readout) { return readout.samples == 0; });
    scan.trajectory.resize(std::min(total, scan.trajectory.size()));
    scan.weights.resize(std::min(total, scan.weights.size()));
}

void applyTrim(Scan& scan, const Trim& trim, Findings& findings) {
    if (trim == Trim{} || scan.readouts.empty()) {
        return;
    }
    const std::size_t both = trim.start + trim.end;
    if (const Readout shortest = std::ranges::min(scan.readouts, {}, &Readout::samples); shortest.samples <= both) {
        throw refusal(text("[[trim]] takes {} from each readout, and readout {} has {}", counted(both, "sample"),
                           shortest.fileIndex, shortest.samples),
                      "Give smaller numbers, or leave that readout out with [[exclude-readouts]].");
    }
    if (!scan.trajectory.empty() && scan.runStarts(scan.trajectoryColumns).size() > scan.readouts.size() + 1) {
        throw refusal(text("[[trim]] shortens readouts, and the scan is one flat list of samples"),
                      "Save the samples and the trajectory with an axis that counts the readouts.");
    }
    trimReadouts(scan, [both](const Readout& readout) { return readout.samples - both; }, trim.start);
    findings.note(
        "samples-trimmed",
        text("Each readout loses {} at its start and {} at its end.", counted(trim.start, "sample"), trim.end), {},
        both * scan.readouts.size());
}

void applySelection(Scan& scan, const ReadoutSelection& selection, Findings& findings) {
    if (selection.takesAll()) {
        return;
    }
    for (const IndexRange& out : selection.excluded) {
        if (out.start >= scan.readoutsInFile) {
            throw refusal(
                text("[[exclude-readouts]] names readout {}, and the file has {}", out.start, scan.readoutsInFile),
                "Count from 0, in the order of the file.");
        }
    }
    scan.beforeSelection = scan.readouts;
    trimReadouts(scan,
                 [&](const Readout& readout) { return selection.contains(readout.fileIndex) ? readout.samples : 0; });
    if (scan.readouts.empty()) {
        throw refusal(text("no imaging readout is selected among the file's {}", scan.readoutsInFile),
                      "Check [[readouts]] and [[exclude-readouts]], which count from 0 in the order of the file.");
    }
    findings.note("readouts-selected",
                  text("The options select {} of the file's {}.", counted(scan.readouts.size(), "imaging readout"),
                       scan.readoutsInFile),
                  {}, scan.readouts.size(), {scan.readouts.front().fileIndex});
}

Ranking::Ranking(std::span<const Readout> readouts, Grouping grouping) {
    using Key = std::array<std::uint64_t, 5>;
    const auto keyOf = [grouping](const Readout& readout) {
        const bool byFrame = grouping == Grouping::Image || grouping == Grouping::Partition;
        const bool byPartition = grouping == Grouping::Series || grouping == Grouping::Partition;
        return grouping == Grouping::Scan ? Key{}
                                          : Key{readout.slice, readout.echo, readout.average,
                                                byFrame ? readout.frame() : 0, byPartition ? readout.partition : 0};
    };
    std::map<Key, std::size_t> numbers;
    std::vector<std::size_t> sizes;
    for (const Readout& readout : readouts) {
        group.push_back(numbers.try_emplace(keyOf(readout), numbers.size()).first->second);
        sizes.resize(numbers.size());
        place.push_back(sizes[group.back()]++);
    }
    groupSize = mapped<std::vector<std::size_t>>(group, [&](std::size_t number) { return sizes[number]; });
}

std::vector<std::size_t> placesOnward(std::span<const Readout> readouts) {
    Ranking series(readouts, Grouping::Series);
    const Ranking frames(readouts, Grouping::Partition);
    // For each readout, how far its line or else its frame is from the one before it in its series.
    std::vector<std::pair<bool, std::uint64_t>> steps(readouts.size());
    std::map<std::size_t, const Readout*> before;
    std::array<std::size_t, 2> count{};
    std::array<std::size_t, 2> single{};
    for (std::size_t index = 0; index < readouts.size(); ++index) {
        const Readout& readout = readouts[index];
        if (const Readout* last = std::exchange(before[series.group[index]], &readout)) {
            const bool isNewFrame = readout.frame() != last->frame();
            const std::uint64_t frameStep =
                readout.phase == last->phase ? readout.repetition - last->repetition : readout.phase - last->phase;
            steps[index] = {isNewFrame, isNewFrame ? frameStep : readout.line - last->line};
            ++count.at(isNewFrame ? 1 : 0);
            single.at(isNewFrame ? 1 : 0) += steps[index].second == 1 ? 1 : 0;
        }
    }
    std::map<std::size_t, std::size_t> lost;
    for (std::size_t index = 0; index < readouts.size(); ++index) {
        const auto [isNewFrame, step] = steps[index];
        // Only a counter that nearly always steps by 1 can show a loss. One that steps back has wrapped round here.
        const std::size_t kind = isNewFrame ? 1 : 0;
        if (step > 1 && step < count.at(kind) && 10 * single.at(kind) >= (isNewFrame ? 6 : 9) * count.at(kind)) {
            lost[series.group[index]] += (step - 1) * (isNewFrame ? frames.groupSize[index] : 1);
        }
        series.place[index] += lost[series.group[index]];
    }
    return std::move(series.place);
}

std::string describe(const Split& split) {
    const char* kind = splitKinds.at(static_cast<std::size_t>(split.kind));
    if (split.cut > 0) {
        return text("{}@{}", kind, split.cut);
    }
    return text("{}:{}{}", kind, split.images, split.stretch > 1 ? text(":{}", split.stretch) : "");
}

void applySplit(Scan& scan, const std::optional<Split>& split) {
    if (!split) {
        return;
    }
    const Ranking ranking(scan.readouts, Grouping::Partition);
    if (const std::size_t most = std::ranges::max(ranking.groupSize);
        most <= std::max(split->cut, (split->images - 1) * split->stretch)) {
        throw refusal(
            text("[[split {}]] needs more than the {} that an image has", describe(*split), counted(most, "readout")),
            "Give smaller numbers.");
    }
    constexpr std::array counters{&Readout::slice, &Readout::echo, &Readout::phase};
    for (std::size_t index = 0; index < scan.readouts.size(); ++index) {
        std::uint64_t& counter = scan.readouts[index].*counters.at(static_cast<std::size_t>(split->kind));
        counter = counter * split->images + split->imageOf(ranking.place[index]);
    }
}

void applyMerge(Scan& scan, Merge merge) {
    if (merge == Merge::Echoes || merge == Merge::Both) {
        std::ranges::for_each(scan.readouts, [](Readout& readout) { readout.echo = 0; });
        scan.study.technique.echoMs.clear();
        scan.encoding.limits.erase("echo");
    }
    if (merge == Merge::Frames || merge == Merge::Both) {
        std::ranges::for_each(scan.readouts,
                              [](Readout& readout) { readout.phase = readout.repetition = readout.set = 0; });
        std::ranges::for_each(std::array{"phase", "repetition", "set"},
                              [&](const char* counter) { scan.encoding.limits.erase(counter); });
    }
}

} // namespace volute
