#include "core/data/binning.hpp"

#include "core/base/footprint.hpp"
#include "core/base/text.hpp"

#include <algorithm>
#include <numeric>

namespace volute {
namespace {

using Ranks = std::map<std::uint64_t, std::size_t>;

template <class Counter> Ranks rankCounter(const Scan& scan, Counter counter) {
    Ranks ranks;
    for (const Readout& readout : scan.readouts) {
        ranks[std::invoke(counter, readout)] = 0;
    }
    for (std::size_t next = 0; auto& entry : ranks) {
        entry.second = next++;
    }
    return ranks;
}

/// From the least value to the largest, in the largest steps that meet all.
template <class Counter> std::vector<std::uint64_t> evenValues(const Scan& scan, Counter counter) {
    const Ranks ranks = rankCounter(scan, counter);
    const std::uint64_t least = ranks.begin()->first;
    std::uint64_t step = 0;
    std::ranges::for_each(ranks, [&](const auto& entry) { step = std::gcd(step, entry.first - least); });
    std::vector<std::uint64_t> values{least};
    while (values.back() < ranks.rbegin()->first && values.size() <= 2 * ranks.size()) {
        values.push_back(values.back() + step);
    }
    return values;
}

/// Counters that skip over a third of their values do not count frames one by one, and are left as they are.
Ranks rankWithLostFrames(const Scan& scan) {
    Ranks present = rankCounter(scan, &Readout::frame);
    const auto sets = evenValues(scan, &Readout::set);
    const auto repetitions = evenValues(scan, &Readout::repetition);
    const auto phases = evenValues(scan, &Readout::phase);
    const std::size_t count = sets.size() * repetitions.size() * phases.size();
    if (2 * count > 3 * present.size()) {
        return present;
    }
    Ranks ranks;
    for (std::size_t index = 0; index < count; ++index) {
        const Extent place = placeIn({phases.size(), repetitions.size(), sets.size()}, index);
        const Readout readout{.phase = phases[place[0]],
                              .repetition = static_cast<std::uint16_t>(repetitions[place[1]]),
                              .set = static_cast<std::uint16_t>(sets[place[2]])};
        // Those before the first and after the last are not lost from among the others.
        if (readout.frame() >= present.begin()->first && readout.frame() <= present.rbegin()->first) {
            ranks.emplace(readout.frame(), ranks.size());
        }
    }
    return ranks;
}

/// Whether each phase has its own time after the ECG's trigger, as in a cine.
bool spansHeartbeats(const Scan& scan) {
    std::map<std::uint64_t, std::array<double, 2>> sums;
    for (const Readout& readout : scan.readouts) {
        sums[readout.phase][0] += readout.physiologyStamps[0];
        sums[readout.phase][1] += 1;
    }
    const auto meanOf = [](const auto& entry) { return entry.second[0] / entry.second[1]; };
    return std::ranges::adjacent_find(sums, std::greater_equal{}, meanOf) == sums.end() &&
           meanOf(*sums.rbegin()) > 3 * meanOf(*sums.begin());
}

/// The phase and the repetition counter, as far as they vary within a set. Each frame is followed by the one with the
/// next value of one counter and the same of the others.
std::vector<TimeAxis> timesOfCounters(const Scan& scan, const Ranks& frames) {
    // An array's frames may be more than the phase has room for in the key.
    const bool hasRepetitions = scan.varies(&Readout::repetition);
    const std::uint64_t phaseBits = hasRepetitions ? 0xffffU : 0xffffffffU;
    const auto along = [&](TimeKind kind, std::uint64_t bits) {
        std::map<std::uint64_t, std::vector<std::uint32_t>> lines;
        for (const auto& [key, rank] : frames) {
            lines[key & ~bits].push_back(static_cast<std::uint32_t>(rank));
        }
        TimeAxis axis{kind, 1, std::vector<std::uint32_t>(frames.size())};
        for (const auto& [others, line] : lines) {
            const TimeAxis own = TimeAxis::regular(kind, line.size(), 1, line.size());
            for (std::size_t place = 0; place < line.size(); ++place) {
                axis.next[line[place]] = line[own.next[place]];
            }
            axis.size = std::max(axis.size, line.size());
        }
        return axis;
    };
    const TimeAxis repetitions = along(TimeKind::Time, 0xffffffffU & ~phaseBits);
    const TimeKind plain = repetitions.size > 1 ? TimeKind::Phase : TimeKind::Time;
    std::vector<TimeAxis> times{along(spansHeartbeats(scan) ? TimeKind::Heart : plain, phaseBits), repetitions};
    std::erase_if(times, [](const TimeAxis& time) { return time.size == 1; });
    // Two counters that step together count one series.
    if (const TimeAxis both = along(TimeKind::Time, 0xffffffffU); times.empty() && both.size > 1) {
        times.push_back(both);
    }
    return times;
}

std::vector<Pose> slicePoses(const Scan& scan, const Ranks& slices, Findings& findings) {
    std::vector<Pose> poses(slices.size());
    for (const Readout& readout : scan.readouts) {
        Pose& pose = poses[slices.at(readout.slice)];
        if (!readout.pose.isValid()) {
            return {};
        }
        if (pose.isValid() && !pose.sameAs(readout.pose)) {
            findings.warn("pose-varies",
                          "Readouts with one slice counter have different positions or directions, and are combined as "
                          "if they had not.",
                          "If they are different slices, set the slice counter when writing the file.", 1,
                          {readout.fileIndex});
            return {};
        }
        pose = pose.isValid() ? pose : readout.pose;
    }
    return poses;
}

void orderAlongNormal(std::vector<Pose>& poses, Ranks& slices, Findings& findings) {
    const auto height = [normal = poses.front().directions[2]](const Pose& pose) { return dot(pose.position, normal); };
    if (std::ranges::is_sorted(poses, std::less{}, height) || std::ranges::is_sorted(poses, std::greater{}, height)) {
        return;
    }
    std::vector<std::uint64_t> counters;
    for (const auto& entry : slices) {
        counters.push_back(entry.first);
    }
    std::ranges::stable_sort(counters, {}, [&](std::uint64_t counter) { return height(poses[slices[counter]]); });
    std::ranges::stable_sort(poses, {}, height);
    for (std::size_t rank = 0; rank < counters.size(); ++rank) {
        slices[counters[rank]] = rank;
    }
    findings.note("slices-reordered",
                  text("Slices are stored by position; their counters run {}.", join(counters, ", ")), {},
                  counters.size());
}

} // namespace

Array<float> Bin::weightsAt(const Scan& scan, std::span<const std::size_t> positions) const {
    Array<float> factors(weights.empty() ? 0 : positions.size());
    const double mean = std::reduce(weights.begin(), weights.end(), 0.0) / static_cast<double>(weights.size());
    for (std::size_t i = 0, member = 0; i < factors.size(); ++i) {
        while (member + 1 < readouts.size() && scan.readouts[readouts[member + 1]].first <= positions[i]) {
            ++member;
        }
        factors[i] = static_cast<float>(weights[member] / mean);
    }
    return factors;
}

Binning::Binning(Axes imageAxes, std::vector<Pose> slicePoses)
    : axes(std::move(imageAxes)), poses(std::move(slicePoses)) {
    // Counters that are unrelated can multiply to far more images than there are readouts.
    double images = 1;
    std::ranges::for_each(axes, [&](const Axis& axis) { images *= static_cast<double>(axis.size); });
    requireMemory(bytesOf(images, 2 * sizeof(Bin)), text("listing {}", counted(axes.volumes(), "image")),
                  "Check the scan's counters, or select with [[readouts]].");
    bins.resize(axes.volumes());
}

std::vector<std::size_t> Binning::binOfReadouts(const Scan& scan) const {
    std::vector<std::size_t> binOf(scan.readouts.size(), none);
    for (std::size_t bin = 0; bin < bins.size(); ++bin) {
        std::ranges::for_each(bins[bin].readouts, [&](std::size_t readout) { binOf[readout] = bin; });
    }
    return binOf;
}

Binning binByCounters(const Scan& scan, Findings& findings, bool isWhole) {
    Ranks slices = rankCounter(scan, &Readout::slice);
    const Ranks echoes = rankCounter(scan, &Readout::echo);
    const Ranks frames = isWhole ? rankWithLostFrames(scan) : rankCounter(scan, &Readout::frame);
    std::vector<Pose> poses = slicePoses(scan, slices, findings);
    if (poses.size() > 1) {
        orderAlongNormal(poses, slices, findings);
    }
    Axis slice{.kind = AxisKind::Slice, .size = slices.size(), .unit = "mm"};
    std::ranges::transform(poses, std::back_inserter(slice.coordinates),
                           [&](const Pose& pose) { return dot(pose.position, poses.front().directions[2]); });
    Axis echo{.kind = AxisKind::Echo, .size = echoes.size(), .unit = "ms"};
    if (const std::vector<std::string> times = echoTimesOf(scan);
        std::ranges::all_of(times, [](const std::string& time) { return parseReal(time).has_value(); })) {
        std::ranges::transform(times, std::back_inserter(echo.coordinates),
                               [](const std::string& time) { return parseReal(time).value_or(0); });
    }
    Axis frame{.kind = AxisKind::Frame, .size = frames.size(), .times = timesOfCounters(scan, frames)};
    frame.cyclic =
        frame.times.size() == 1 && frame.times[0].kind == TimeKind::Heart && frame.times[0].size == frame.size;
    Binning binning({slice, echo, frame}, std::move(poses));
    for (std::size_t index = 0; const Readout& readout : scan.readouts) {
        const std::size_t bin =
            slices.at(readout.slice) + slice.size * (echoes.at(readout.echo) + echo.size * frames.at(readout.frame()));
        binning.bins[bin].readouts.push_back(index++);
    }
    if (binning.bins.size() > 1) {
        const std::vector<std::string> sizes = binning.axes.describeSizes();
        findings.note("several-images", text("The scan holds {}, {} and {}.", sizes[0], sizes[1], sizes[2]), {},
                      binning.bins.size());
    }
    return binning;
}

std::vector<std::string> echoTimesOf(const Scan& scan) {
    const std::vector<std::string>& stated = scan.study.technique.echoMs;
    std::vector<std::string> times;
    for (const auto& [counter, rank] : rankCounter(scan, &Readout::echo)) {
        // The counter may step through inversion times instead.
        const std::size_t place = stated.size() == 1 && scan.study.technique.inversionMs.size() > 1 ? 0 : counter;
        times.push_back(place < stated.size() ? stated[place] : "");
    }
    return times;
}

} // namespace volute
