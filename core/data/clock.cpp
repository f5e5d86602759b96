#include "core/data/clock.hpp"

#include "core/base/statistics.hpp"

#include <numeric>
#include <utility>

namespace volute {
namespace {

std::vector<double> stampedSeconds(const Scan& scan) {
    if (tickMsOf(scan) == 0 || !scan.varies(&Readout::timeStamp)) {
        return {};
    }
    return mapped<std::vector<double>>(
        scan.readouts, [&](const Readout& readout) { return secondsSinceFirst(scan, readout.timeStamp); });
}

/// Over several steps, since a tick is about as long as one.
double usualStep(const Scan& scan, const std::vector<double>& seconds) {
    std::vector<double> own;
    for (std::size_t index = 0; index < seconds.size(); ++index) {
        if (scan.readouts[index].slice == scan.readouts[0].slice &&
            scan.readouts[index].echo == scan.readouts[0].echo) {
            own.push_back(seconds[index]);
        }
    }
    std::ranges::sort(own);
    const std::size_t apart = std::clamp<std::size_t>(own.size() / 4, 1, 10);
    std::vector<double> steps(own.size() - std::min(apart, own.size()));
    for (std::size_t i = 0; i < steps.size(); ++i) {
        steps[i] = (own[i + apart] - own[i]) / static_cast<double>(apart);
    }
    return median(steps);
}

/// The readouts' positions in the order in which they were taken.
std::vector<std::size_t> playedOrder(const Scan& scan, const std::vector<long>& levels) {
    std::vector<std::size_t> order(levels.size());
    std::iota(order.begin(), order.end(), 0);
    if (!scan.hasHeader) {
        std::map<std::array<std::uint64_t, 5>, std::size_t> counts;
        const auto keys = mapped<std::vector<std::array<std::uint64_t, 3>>>(order, [&](std::size_t index) {
            const Readout& r = scan.readouts[index];
            return std::array<std::uint64_t, 3>{
                r.average, r.frame(),
                counts[{r.slice, r.echo, r.average, r.frame(), static_cast<std::uint64_t>(levels[index])}]++};
        });
        std::ranges::stable_sort(order, {}, [&](std::size_t index) { return keys[index]; });
    }
    return order;
}

/// For each readout, those of its slice and echo before it that make no image but took their time. Sets the lead-ins.
std::vector<std::size_t> skippedBefore(const Scan& scan, ReadoutClock& clock) {
    std::vector<Readout> played = scan.only(ReadoutRole::Dummy).readouts;
    std::ranges::copy(scan.beforeSelection.empty() ? scan.readouts : scan.beforeSelection, std::back_inserter(played));
    std::ranges::stable_sort(played, {}, &Readout::fileIndex);
    struct Line {
        std::size_t skipped = 0;
        std::size_t leadIn = 0;
        double last = 0;
    };
    std::map<std::array<std::uint64_t, 2>, Line> lines;
    std::vector<std::size_t> skipped(scan.readouts.size());
    clock.leadIn = skipped;
    for (std::size_t kept = 0; const Readout& readout : played) {
        Line& line = lines[{readout.slice, readout.echo}];
        const double now =
            clock.source == ReadoutClock::Source::Stamps ? secondsSinceFirst(scan, readout.timeStamp) : 0;
        line.leadIn = clock.isPause(now - std::exchange(line.last, now)) ? 0 : line.leadIn;
        if (kept < skipped.size() && scan.readouts[kept].fileIndex == readout.fileIndex) {
            clock.leadIn[kept] = std::exchange(line.leadIn, 0);
            skipped[kept++] = line.skipped;
        } else {
            ++line.skipped;
            ++line.leadIn;
        }
    }
    return skipped;
}

} // namespace

// ISMRMRD leaves the tick to the vendor. Writers without a scanner follow Siemens.
double tickMsOf(const Scan& scan) {
    if (scan.tickMs > 0) {
        return scan.tickMs;
    }
    const std::string& vendor = scan.study.technique.vendor;
    return vendor.empty() || vendor == simulationVendor || scan.isFromSiemens() ? siemensTickMs : 0;
}

double secondsSinceFirst(const Scan& scan, std::uint32_t stamp) {
    // The clock starts again at midnight.
    constexpr double day = 86400;
    const double seconds = (static_cast<double>(stamp) - scan.readouts.front().timeStamp) * tickMsOf(scan) / 1000;
    return seconds + (seconds < -day / 2 ? day : 0);
}

ReadoutClock::ReadoutClock(const Scan& scan, const Trajectory& trajectory, std::optional<double> repetitionMs)
    : seconds(stampedSeconds(scan)), sweeps(scan.readouts.size()), excitations(sweeps),
      repetitionSeconds(usualStep(scan, seconds)) {
    const double stated = repetitionMs.value_or(parseReal(scan.study.technique.repetitionMs).value_or(0)) / 1000;
    if (repetitionSeconds > 0 && (!repetitionMs || std::abs(repetitionSeconds / stated - 1) < 0.05)) {
        source = Source::Stamps;
    } else {
        source = repetitionMs ? Source::Given : Source::Header;
        source = stated > 0 ? source : Source::None;
        repetitionSeconds = stated;
        seconds.assign(stated > 0 ? sweeps.size() : 0, 0);
    }
    const auto levels =
        mapped<std::vector<long>>(scan.readouts, [&](const Readout& readout) { return trajectory.levelOf(readout); });
    std::vector<std::size_t> order = playedOrder(scan, levels);
    if (source == Source::Stamps) {
        std::ranges::stable_sort(order, {}, [&](std::size_t index) { return seconds[index]; });
    }
    const bool isStack = std::ranges::count(levels, levels.front()) < std::ssize(levels);
    const std::vector<std::size_t> skipped = skippedBefore(scan, *this);
    std::map<std::array<std::uint64_t, 4>, std::size_t> places;
    std::map<std::array<std::uint64_t, 2>, std::size_t> counts;
    for (const std::size_t index : order) {
        const Readout& r = scan.readouts[index];
        sweeps[index] = places[{r.slice, r.echo, r.set, static_cast<std::uint64_t>(levels[index])}]++ +
                        (isStack ? 0 : skipped[index]);
        excitations[index] = counts[{r.slice, r.echo}]++ + (isStack && !scan.hasHeader ? 0 : skipped[index]);
        if (source == Source::Given || source == Source::Header) {
            seconds[index] = stated * static_cast<double>(excitations[index]);
        }
    }
}

void ReadoutClock::require(const std::string& user) const {
    if (source == Source::None) {
        throw refusal(text("{} needs to know when each readout was taken, and the scan does not say", user),
                      "Give the milliseconds from one readout to the next with [[repetition-time]].");
    }
}

std::string ReadoutClock::describe() const {
    if (source == Source::Stamps) {
        return "the time stamps";
    }
    return text("{} repetition time of {} ms", source == Source::Given ? "a" : "the header's",
                1000 * repetitionSeconds);
}

void judgeClock(const Scan& scan, const ReadoutClock& clock, Findings& findings) {
    const double stated = parseReal(scan.study.technique.repetitionMs).value_or(0);
    if (clock.source == ReadoutClock::Source::Stamps && stated > 0 && 1000 * clock.repetitionSeconds > 1.5 * stated) {
        findings.warn("times-doubtful",
                      text("By their stamps, in ticks of {} ms, the readouts are {} ms apart, and the header's TR is "
                           "{} ms. Times go by the stamps.",
                           tickMsOf(scan), 1000 * clock.repetitionSeconds, stated),
                      {"Give the true time from one readout to the next with [[repetition-time]].",
                       {setting("repetition-time", exact(stated))}});
    }
}

} // namespace volute
