#include "core/io/raw/pulseq/sorting.hpp"

#include "core/base/statistics.hpp"

#include <set>
#include <utility>

namespace volute::pulseq {
namespace {

using Indices = std::vector<std::size_t>;
constexpr std::size_t largestCounter = std::numeric_limits<std::uint16_t>::max();

std::string inMilliseconds(double seconds) { return exact(std::round(seconds * 1e6) / 1000); }

class Sorter {
public:
    explicit Sorter(const Playback& playback)
        : playback_(playback), events_(playback.events), paths_(pathsOf(playback)),
          readouts_(mapped<std::vector<Readout>>(events_, [&](const Event& event) { return readoutOf(event); })) {
        std::ranges::for_each(paths_, [&](const Path& path) { cell_ = std::max(cell_, length(path.farthest) / 256); });
        if (const auto fov = playback.sequence.fov()) {
            cell_ = 1 / std::ranges::max(*fov);
        }
    }

    Sorting sort(Findings& findings) {
        setAsideEmpty();
        if (!varies(Label::Nav, all())) {
            setAsideNavigators();
        }
        keepEmbeddedCalibration();
        used_ = all();
        std::erase_if(used_, [&](std::size_t index) { return readouts_[index].role != ReadoutRole::Imaging; });
        if (used_.empty()) {
            return {std::move(readouts_), {false, {Plane()}, std::vector<std::uint32_t>(events_.size())}};
        }
        Planes planes = planesOf(playback_, paths_, used_);
        setCounters(planes);
        std::vector<std::string> inferred;
        if (planes.all.size() > 1 && !varies(Label::Slc, used_)) {
            inferred.push_back(text("{} slices, by the frequencies and gradients of their pulses", planes.all.size()));
        }
        const std::size_t ofSlices = inferred.size();
        if (const std::size_t echoes = varies(Label::Eco, used_) ? 1 : findEchoes(); echoes > 1) {
            inferred.push_back(
                text("{} echoes, which measure the same k-space at other times after the excitation", echoes));
        }
        const auto countsFrames = [&](Label label) { return varies(label, used_); };
        if (std::ranges::none_of(std::array{Label::Rep, Label::Phs, Label::Set, Label::Avg}, countsFrames)) {
            if (const std::size_t frames = findFrames(); frames > 1) {
                inferred.push_back(text("{} frames, which repeat the same k-space", frames));
            }
        }
        if (!inferred.empty()) {
            findings.note(
                "sequence-sorted", text("Without labels for them, the sequence shows {}.", join(inferred, "; and ")),
                inferred.size() > ofSlices ? Remedy("To combine echoes or frames in one image, use [[merge]].")
                                           : Remedy());
        }
        if (std::ranges::any_of(used_, [&](std::size_t index) { return events_[index][Label::Sms] != 0; })) {
            findings.warn("slices-overlap",
                          "The sequence excites several slices at once, and Volute does not part them.",
                          "Part them with another tool first.");
        }
        Study::Technique technique = techniqueOf();
        return {std::move(readouts_), std::move(planes), std::move(technique)};
    }

private:
    [[nodiscard]] Readout readoutOf(const Event& event) const {
        Readout readout{.samples = playback_.adcOf(event).samples,
                        .dwellMicroseconds = 1e6 * playback_.adcOf(event).dwell,
                        .dephasingSeconds = static_cast<float>(event.dephasingSeconds)};
        if (event[Label::Noise] != 0) {
            readout.role = ReadoutRole::Noise;
        } else if (event[Label::Nav] != 0) {
            readout.role = ReadoutRole::Navigator;
        } else if (event[Label::Ref] != 0 && event[Label::Ima] == 0) {
            readout.role = ReadoutRole::Calibration;
        }
        return readout;
    }

    [[nodiscard]] Indices all() const {
        return mapped<Indices>(events_, [next = std::size_t{0}](const Event& /*event*/) mutable { return next++; });
    }
    [[nodiscard]] bool varies(Label label, const Indices& among) const {
        return std::ranges::any_of(
            among, [&](std::size_t index) { return events_[index][label] != events_[among[0]][label]; });
    }
    [[nodiscard]] bool isNear(const Point& a, const Point& b) const { return dot(a - b, a - b) < 0.09 * cell_ * cell_; }
    [[nodiscard]] bool meet(std::size_t a, std::size_t b) const { return isNear(paths_[a].nearest, paths_[b].nearest); }
    /// From the excitation to where it is nearest to the centre.
    [[nodiscard]] double echoSeconds(std::size_t index) const {
        const Event& event = events_[index];
        return event.seconds + paths_[index].nearestSeconds -
               (event.shot == Event::noShot ? 0 : playback_.tips[event.shot].seconds);
    }

