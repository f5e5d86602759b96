#include "core/data/timing.hpp"

#include "core/base/text.hpp"

#include <set>

namespace volute {
namespace {

constexpr double secondsInDay = 86400;

/// The counter that steps through the header's inversion times: the first that has as many values as they.
std::function<std::size_t(const Readout&)> inversionCounter(const Scan& scan) {
    const std::size_t times = scan.study.technique.inversionMs.size();
    using Counter = std::function<std::size_t(const Readout&)>;
    if (times == 0) {
        return nullptr;
    }
    if (times == 1) {
        return [](const Readout& /*readout*/) { return 0; };
    }
    for (const Counter& counter :
         {Counter(&Readout::echo), Counter(&Readout::set), Counter(&Readout::repetition), Counter(&Readout::phase)}) {
        std::set<std::size_t> values;
        std::ranges::transform(scan.readouts, std::inserter(values, values.end()), counter);
        if (values.size() == times && *values.rbegin() < times) {
            return counter;
        }
    }
    return nullptr;
}

} // namespace

std::vector<Timing> timingOf(const Scan& scan, const Binning& binning) {
    const double tickMs = tickMsOf(scan);
    const bool stamped = tickMs > 0 && scan.varies(&Readout::timeStamp);
    const Axes axes = binning.axes.expanded();
    const Axis heart = axes.named(AxisKind::Heart);
    const std::size_t gated = heart.size * axes.sizeOf(AxisKind::Breathing);
    const bool triggered =
        gated == 1 && tickMs > 0 && scan.varies(&Readout::phase) && scan.varies(&Readout::physiologyStamps);
    const auto inversion = inversionCounter(scan);
    std::vector<Timing> times(binning.bins.size());
    for (std::size_t bin = 0; bin < times.size(); ++bin) {
        if (!heart.coordinates.empty()) {
            times[bin].triggerMs = 1000 * heart.coordinates[axes.along(AxisKind::Heart, bin)];
        }
        if (!binning.inversionMs.empty()) {
            times[bin].inversionMs = binning.inversionMs[axes.along(AxisKind::Frame, bin)];
        }
        const std::vector<std::size_t>& members = binning.bins[bin].readouts;
        if (members.empty()) {
            continue;
        }
        const Readout& first = scan.readouts[members.front()];
        const auto allShare = [&](const auto& counter) {
            return std::ranges::all_of(members, [&](std::size_t member) {
                return std::invoke(counter, scan.readouts[member]) == std::invoke(counter, first);
            });
        };
        if (stamped) {
            // The clock starts again at midnight.
            const double seconds = first.timeStamp * tickMs / 1000;
            const bool nextDay = seconds < scan.readouts.front().timeStamp * tickMs / 1000 - secondsInDay / 2;
            times[bin].startSeconds = seconds + (nextDay ? secondsInDay : 0);
        }
        if (triggered && allShare(&Readout::phase)) {
            double ticks = 0;
            std::ranges::for_each(members,
                                  [&](std::size_t member) { ticks += scan.readouts[member].physiologyStamps[0]; });
            times[bin].triggerMs = ticks * tickMs / static_cast<double>(members.size());
        }
        if (binning.inversionMs.empty() && inversion && allShare(inversion)) {
            times[bin].inversionMs = parseReal(scan.study.technique.inversionMs[inversion(first)]);
        }
    }
    // The states of one frame were taken side by side.
    const std::size_t stride = binning.frameStride();
    for (std::size_t bin = 0; bin < times.size(); ++bin) {
        times[bin].startSeconds = times[bin - bin / stride % gated * stride].startSeconds;
    }
    return times;
}

void timeFrames(const Scan& scan, const ReadoutClock& clock, Binning& binning, Findings& findings) {
    Axis& frames = *std::ranges::find(binning.axes, AxisKind::Frame, &Axis::kind);
    if (frames.size < 2) {
        return;
    }
    const bool isCounted = clock.source == ReadoutClock::Source::Given;
    if (!isCounted && tickMsOf(scan) == 0 && scan.varies(&Readout::timeStamp)) {
        findings.note("frame-times",
                      "The tick of this vendor's time stamps is not known, so exports carry no frame times.");
    }
    std::vector<Timing> times = timingOf(scan, binning);
    for (std::size_t bin = 0; bin < times.size() && isCounted; ++bin) {
        const std::vector<std::size_t>& members = binning.bins[bin].readouts;
        times[bin].startSeconds = members.empty() ? std::nullopt : std::optional(clock.seconds[members.front()]);
    }
    const bool cine = times.front().triggerMs && !scan.varies(&Readout::repetition) && !scan.varies(&Readout::set);
    std::vector<double> seconds;
    for (std::size_t frame = 0; frame < frames.size; ++frame) {
        const Timing& time = times[frame * (times.size() / frames.size)];
        if (cine ? !time.triggerMs : !time.startSeconds) {
            return;
        }
        seconds.push_back(cine ? time.triggerMs.value_or(0) / 1000
                               : time.startSeconds.value_or(0) - times.front().startSeconds.value_or(0));
    }
    frames.coordinates = seconds;
    frames.unit = "s";
    const std::optional<double> step = frames.step();
    const std::string source =
        isCounted && !cine ? clock.describe() : text("time stamps in ticks of {} ms", tickMsOf(scan));
    findings.note("frame-times", step ? text("The frames are {} s apart, by {}.", *step, source)
                                      : "The frames are not evenly spaced in time, so NIfTI carries no time step.");
}

std::vector<double> statedInversionTimes(const Scan& scan) {
    return mapped<std::vector<double>>(scan.study.technique.inversionMs, [](const std::string& time) {
        return std::clamp(parseReal(time).value_or(0), 0.0, 1e5);
    });
}

} // namespace volute
