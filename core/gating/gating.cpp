#include "core/gating/gating.hpp"

#include "core/base/statistics.hpp"

namespace volute {
namespace {

using namespace gating;
using Edges = std::vector<double>;
using Shares = std::vector<States::Share>;

constexpr double adultPulse = 70;

/// The sources of one slice, each read when it is first asked for.
class Sources {
public:
    Sources(const Observed& observed, std::span<const Waveform> waveforms, GatingSource choice)
        : observed_(observed), waveforms_(waveforms), choice_(choice) {}

    [[nodiscard]] std::pair<Heartbeats, std::string> heartbeats() {
        const double pace = observed_.pace;
        const auto triggered = [&](const Curve& triggers) {
            // So slow a pulse is more likely a monitor that misses every other beat, so the other sources get a try.
            Heartbeats beats = heartbeatsFrom(triggers);
            beats.certainty *= beats.seconds.size() > 1 && beats.seconds[1] - beats.seconds[0] > 1.4 / pace ? 0.6 : 1;
            return beats;
        };
        const auto stamped = [&](std::size_t monitor) { return triggered(stampedTriggers(observed_, monitor)); };
        const auto recorded = [&](std::uint16_t id) {
            const Recording wave = waveformRecording(observed_, waveforms_, id);
            if (wave.size() == 0) {
                return Heartbeats();
            }
            Heartbeats beats = triggered(triggersIn(wave, pace));
            beats.trace = wave.channels.front();
            beats.traceSeconds = wave.seconds();
            return beats;
        };
        const auto seen = [&](const Recording& signals) {
            return signals.size() > 3 ? findHeartbeats(signals, pace) : Heartbeats();
        };
        return best<Heartbeats>("heartbeat",
                                {{GatingSource::Monitor, "the ECG's stamps", [&] { return stamped(0); }},
                                 {GatingSource::Monitor, "the ECG", [&] { return recorded(0); }},
                                 {GatingSource::Monitor, "the pulse's stamps", [&] { return stamped(1); }},
                                 {GatingSource::Monitor, "the pulse wave", [&] { return recorded(1); }},
                                 {GatingSource::Navigators, "the navigators", [&] { return seen(navigators()); }},
                                 {GatingSource::Centre, "the centre of k-space", [&] { return seen(centre()); }}});
    }

    [[nodiscard]] std::pair<Breathing, std::string> breathing() {
        const auto seen = [&](const Recording& signals, bool isBelt = false) {
            return signals.size() > 3 ? findBreathing(signals, observed_.pace, isBelt) : Breathing();
        };
        const auto belt = [&] {
            // A second channel holds the monitor's triggers.
            Recording wave = waveformRecording(observed_, waveforms_, 2);
            wave.channels.resize(std::min<std::size_t>(wave.channels.size(), 1));
            return seen(wave, true);
        };
        return best<Breathing>("breathing",
                               {{GatingSource::Monitor, "the breathing belt", belt},
                                {GatingSource::Navigators, "the navigators", [&] { return seen(navigators()); }},
                                {GatingSource::Centre, "the centre of k-space", [&] { return seen(centre()); }}});
    }

private:
    template <class Signal> struct Candidate {
        GatingSource kind;
        const char* name;
        std::function<Signal()> find;
    };

    [[nodiscard]] bool covers(const Curve& seconds) const {
        const auto isCovered = [&](std::size_t index) {
            return observed_.clock.seconds[index] > seconds.front() - 0.3 &&
                   observed_.clock.seconds[index] < seconds.back() + 0.3;
        };
        return !seconds.empty() &&
               10 * std::ranges::count_if(observed_.readouts, isCovered) >= 9 * std::ssize(observed_.readouts);
    }

    /// The first that is beyond doubt, or else the most certain.
    template <class Signal>
    std::pair<Signal, std::string> best(const char* what, std::initializer_list<Candidate<Signal>> candidates) const {
        std::pair<Signal, std::string> found;
        for (const auto& [kind, name, find] : candidates) {
            if ((choice_ == GatingSource::Auto || choice_ == kind) && found.first.certainty < 0.7) {
                Signal signal = find();
                if (covers(signal.seconds) && (found.second.empty() || signal.certainty > found.first.certainty)) {
                    found = {std::move(signal), name};
                }
            }
        }
        if (found.second.empty() && choice_ != GatingSource::Auto) {
            throw refusal(text("[[gating]] is to take the {} from the {}, and the scan has no such signal", what,
                               nameOf(choice_)),
                          "Leave from= out, so that any source may serve.");
        }
        if (found.second.empty()) {
            throw refusal(text("nothing shows the {} throughout the scan: no monitor does, and neither navigators nor "
                               "the centre of k-space are read often and all along, or they never change",
                               what),
                          "A stack needs its partitions in the innermost loop. Check [[repetition-time]], or give your "
                          "own [[bins]].");
        }
        return found;
    }
    const Recording& centre() { return centre_ ? *centre_ : centre_.emplace(centreRecording(observed_)); }
    const Recording& navigators() {
        return navigators_ ? *navigators_ : navigators_.emplace(navigatorRecording(observed_));
    }

