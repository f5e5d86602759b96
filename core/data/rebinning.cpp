#include "core/data/rebinning.hpp"

#include "core/base/footprint.hpp"
#include "core/base/text.hpp"

#include <set>

namespace volute {

Binning pooledFrames(const Scan& scan, const Binning& byCounters) {
    std::set<std::uint16_t> sets;
    std::ranges::for_each(scan.readouts, [&](const Readout& readout) { sets.insert(readout.set); });
    Axes axes = byCounters.axes;
    axes.back() = {AxisKind::Frame, sets.size()};
    Binning binning(axes, byCounters.poses);
    const std::size_t stride = binning.frameStride();
    for (std::size_t readout = 0; const std::size_t bin : byCounters.binOfReadouts(scan)) {
        const auto set = static_cast<std::size_t>(std::distance(sets.begin(), sets.find(scan.readouts[readout].set)));
        binning.bins[bin % stride + stride * set].readouts.push_back(readout++);
    }
    return binning;
}

Binning pooledNeighbours(const Binning& frames, std::size_t together, bool withEchoes) {
    Axes axes = frames.axes;
    axes.back() = {AxisKind::Frame, frames.axes.sizeOf(AxisKind::Frame) / together};
    Binning pooled(axes, frames.poses);
    const std::size_t stride = frames.frameStride();
    for (std::size_t bin = 0; bin < frames.bins.size(); ++bin) {
        const std::size_t frame = std::min(bin / stride / together, axes.back().size - 1);
        Bin& joined = pooled.bins[bin % (withEchoes ? frames.slices() : stride) + stride * frame];
        std::ranges::copy(frames.bins[bin].readouts, std::back_inserter(joined.readouts));
    }
    // Sliding windows overlap.
    for (auto& [readouts, weights] : pooled.bins) {
        std::ranges::sort(readouts);
        readouts.erase(std::ranges::unique(readouts).begin(), readouts.end());
    }
    return pooled;
}

Binning binIntoFrames(const Scan& scan, const Trajectory& trajectory, const Binning& byCounters, std::size_t perFrame,
                      std::size_t step, Findings& findings) {
    const Binning pooled = pooledFrames(scan, byCounters);
    const std::vector<std::size_t> seriesOf = pooled.binOfReadouts(scan);
    std::map<std::pair<std::size_t, long>, std::size_t> counts;
    std::vector<std::size_t> places(seriesOf.size());
    for (std::size_t readout = 0; readout < places.size(); ++readout) {
        places[readout] = counts[{seriesOf[readout], trajectory.levelOf(scan.readouts[readout])}]++;
    }
    const std::size_t most = std::ranges::max(places) + 1;
    if (most < perFrame) {
        throw refusal(
            text("[[readouts-per-frame]] is {}, and an image has only {}", perFrame, counted(most, "readout")),
            "Give a smaller number.");
    }
    const std::size_t frames = (most - perFrame) / step + 1;
    const std::size_t sets = pooled.axes.back().size;
    Axes axes = pooled.axes;
    axes.back().size *= frames;
    axes.back().times.assign(frames > 1 ? 1 : 0, TimeAxis::regular(TimeKind::Time, frames, 1, frames * sets));
    Binning binning(axes, byCounters.poses);
    requireMemory(bytesOf(places.size(), divideUp(perFrame, step), 2 * sizeof(std::size_t)), "listing the frames",
                  "Give a larger [[frame-step]].");
    const std::size_t stride = binning.frameStride();
    std::size_t leftOut = 0;
    for (std::size_t readout = 0; readout < places.size(); ++readout) {
        const std::size_t first = places[readout] < perFrame ? 0 : (places[readout] - perFrame) / step + 1;
        const std::size_t end = std::min(frames, places[readout] / step + 1);
        for (std::size_t frame = first; frame < end; ++frame) {
            const std::size_t series = seriesOf[readout];
            binning.bins[series % stride + stride * (frame + frames * (series / stride))].readouts.push_back(readout);
        }
        leftOut += first >= frames ? 1 : 0;
    }
    const std::size_t before = byCounters.axes.back().size;
    findings.note("frames-regrouped",
                  text("The readouts make {} of {}{}{}{}{}", counted(frames, "frame"), perFrame,
                       step != perFrame ? text(" that start {} apart", step) : "",
                       sets > 1 ? text(" in each of {} sets", sets) : "",
                       before > sets ? text(", in place of the file's {}", before) : "",
                       leftOut > 0 ? text("; the last {} do not fill one and are left out.", leftOut) : "."),
                  {}, frames);
    return binning;
}

std::size_t States::count() const {
    std::size_t product = 1;
    std::ranges::for_each(axes, [&](const TimeAxis& axis) { product *= axis.size; });
    return product;
}

Binning binByStates(const Binning& frames, const States& states) {
    const std::size_t count = states.count();
    const Axis& before = frames.axes.back();
    Axes axes = frames.axes;
    Axis& after = axes.back() = {.kind = AxisKind::Frame, .size = before.size * count, .unit = before.unit};
    after.coordinates.resize(before.coordinates.size() * count);
    for (std::size_t frame = 0; frame < after.coordinates.size(); ++frame) {
        after.coordinates[frame] = before.coordinates[frame / count];
    }
    for (std::size_t faster = 1; TimeAxis axis : states.axes) {
        axis.next = TimeAxis::regular(axis.kind, axis.size, faster, after.size).next;
        after.times.insert(after.times.end(), axis.size > 1 ? 1 : 0, axis);
        faster *= axis.size;
    }
    std::ranges::transform(before.times, std::back_inserter(after.times),
                           [&](const TimeAxis& time) { return time.within(count, 1); });
    Binning binning(axes, frames.poses);
    binning.inversionMs = frames.inversionMs;
    const std::size_t stride = frames.frameStride();
    for (std::size_t index = 0; index < frames.bins.size(); ++index) {
        const Bin& whole = frames.bins[index];
        for (std::size_t member = 0; member < whole.readouts.size(); ++member) {
            for (const auto& [state, weight] : states.shares[whole.readouts[member]]) {
                Bin& bin = binning.bins[index % stride + stride * (state + count * (index / stride))];
                bin.readouts.push_back(whole.readouts[member]);
                bin.weights.push_back(weight * (whole.weights.empty() ? 1 : whole.weights[member]));
            }
        }
    }
    for (Bin& bin : binning.bins) {
        if (std::ranges::adjacent_find(bin.weights, std::not_equal_to{}) == bin.weights.end()) {
            bin.weights.clear();
        }
    }
    return binning;
}

} // namespace volute
