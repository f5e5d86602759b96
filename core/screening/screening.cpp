#include "core/screening/screening.hpp"

#include "core/base/text.hpp"
#include "core/trajectory/units.hpp"

namespace volute {
namespace {

/// Finite exactly if the point is.
float sizeOfPoint(const Point& k) {
    const double size = std::max({std::abs(k[0]), std::abs(k[1]), std::abs(k[2])});
    return static_cast<float>(isFinite(k) ? std::min<double>(size, std::numeric_limits<float>::max())
                                          : std::abs(k[0]) + std::abs(k[1]) + std::abs(k[2]));
}

RangeCheck markRange(const Scan& scan, Trajectory& trajectory, std::size_t begin, std::size_t end) {
    RangeCheck check;
    auto& [nonFinite, outside, dropped, farthest, values] = check;
    for (std::size_t i = begin; i < end; ++i) {
        const Point& k = trajectory.points[i];
        values.add(ValueScan::of(i, sizeOfPoint(k), 0));
        if (!isFinite(k)) {
            nonFinite.add(scan, i);
            trajectory.states[i] = PointState::BadCoordinate;
        } else if (isOutOfRange(k) && trajectory.states[i] != PointState::Overshoot) {
            outside.add(scan, i);
            farthest = std::max({farthest, std::abs(k[0]), std::abs(k[1]), std::abs(k[2])});
            if (!trajectory.wrap && isOutOfRange(trajectory.used(i))) {
                ++dropped;
                trajectory.states[i] = PointState::OutOfRange;
            } else if (trajectory.isUsed(i)) {
                trajectory.states[i] = PointState::Moved;
            }
        }
    }
    return check;
}

} // namespace

void reportTally(Findings& findings, const char* code, const Tally& tally, const std::string& what,
                 const std::string& outcome, const Remedy& remedy, const char* refusingOption) {
    if (tally.count == 0) {
        return;
    }
    findings.warn(code, refusingOption != nullptr ? what + "." : text("{}; {}.", what, outcome), remedy, tally.count,
                  tally.first);
    if (refusingOption != nullptr) {
        throw refusal(text("{}, first at {}", what, describe(tally.first)),
                      {text("Mend the input, or use [[{} drop]].", refusingOption), {setting(refusingOption, "drop")}});
    }
}

void Tally::add(const Scan& scan, std::size_t sample, std::optional<std::size_t> coil) {
    if (count++ == 0) {
        first = scan.locate(sample);
        first.coil = coil;
    }
}

void Tally::add(const Tally& other) {
    if (other.count > 0 &&
        (count == 0 || std::tie(other.first.readout, other.first.sample) < std::tie(first.readout, first.sample))) {
        first = other.first;
    }
    count += other.count;
}

RangeCheck checkRange(const Scan& scan, RangePolicy policy, Trajectory& trajectory, ThreadPool& pool) {
    trajectory.wrap = policy == RangePolicy::Wrap;
    if (policy == RangePolicy::Rescale) {
        // Scaling by a wild point would collapse all others onto the centre.
        const double kMax = tameKMax(trajectory.points, {1, 1, 1});
        trajectory.rescale = isOutOfRange({kMax, 0, 0}) ? pi / kMax : 1;
    }
    constexpr std::size_t pointsInTask = 16384;
    std::vector<RangeCheck> parts(divideUp(trajectory.points.size(), pointsInTask));
    const auto task = [&](std::size_t begin, std::size_t end) {
        parts[begin / pointsInTask] = markRange(scan, trajectory, begin, end);
    };
    pool.runRanges(trajectory.points.size(), task, pointsInTask);
    RangeCheck all;
    for (const RangeCheck& part : parts) {
        all.nonFinite.add(part.nonFinite);
        all.outside.add(part.outside);
        all.dropped += part.dropped;
        all.farthest = std::max(all.farthest, part.farthest);
        all.values.add(part.values);
    }
    return all;
}

void reportRange(const RangeCheck& check, const Trajectory& trajectory, RangePolicy rangePolicy,
                 NonFinitePolicy nonFinitePolicy, Findings& findings) {
    const auto& [nonFinite, outside, dropped, farthest, values] = check;
    std::string outcome = trajectory.wrap ? "each is wrapped to the opposite edge of k-space" : "each is left out";
    if (trajectory.rescale != 1) {
        outcome = text("the trajectory is shrunk by a factor of {}, which enlarges the object{}",
                       1 / trajectory.rescale, dropped > 0 ? text(", and {} still outside are left out", dropped) : "");
    }
    reportTally(findings, "non-finite-coordinate", nonFinite,
                text("Found {} with a NaN or infinite coordinate", counted(nonFinite.count, "trajectory point")),
                "each is left out", "Check how the trajectory was computed.",
                nonFinitePolicy == NonFinitePolicy::Error ? "non-finite" : nullptr);
    reportTally(findings, "out-of-range", outside,
                text("Found {} of {} outside [-π, π], as far as {}π", outside.count,
                     counted(trajectory.points.size(), "trajectory point"), farthest / pi),
                outcome,
                {"A slight overshoot is usual for measured trajectories. Otherwise check [[traj-units]] and "
                 "[[encoded-matrix]], or choose another [[out-of-range]].",
                 {setting("out-of-range", "rescale"), setting("out-of-range", "wrap")}},
                rangePolicy == RangePolicy::Error ? "out-of-range" : nullptr);
}

} // namespace volute