    const Observed& observed_;
    std::span<const Waveform> waveforms_;
    GatingSource choice_;
    std::optional<Recording> centre_;
    std::optional<Recording> navigators_;
};

/// The readouts of each slice, in the order of time. Sets and echoes that follow each other are apart.
std::vector<std::vector<std::size_t>> takenTogether(const Scan& scan, const ReadoutClock& clock) {
    std::map<std::array<std::uint64_t, 3>, std::vector<std::size_t>> series;
    for (std::size_t index = 0; const Readout& readout : scan.readouts) {
        series[{readout.slice, readout.set, readout.echo}].push_back(index++);
    }
    // An array's order says nothing of time.
    const auto placeOf = [&](std::size_t index) {
        return scan.hasHeader && clock.source != ReadoutClock::Source::Stamps ? static_cast<double>(index)
                                                                              : clock.seconds[index];
    };
    std::vector<std::vector<std::size_t>> groups;
    for (const auto& [key, own] : series) {
        const auto joins = [&, &members = own](const std::vector<std::size_t>& group) {
            return scan.readouts[group.front()].slice == scan.readouts[members.front()].slice &&
                   placeOf(members.front()) <= placeOf(group.back()) &&
                   placeOf(group.front()) <= placeOf(members.back());
        };
        const auto group = std::ranges::find_if(groups, joins);
        std::ranges::copy(own, std::back_inserter(group != groups.end() ? *group : groups.emplace_back()));
    }
    for (std::vector<std::size_t>& group : groups) {
        std::ranges::stable_sort(group, {}, [&](std::size_t index) { return clock.seconds[index]; });
    }
    return groups;
}

/// For each of the slice's readouts, when its sweep passed the centre of k-space. Its own time, if sweeps last longer.
Curve sweepSeconds(const Observed& observed, double longest) {
    struct Sweep {
        double start;
        double centre;
        long level;
        double end = 0;
    };
    std::map<std::pair<std::uint16_t, std::size_t>, Sweep> sweeps;
    const auto keyOf = [&](std::size_t index) {
        return std::pair(observed.scan.readouts[index].set, observed.clock.sweeps[index]);
    };
    for (const std::size_t index : observed.readouts) {
        const double at = observed.clock.seconds[index];
        const long level = std::abs(observed.trajectory.levelOf(observed.scan.readouts[index]));
        Sweep& sweep = sweeps.try_emplace(keyOf(index), Sweep{at, at, level}).first->second;
        sweep = level < sweep.level ? Sweep{sweep.start, at, level} : sweep;
        sweep.end = at;
    }
    return mapped<Curve>(observed.readouts, [&](std::size_t index) {
        const Sweep& sweep = sweeps.at(keyOf(index));
        return sweep.end - sweep.start <= longest ? sweep.centre : observed.clock.seconds[index];
    });
}

/// So many equal bins from `start` to one whole further.
Edges equalEdges(std::size_t count, double start) {
    Edges edges(count + 1);
    std::ranges::generate(edges, [&, edge = 0.0]() mutable { return start + edge++ / static_cast<double>(count); });
    return edges;
}

/// The bins of a place from 0 to 1 in a cycle or a range.
Shares binsAt(double place, const Edges& edges, bool isCyclic, bool soft) {
    const double onward = isCyclic && place < edges.front() ? place + 1 : place;
    Shares shares;
    for (std::uint32_t bin = 0; bin + 1 < edges.size() && !std::isnan(place); ++bin) {
        const double width = edges[bin + 1] - edges[bin];
        const double offset = place - edges[bin] - width / 2;
        const double inWidths = (isCyclic ? std::remainder(offset, 1.0) : offset) / width;
        const bool isInside = onward >= edges[bin] && onward < edges[bin + 1];
        if (isInside || (soft && std::abs(inWidths) < 0.9)) {
            shares.push_back({bin, isInside ? 1 : static_cast<float>(std::exp(4 - 8 * std::abs(inWidths)))});
        }
    }
    return shares;
}

void addTrace(const Observed& observed, const Heartbeats& beats, std::vector<float>& trace) {
    if (beats.trace.empty()) {
        return;
    }
    trace.resize(observed.scan.readouts.size());
    for (const std::size_t index : observed.readouts) {
        trace[index] = static_cast<float>(interpolate(beats.traceSeconds, beats.trace, observed.clock.seconds[index]));
    }
}

void keepLeastCertain(GatingSignal& signal, const std::string& source, const std::string& where, double certainty) {
    if (signal.source.empty() || certainty < signal.certainty) {
        signal.source = source;
        signal.where = where;
        signal.certainty = certainty;
    }
}

/// Returns the usual length of a beat. One that is a fifth longer or shorter is irregular.
double placeInBeats(const Observed& observed, const Heartbeats& beats, Gating& gating, std::vector<float>& phases) {
    const double meanLength =
        (beats.seconds.back() - beats.seconds.front()) / (beats.cycles.back() - beats.cycles.front());
    const Curve times = sweepSeconds(observed, meanLength / 4);
    const auto cycles = mapped<Curve>(times, [&](double at) { return interpolate(beats.seconds, beats.cycles, at); });
    // The first and the last may be known only in part, and then have no length.
    std::map<double, double> lengths;
    Curve whole;
    for (const double at : cycles) {
        const double beat = std::floor(at);
        if (lengths.try_emplace(beat, 0).second && beat >= beats.cycles.front() && beat + 1 <= beats.cycles.back()) {
            whole.push_back(lengths[beat] = interpolate(beats.cycles, beats.seconds, beat + 1) -
                                            interpolate(beats.cycles, beats.seconds, beat));
        }
    }
    const double usual = whole.empty() ? meanLength : median(whole);
    const auto isIrregular = [&](double length) { return length > 0 && std::abs(length / usual - 1) > 0.2; };
    for (std::size_t i = 0; i < cycles.size(); ++i) {
        const bool isKnown =
            times[i] > beats.seconds.front() - usual / 10 && times[i] < beats.seconds.back() + usual / 10;
        phases[observed.readouts[i]] = isKnown && !isIrregular(lengths[std::floor(cycles[i])])
                                           ? std::min(static_cast<float>(cycles[i] - std::floor(cycles[i])), 0.9999999F)
                                           : std::numeric_limits<float>::quiet_NaN();
    }
    gating.beats += lengths.size();
    gating.irregularBeats += std::erase_if(whole, isIrregular);
    return whole.empty() ? usual : meanOf(whole);
}

/// Writes each readout's depth, and its rank among the slice's from 0 to 1.
void placeInBreaths(const Observed& observed, const Breathing& breathing, std::vector<float>& depths, Curve& ranks) {
    const auto own = mapped<Curve>(sweepSeconds(observed, 1 / observed.pace),
                                   [&](double at) { return interpolate(breathing.seconds, breathing.depth, at); });
    Curve sorted = own;
    std::ranges::sort(sorted);
    for (std::size_t i = 0; i < own.size(); ++i) {
        depths[observed.readouts[i]] = static_cast<float>(own[i]);
        ranks[observed.readouts[i]] =
            (static_cast<double>(std::ranges::lower_bound(sorted, own[i]) - sorted.begin()) + 0.5) /
            static_cast<double>(own.size());
    }
}

void describeSignal(const GatingSignal& signal, const char* what, const std::string& detail, Findings& findings) {
    const long percent = std::lround(100 * signal.certainty);
    if (signal.certainty >= leastCertainty) {
        findings.note("gating", text("The {} comes from {}, at {} a minute and with a certainty of {}%.{}", what,
                                     signal.source, std::lround(signal.perMinute), percent, detail));
        return;
    }
    findings.warn(
        "gating-doubtful",
        text("No clear {} shows in {}{}: the certainty is {}%. Its bins may be no better than chance.", what,
             signal.source, signal.where, percent),
        "Check [[repetition-time]] and that the readouts are in the order of time. For a child or an animal, add its "
        "pulse to [[gating]], as in pulse=450. Or give your own [[bins]].");
}

void describeGating(const Gating& gating, const ReadoutClock& clock, bool knowsEnds, Findings& findings) {
    const std::string times = text(" Times go by {}.", clock.describe());
    if (gating.heart) {
        describeSignal(*gating.heart, "heartbeat",
                       text(" Irregular beats are left out: {} of {}.{}", gating.irregularBeats, gating.beats, times),
                       findings);
        if (gating.heart->certainty >= leastCertainty && 3 * gating.irregularBeats > gating.beats) {
            findings.warn("gating-doubtful",
                          text("{} of {} beats are irregular, so the rest may not be alike either.",
                               gating.irregularBeats, gating.beats),
                          "Try another source, as in [[gating]] heart=20,from=centre, or cut frames with "
                          "[[readouts-per-frame]].");
        }
    }
    if (gating.breathing) {
        describeSignal(*gating.breathing, "breathing", " The first bin is exhaled." + (gating.heart ? "" : times),
                       findings);
        if (gating.breathing->certainty >= leastCertainty && !knowsEnds) {
            findings.warn(
                "gating-ends",
                "The breathing rests no longer at one end than at the other, so the first bin may be the inhaled one.",
                "Look at the images, and add invert to [[gating]] if it is.");
        }
    }
}

} // namespace

// A single bin is mid-diastole.
std::vector<double> GatingChoice::heartEdges() const {
    if (heart > 1) {
        return equalEdges(heart, beat.empty() ? 0 : beat[0]);
    }
    return beat.empty() ? Edges{0.6, 0.9} : Edges{beat[0], beat[1] + (beat[1] < beat[0] ? 1 : 0)};
}

// A single bin is the exhaled two fifths.
std::vector<double> GatingChoice::breathingEdges() const {
    if (!depths.empty()) {
        return depths;
    }
    return breathing > 1 ? equalEdges(breathing, 0) : Edges{0, 0.4};
}

std::vector<TimeAxis> GatingChoice::axes(double beatSeconds) const {
    return {{.kind = TimeKind::Heart,
             .size = std::max<std::size_t>(heart, 1),
             .isGated = true,
             .beatSeconds = beatSeconds,
             .beatShift = heart > 1 ? heartEdges().front() : 0},
            {.kind = TimeKind::Breathing, .size = std::max<std::size_t>(breathing, 1), .isGated = true}};
}

Gating gateScan(const Scan& scan, const Trajectory& trajectory, const SampleStore& samples, const ReadoutClock& clock,
                const GatingChoice& choice, ThreadPool& pool, Findings& findings, Observer& observer) {
    clock.require(text("[[gating]]"));
    const std::size_t count = scan.readouts.size();
    const std::vector<std::vector<std::size_t>> slices = takenTogether(scan, clock);
    const std::vector<Waveform> waveforms = scan.readWaveforms ? scan.readWaveforms() : std::vector<Waveform>();
    Gating gating;
    GatingSignal heart{.values = std::vector<float>(count)};
    GatingSignal breathing = heart;
    Curve ranks(count);
    double beatSeconds = 0;
    bool knowsEnds = true;
    const double share = 1 / static_cast<double>(slices.size());
    for (const std::vector<std::size_t>& readouts : slices) {
        const std::string where = slices.size() > 1 ? text(" of the slice or set that starts at readout {}",
                                                           scan.readouts[readouts.front()].fileIndex)
                                                    : "";
        const Observed observed{
            scan, trajectory, samples, clock, readouts, choice.pulse.value_or(adultPulse) / adultPulse, pool, observer};
        Sources sources(observed, waveforms, choice.source);
        if (choice.heart > 0) {
            const auto [beats, source] = sources.heartbeats();
            keepLeastCertain(heart, source, where, beats.certainty);
            beatSeconds += share * placeInBeats(observed, beats, gating, heart.values);
            addTrace(observed, beats, heart.trace);
        }
        if (choice.breathing > 0) {
            const auto [breaths, source] = sources.breathing();
            keepLeastCertain(breathing, source, where, breaths.certainty);
            breathing.perMinute += share * breaths.perMinute;
            knowsEnds = knowsEnds && (breaths.knowsEnds || choice.inverts);
            placeInBreaths(observed, choice.inverts ? inverted(breaths) : breaths, breathing.values, ranks);
        }
    }
    gating.states = {choice.axes(beatSeconds), std::vector<Shares>(count)};
    const auto hearts = static_cast<std::uint32_t>(gating.states.axes.front().size);
    const Edges heartEdges = choice.heartEdges();
    const Edges breathingEdges = choice.breathingEdges();
    for (std::size_t index = 0; index < count; ++index) {
        const Shares inBeat =
            choice.heart > 0 ? binsAt(heart.values[index], heartEdges, true, choice.soft) : Shares{{0, 1}};
        for (const States::Share& state :
             choice.breathing > 0 ? binsAt(ranks[index], breathingEdges, false, choice.soft) : Shares{{0, 1}}) {
            std::ranges::transform(
                inBeat, std::back_inserter(gating.states.shares[index]), [&](const States::Share& phase) {
                    return States::Share{phase.state + hearts * state.state, phase.weight * state.weight};
                });
        }
    }
    if (choice.heart > 0) {
        heart.perMinute = 60 / beatSeconds;
        gating.heart = std::move(heart);
    }
    if (choice.breathing > 0) {
        gating.breathing = std::move(breathing);
    }
    describeGating(gating, clock, knowsEnds, findings);
    return gating;
}

} // namespace volute
