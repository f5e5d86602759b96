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
    Binning binning({slice, echo, {AxisKind::Frame, frames.size()}}, std::move(poses));
    for (std::size_t index = 0; const Readout& readout : scan.readouts) {
        const std::size_t bin =
            slices.at(readout.slice) + slice.size * (echoes.at(readout.echo) + echo.size * frames.at(readout.frame()));
        binning.bins[bin].readouts.push_back(index++);
    }
    if (binning.bins.size() > 1) {
        const std::vector<std::string> sizes = binning.axes.describeSizes();
        findings.note(
            "several-images",
            text("The scan holds {}, {} and {}; each is reconstructed on its own.", sizes[0], sizes[1], sizes[2]), {},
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

Binning binIntoFrames(const Scan& scan, const Trajectory& trajectory, const Binning& byCounters, std::size_t perFrame,
                      Findings& findings) {
    const auto partitionOf = [&](const Readout& readout) {
        const auto points = std::span(trajectory.points).subspan(readout.first, readout.samples);
        const auto tame = std::ranges::find_if(points, [](const Point& k) { return std::abs(k[2]) < 2 * pi; });
        return trajectory.runsAreLevel && tame != points.end() ? std::lround((*tame)[2] * 1e4) : 0;
    };
    Axes axes = byCounters.axes;
    const std::size_t before = axes.back().size;
    const std::size_t series = axes.volumes() / before;
    const std::vector<std::size_t> binOf = byCounters.binOfReadouts(scan);
    std::map<std::pair<std::size_t, long>, std::size_t> counts;
    std::vector<std::size_t> frameOf;
    std::size_t most = 0;
    for (std::size_t readout = 0; readout < binOf.size(); ++readout) {
        std::size_t& count = counts[{binOf[readout] % series, partitionOf(scan.readouts[readout])}];
        frameOf.push_back(count++ / perFrame);
        most = std::max(most, count);
    }
    if (most < perFrame) {
        throw refusal(
            text("[[readouts-per-frame]] is {}, and an image has only {}", perFrame, counted(most, "readout")),
            "Give a smaller number.");
    }
    const std::size_t frames = axes.back().size = most / perFrame;
    Binning binning(axes, byCounters.poses);
    std::size_t leftOut = 0;
    for (std::size_t readout = 0; readout < binOf.size(); ++readout) {
        if (frameOf[readout] < frames) {
            binning.bins[binOf[readout] % series + series * frameOf[readout]].readouts.push_back(readout);
        } else {
            ++leftOut;
        }
    }
    findings.note("frames-regrouped",
                  text("The readouts make {} of {}{}{}", counted(frames, "frame"), perFrame,
                       before > 1 ? text(", in place of the file's {}", before) : "",
                       leftOut > 0 ? text("; the last {} do not fill one and are left out.", leftOut) : "."),
                  {}, frames);
    return binning;
}

} // namespace volute