    /// The imaging events of each excitation.
    [[nodiscard]] std::vector<Indices> shots() const {
        std::vector<Indices> found;
        for (std::size_t index = 0; index < events_.size(); ++index) {
            if (readouts_[index].role == ReadoutRole::Imaging) {
                if (found.empty() || events_[found.back()[0]].shot != events_[index].shot ||
                    events_[index].shot == Event::noShot) {
                    found.emplace_back();
                }
                found.back().push_back(index);
            }
        }
        return found;
    }

    /// Without an excitation there is only noise, and without a gradient no image.
    void setAsideEmpty() {
        const auto isExcited = [&](const Event& event) {
            return event.shot != Event::noShot &&
                   playback_.sequence.pulses[playback_.tips[event.shot].pulse].flipDegrees > 0;
        };
        const auto moves = [&](const Path& path) { return length(path.width) > 0.3 * cell_; };
        const bool anyIsExcited = std::ranges::any_of(events_, isExcited);
        const bool anyMoves = std::ranges::any_of(paths_, moves);
        for (std::size_t index = 0; index < events_.size(); ++index) {
            ReadoutRole& role = readouts_[index].role;
            if (role == ReadoutRole::Imaging && anyIsExcited && !isExcited(events_[index])) {
                role = ReadoutRole::Noise;
            } else if (role == ReadoutRole::Imaging && anyMoves && !moves(paths_[index]) &&
                       readouts_[index].samples > 1) {
                role = ReadoutRole::Navigator;
            }
        }
    }

    void setAsideNavigators() {
        setAsideFixedEchoes(shots());
        setAsideUnencodedTrains(shots());
        // Echo-planar trains begin with lines that have no blip between them. The last may also be the image's.
        for (const Indices& shot : shots()) {
            const auto after = std::ranges::find_if_not(shot, [&](std::size_t index) { return meet(index, shot[0]); });
            if (shot.end() - after < 8 || meet(after[0], after[1])) {
                continue;
            }
            const bool returns =
                std::any_of(after, shot.end(), [&](std::size_t index) { return meet(index, shot[0]); });
            const auto stepTo = [&](auto line) { return distance(paths_[line[0]].nearest, paths_[line[-1]].nearest); };
            const bool isImages = !returns && (after - shot.begin() == 1 || stepTo(after) < 1.5 * stepTo(after + 1));
            std::for_each(shot.begin(), after - (isImages ? 1 : 0),
                          [&](std::size_t index) { readouts_[index].role = ReadoutRole::Navigator; });
        }
    }

    /// Among trains that move from line to line, a few whose echoes all take one line are their reference.
    void setAsideUnencodedTrains(const std::vector<Indices>& trains) {
        const auto staysPut = [&](const Indices& shot) {
            return std::ranges::all_of(shot, [&](std::size_t index) { return meet(index, shot[0]); });
        };
        const auto isReference = [&](const Indices& shot) { return shot.size() > 2 && staysPut(shot); };
        if (2 * std::ranges::count_if(trains, staysPut) > std::ssize(trains)) {
            return;
        }
        for (const Indices& shot : trains) {
            for (const std::size_t index : isReference(shot) ? shot : Indices()) {
                readouts_[index].role = ReadoutRole::Navigator;
            }
        }
    }

    /// An echo that takes the same path in every shot, while others go on, measures nothing new.
    void setAsideFixedEchoes(const std::vector<Indices>& trains) {
        if (trains.size() < 3 ||
            std::ranges::any_of(trains, [&](const Indices& shot) { return shot.size() != trains[0].size(); })) {
            return;
        }
        Indices fixed;
        double nearestOfOthers = std::numeric_limits<double>::infinity();
        for (std::size_t place = 0; place < trains[0].size(); ++place) {
            const Path& own = paths_[trains[0][place]];
            if (std::ranges::all_of(trains, [&](const Indices& shot) {
                    return isNear(paths_[shot[place]].first, own.first) && isNear(paths_[shot[place]].last, own.last);
                })) {
                fixed.push_back(place);
                continue;
            }
            std::ranges::for_each(trains, [&](const Indices& shot) {
                nearestOfOthers = std::min(nearestOfOthers, length(paths_[shot[place]].nearest));
            });
        }
        for (const std::size_t place : fixed) {
            if (nearestOfOthers < length(paths_[trains[0][place]].nearest) + 0.75 * cell_) {
                std::ranges::for_each(
                    trains, [&](const Indices& shot) { readouts_[shot[place]].role = ReadoutRole::Navigator; });
            }
        }
    }

