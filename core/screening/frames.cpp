#include "core/screening/frames.hpp"

#include "core/base/text.hpp"

#include <utility>

namespace volute {
namespace {

/// For each readout its kz, if that is constant along all of them; and else 0.
std::vector<long> partitionKeys(const Scan& scan, const CheckedTrajectory& trajectory) {
    std::vector<long> keys;
    for (const Readout& readout : scan.readouts) {
        std::optional<long> own;
        for (const Point& k : std::span(trajectory.points).subspan(readout.first, readout.samples)) {
            if (!(std::abs(k[2]) < 2 * pi)) {
                continue;
            }
            const long key = std::lround(k[2] * 1e4);
            if (own.value_or(key) != key) {
                return std::vector<long>(scan.readouts.size());
            }
            own = key;
        }
        keys.push_back(own.value_or(0));
    }
    return keys;
}

} // namespace

void regroupFrames(const Scan& scan, const CheckedTrajectory& trajectory, std::size_t perFrame, ImageGroups& groups,
                   Findings& findings) {
    const std::size_t series = groups.slices * groups.echoes;
    const std::vector<long> keys = partitionKeys(scan, trajectory);
    std::map<std::pair<std::size_t, long>, std::size_t> counts;
    std::vector<std::size_t> frameOf;
    std::size_t most = 0;
    for (std::size_t readout = 0; readout < scan.readouts.size(); ++readout) {
        std::size_t& count = counts[{groups.imageOf[readout] % series, keys[readout]}];
        frameOf.push_back(count++ / perFrame);
        most = std::max(most, count);
    }
    if (most < perFrame) {
        throw refusal(
            text("[[readouts-per-frame]] is {}, and an image has only {}", perFrame, counted(most, "readout")),
            "Give a smaller number.");
    }
    const std::size_t before = std::exchange(groups.frames, most / perFrame);
    std::size_t leftOut = 0;
    for (std::size_t readout = 0; readout < scan.readouts.size(); ++readout) {
        const bool used = frameOf[readout] < groups.frames;
        groups.imageOf[readout] =
            used ? groups.imageOf[readout] % series + series * frameOf[readout] : ImageGroups::none;
        leftOut += used ? 0 : 1;
    }
    findings.note("frames-regrouped",
                  text("The readouts make {} of {}{}{}", counted(groups.frames, "frame"), perFrame,
                       before > 1 ? text(", in place of the file's {}", before) : "",
                       leftOut > 0 ? text("; the last {} do not fill one and are left out.", leftOut) : "."),
                  {}, groups.frames);
}

} // namespace volute
