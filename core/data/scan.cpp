#include "core/data/scan.hpp"

#include "core/base/statistics.hpp"
#include "core/base/text.hpp"

#include <map>
#include <numeric>

namespace volute {
namespace {

using Ranks = std::map<std::uint64_t, std::size_t>;

Ranks rankCounter(const Scan& scan, std::uint64_t Readout::* counter) {
    Ranks ranks;
    for (const Readout& readout : scan.readouts) {
        ranks[readout.*counter] = 0;
    }
    std::size_t next = 0;
    for (auto& entry : ranks) {
        entry.second = next++;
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
    findings.note("slices-reordered", "Slices are stored by position; their counters run " + join(counters, ", ") + ".",
                  {}, counters.size());
}

} // namespace

Location Scan::locate(std::size_t sample) const {
    const Readout& readout = readoutAt(sample);
    return {readout.fileIndex, std::nullopt, sample - readout.first + readout.discardedBefore};
}

std::vector<std::size_t> Scan::runStarts(std::size_t dimensions) const {
    std::vector<std::size_t> starts;
    const bool flat = std::ranges::adjacent_find(readouts, [](const Readout& a, const Readout& b) {
                          return a.slice == b.slice && a.echo == b.echo && a.frame == b.frame;
                      }) == readouts.end();
    const auto stepTo = [&](std::size_t i) {
        const auto used = [&](const Point& k) { return Point{k[0], k[1], dimensions == 3 ? k[2] : 0}; };
        const double step = distance(used(trajectory[i]), used(trajectory[i - 1]));
        return std::isfinite(step) ? step : 0;
    };
    for (const Readout& readout : readouts) {
        starts.push_back(readout.first);
        if (!flat) {
            continue;
        }
        Array<double> steps;
        for (std::size_t i = readout.first + 1; i < readout.first + readout.samples; ++i) {
            steps.push_back(stepTo(i));
        }
        const double jump = 6 * quantile(steps, 0.8);
        for (std::size_t i = readout.first + 1; i < readout.first + readout.samples; ++i) {
            if (stepTo(i) > jump) {
                starts.push_back(i);
            }
        }
    }
    starts.push_back(sampleCount());
    return starts;
}

ImageGroups groupReadouts(const Scan& scan, Findings& findings) {
    Ranks slices = rankCounter(scan, &Readout::slice);
    const Ranks echoes = rankCounter(scan, &Readout::echo);
    const Ranks frames = rankCounter(scan, &Readout::frame);
    ImageGroups groups{slices.size(), echoes.size(), frames.size(), {}, slicePoses(scan, slices, findings)};
    if (groups.poses.size() > 1) {
        orderAlongNormal(groups.poses, slices, findings);
    }
    for (const Readout& readout : scan.readouts) {
        groups.imageOf.push_back(slices.at(readout.slice) +
                                 groups.slices * (echoes.at(readout.echo) + groups.echoes * frames.at(readout.frame)));
    }
    if (groups.count() > 1) {
        findings.note("several-images",
                      text("The scan holds {}, {} and {}; each is reconstructed on its own.",
                           counted(groups.slices, "slice"), counted(groups.echoes, "echo"),
                           counted(groups.frames, "frame")),
                      {}, groups.count());
    }
    return groups;
}

} // namespace volute