    /// Calibration lines that are timed like the others have their contrast.
    void keepEmbeddedCalibration() {
        const auto timingOf = [&](std::size_t index) {
            return std::pair(readouts_[index].samples, std::llround(1e6 * echoSeconds(index)));
        };
        std::set<std::pair<std::size_t, long long>> timings;
        for (std::size_t index = 0; index < events_.size(); ++index) {
            if (readouts_[index].role == ReadoutRole::Imaging) {
                timings.insert(timingOf(index));
            }
        }
        for (std::size_t index = 0; index < events_.size(); ++index) {
            if (ReadoutRole& role = readouts_[index].role;
                role == ReadoutRole::Calibration && (timings.empty() || timings.contains(timingOf(index)))) {
                role = ReadoutRole::Imaging;
            }
        }
    }

    void setCounters(const Planes& planes) {
        std::map<std::pair<std::uint32_t, std::int32_t>, std::size_t> slices;
        std::ranges::for_each(used_,
                              [&](std::size_t index) { slices[{planes.ofEvent[index], events_[index][Label::Slc]}]; });
        for (std::size_t rank = 0; auto& slice : slices) {
            slice.second = rank++;
        }
        Event least = events_[used_[0]];
        for (const std::size_t index : used_) {
            std::ranges::transform(least.labels, events_[index].labels, least.labels.begin(),
                                   [](std::int32_t a, std::int32_t b) { return std::min(a, b); });
        }
        for (const std::size_t index : used_) {
            const Event& event = events_[index];
            const auto counter = [&](Label label) {
                return static_cast<std::uint16_t>(std::min<std::size_t>(event[label] - least[label], largestCounter));
            };
            Readout& readout = readouts_[index];
            readout.slice = slices[{planes.ofEvent[index], event[Label::Slc]}];
            readout.echo = counter(Label::Eco);
            readout.phase = counter(Label::Phs);
            readout.repetition = counter(Label::Rep);
            readout.set = counter(Label::Set);
            readout.average = counter(Label::Avg);
            readout.line = counter(Label::Lin);
            // The two halves of a half pulse have opposite gradients, and only their sum selects the slice.
            const Point gradient = selectingGradient(playback_, event);
            readout.segment = !planes.isVolume && dot(gradient, planes.all[planes.ofEvent[index]].axes[2]) < 0 ? 1 : 0;
        }
    }

    /// For each event in use, how often its image has had its path before, and how often most paths occur.
    [[nodiscard]] std::pair<Indices, std::size_t> repeats() const {
        using Key = std::array<std::int64_t, 11>;
        const auto keyOf = [&](std::size_t index) {
            const Readout& readout = readouts_[index];
            Key key{static_cast<std::int64_t>(readout.slice), static_cast<std::int64_t>(readout.echo),
                    static_cast<std::int64_t>(readout.frame()), static_cast<std::int64_t>(readout.average),
                    readout.segment};
            for (std::size_t part = 0; part < 6; ++part) {
                // In hundredths of a cell, with their borders away from whole cells.
                const double cells = (part < 3 ? paths_[index].first : paths_[index].last)[part % 3] / cell_;
                key.at(5 + part) = std::llround(std::clamp(100 * cells + 0.13, -1e15, 1e15));
            }
            return key;
        };
        std::map<Key, std::size_t> counts;
        const auto totals =
            mapped<std::vector<std::pair<const std::size_t*, std::size_t>>>(used_, [&](std::size_t index) {
                std::size_t& count = counts[keyOf(index)];
                return std::pair(&count, count++);
            });
        std::map<std::size_t, std::size_t> pathsWith;
        std::ranges::for_each(counts, [&](const auto& entry) { ++pathsWith[entry.second]; });
        const auto usual = *std::ranges::max_element(pathsWith, {}, [](const auto& entry) { return entry.second; });
        const std::size_t times = 10 * usual.second >= 9 * counts.size() ? usual.first : 1;
        return {mapped<Indices>(totals, [&](const auto& total) { return total.second * times / *total.first; }), times};
    }

    /// Within a shot, each further pass of one point is another echo. Returns their number.
    std::size_t findEchoesInShots() {
        constexpr std::size_t longestTrain = 4096;
        Indices sizes;
        for (const Indices& shot : shots()) {
            for (auto event = shot.begin(); event != shot.end() && shot.size() <= longestTrain; ++event) {
                const auto echo = static_cast<std::size_t>(
                    std::count_if(shot.begin(), event, [&](std::size_t other) { return meet(other, *event); }));
                sizes.resize(std::max(sizes.size(), echo + 1));
                ++sizes[readouts_[*event].echo = echo];
            }
        }
        // A few lines that are read twice make no image.
        const auto echoes = static_cast<std::size_t>(
            std::ranges::count_if(sizes, [&](std::size_t size) { return 2 * size >= sizes[0]; }));
        std::ranges::for_each(
            used_, [&](std::size_t index) { readouts_[index].echo *= readouts_[index].echo < echoes ? 1 : 0; });
        return std::max<std::size_t>(echoes, 1);
    }

    /// Shots that repeat each other, and wait for different times before they sample, are echoes too.
    std::size_t findEchoes() {
        const std::size_t inShot = findEchoesInShots();
        std::map<long long, Indices> byWait;
        for (const Indices& shot : shots()) {
            const Event& first = events_[shot[0]];
            const double wait = first.shot == Event::noShot ? 0 : first.seconds - playback_.tips[first.shot].seconds;
            std::ranges::copy(shot, std::back_inserter(byWait[std::llround(1e7 * wait)]));
        }
        const auto isEven = [&](const auto& entry) { return entry.second.size() * byWait.size() == used_.size(); };
        if (byWait.size() == 1 || !std::ranges::all_of(byWait, isEven) || repeats().second % byWait.size() != 0) {
            return inShot;
        }
        // Numbered by their times.
        std::multimap<double, Indices> echoes;
        for (const auto& [wait, members] : byWait) {
            std::vector<Indices> ofWait(inShot);
            std::ranges::for_each(members, [&](std::size_t index) { ofWait[readouts_[index].echo].push_back(index); });
            std::ranges::for_each(
                ofWait, [&](const Indices& echo) { echoes.emplace(echo.empty() ? 0 : echoSeconds(echo[0]), echo); });
        }
        for (std::size_t echo = 0; const auto& entry : echoes) {
            std::ranges::for_each(entry.second, [&](std::size_t index) { readouts_[index].echo = echo; });
            ++echo;
        }
        return echoes.size();
    }

    std::size_t findFrames() {
        const auto [before, times] = repeats();
        if (times > largestCounter) {
            return 1;
        }
        const bool isTriggered = playback_.has(Extension::Kind::Trigger);
        for (std::size_t i = 0; i < used_.size(); ++i) {
            Readout& readout = readouts_[used_[i]];
            readout.phase = isTriggered ? before[i] : 0;
            readout.repetition = static_cast<std::uint16_t>(isTriggered ? 0 : before[i]);
        }
        return times;
    }

    [[nodiscard]] Study::Technique techniqueOf() const {
        Study::Technique technique;
        std::map<std::uint64_t, std::size_t> central; // by echo
        std::map<std::uint64_t, double> lastExcited;  // by slice
        std::vector<double> waits;
        std::vector<double> flips;
        for (const std::size_t index : used_) {
            if (events_[index].shot == Event::noShot) {
                return {};
            }
            std::size_t& best = central.try_emplace(readouts_[index].echo, index).first->second;
            best = length(paths_[index].nearest) < length(paths_[best].nearest) - 0.1 * cell_ ? index : best;
            const Tip& tip = playback_.tips[events_[index].shot];
            const double wait =
                tip.seconds -
                std::exchange(lastExcited.try_emplace(readouts_[index].slice, tip.seconds).first->second, tip.seconds);
            waits.insert(waits.end(), wait > 0 ? 1 : 0, wait);
            flips.push_back(playback_.sequence.pulses[tip.pulse].flipDegrees);
        }
        technique.echoMs.resize(central.rbegin()->first + 1);
        std::ranges::for_each(central, [&](const auto& entry) {
            technique.echoMs[entry.first] = inMilliseconds(echoSeconds(entry.second));
        });
        technique.repetitionMs = waits.empty() ? "" : inMilliseconds(median(waits));
        const auto [least, most] = std::ranges::minmax(flips);
        technique.flipDegrees = most - least < 0.1 ? exact(std::round(10 * most) / 10) : "";
        return technique;
    }

    const Playback& playback_;
    const Array<Event>& events_;
    Array<Path> paths_;
    std::vector<Readout> readouts_;
    /// One cycle over the field of view, or else a small part of k-max.
    double cell_ = 1e-9;
    Indices used_;
};

} // namespace

Sorting sortEvents(const Playback& playback, Findings& findings) { return Sorter(playback).sort(findings); }

} // namespace volute::pulseq
