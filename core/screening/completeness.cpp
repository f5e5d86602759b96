#include "core/screening/completeness.hpp"

#include "core/base/text.hpp"
#include "core/data/selection.hpp"
#include "core/screening/screening.hpp"

#include <numeric>
#include <set>

namespace volute {
namespace {

std::size_t counterOf(const Readout& readout, std::string_view name) {
    for (const auto& [own, value] : {std::pair<std::string_view, std::size_t>("line", readout.line),
                                     {"partition", readout.partition},
                                     {"slice", readout.slice},
                                     {"echo", readout.echo},
                                     {"phase", readout.phase},
                                     {"repetition", readout.repetition},
                                     {"set", readout.set}}) {
        if (own == name) {
            return value;
        }
    }
    return readout.average;
}

/// How many of a counter's stated values the scan has.
struct Presence {
    std::size_t found;
    std::size_t stated;
    /// Between neighbours, which an accelerated scan makes larger than 1.
    std::size_t step = 1;
};

std::optional<Presence> presenceOf(const Scan& scan, const std::string& name, const CounterLimit& limit) {
    std::set<std::size_t> values;
    std::ranges::for_each(scan.readouts, [&](const Readout& readout) { values.insert(counterOf(readout, name)); });
    Presence extent{values.size(), limit.most - limit.least + 1};
    if (name != "line" && name != "partition") {
        return extent;
    }
    if (values.size() == 1) {
        return std::nullopt; // the trajectory, and not the counter, says where they lie
    }
    for (auto value = std::next(values.begin()); value != values.end(); ++value) {
        extent.step = std::max(extent.step, *value - *std::prev(value));
    }
    extent.found = *values.rbegin() - *values.begin() + 1;
    return extent;
}

/// The place in its run from which one component is zero to the end, having jumped there.
std::optional<std::size_t> dropToZero(std::span<const Point> run, std::size_t axis, double radiansPerCell) {
    std::size_t first = run.size();
    while (first > 0 && run[first - 1][axis] == 0) {
        --first;
    }
    if (first < 2 || run.size() - first < 2) {
        return std::nullopt;
    }
    const double jump = std::abs(run[first - 1][axis]);
    return jump > 2 * radiansPerCell && jump > 4 * distance(run[first - 1], run[first - 2]) ? std::optional(first)
                                                                                            : std::nullopt;
}

/// With no gradient, as in a navigator, the signal changes little from sample to sample and has no echo.
bool hasEcho(const Trajectory& trajectory, std::size_t run, const SampleStore& samples, ThreadPool& pool) {
    Array<std::size_t> positions;
    for (std::size_t position = trajectory.runStart[run]; position < trajectory.runStart[run + 1]; ++position) {
        positions.insert(positions.end(), trajectory.isUsed(position) ? 1 : 0, position);
    }
    const Array<Complex> rows = samples.scaledRows(positions, pool);
    std::vector<double> powers(positions.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
        powers[i / samples.coils()] += squaredMagnitude(rows[i]);
    }
    return !powers.empty() && std::ranges::max(powers) * static_cast<double>(powers.size()) >
                                  6 * std::reduce(powers.begin(), powers.end());
}

} // namespace

void checkCompleteness(const Scan& scan, const Binning& byCounters, bool fillsKSpace, Findings& findings) {
    std::map<std::string, Presence> extents;
    for (const auto& [name, limit] : scan.encoding.limits) {
        if (const auto extent = presenceOf(scan, name, limit)) {
            extents.emplace(name, *extent);
        }
    }
    // Some writers give the count as the maximum, which the lines then show.
    const auto lines = extents.find("line");
    const std::size_t slack = lines != extents.end() && lines->second.found + 1 == lines->second.stated ? 1 : 0;
    std::vector<std::string> parts;
    bool isHarmless = fillsKSpace;
    Remedy remedy("If the scan was not aborted, copy or convert it again, or correct the header.");
    for (const auto& [name, extent] : extents) {
        const bool isEncoding = name == "line" || name == "partition";
        if (extent.found + (isEncoding ? 2 * extent.step - 1 : slack) < extent.stated) {
            isHarmless = isHarmless && isEncoding;
            parts.push_back(text("{} of the {} {}{}", extent.found, extent.stated, name, name == "echo" ? "es" : "s"));
            const bool goesRound = scan.generator == "radial-360" || scan.generator == "centre-out";
            if (name == "line" && (goesRound || scan.generator == "radial" || scan.generator == "stack-of-stars")) {
                const std::string degrees = exact((goesRound ? 360 : 180) / static_cast<double>(extent.stated));
                remedy = {text("If it was aborted, its spokes need [[spoke-angle {}]].", degrees),
                          {setting("spoke-angle", degrees)}};
            }
        }
    }
    if (!parts.empty()) {
        const std::string message = text("The scan has only {} that its header states.", join(parts, " and "));
        isHarmless ? findings.note("scan-incomplete", message + " They fill k-space all the same.")
                   : findings.warn("scan-incomplete", message, remedy);
        return;
    }
    const std::size_t last = byCounters.binOfReadouts(scan).back();
    const std::size_t usual = byCounters.bins.front().readouts.size();
    const std::size_t own = byCounters.bins[last].readouts.size();
    const auto full = static_cast<std::size_t>(
        std::ranges::count(byCounters.bins, usual, [](const Bin& bin) { return bin.readouts.size(); }));
    if (full >= 2 && 2 * full > byCounters.bins.size() && own + 1 < usual && 10 * own < 9 * usual) {
        findings.warn("scan-incomplete",
                      text("The last image, {}, has {} where most have {}.", byCounters.axes.describe(last),
                           counted(own, "readout"), usual),
                      "Check whether the scan stopped early.", 1, {scan.readouts.back().fileIndex});
    }
}

void screenZeroedPoints(const Scan& scan, const SampleStore& samples, Trajectory& trajectory, ThreadPool& pool,
                        Findings& findings) {
    Tally zeroed;
    std::optional<bool> blankRunsHaveEchoes;
    for (std::size_t run = 0; run < trajectory.runs(); ++run) {
        const std::size_t begin = trajectory.runStart[run];
        const auto points =
            std::span<const Point>(trajectory.points).subspan(begin, trajectory.runStart[run + 1] - begin);
        std::size_t first = points.size();
        for (std::size_t axis = 0; axis < trajectory.dimensions(); ++axis) {
            const double radiansPerCell = 2 * pi / static_cast<double>(trajectory.encodedMatrix[axis]);
            first = std::min(first, dropToZero(points, axis, radiansPerCell).value_or(first));
        }
        if (points.size() >= 8 &&
            std::ranges::all_of(points, [](const Point& k) { return k[0] == 0 && k[1] == 0 && k[2] == 0; })) {
            blankRunsHaveEchoes = blankRunsHaveEchoes ? *blankRunsHaveEchoes : hasEcho(trajectory, run, samples, pool);
            first = *blankRunsHaveEchoes ? 0 : first;
        }
        for (std::size_t position = begin + first; position < begin + points.size(); ++position) {
            if (trajectory.isUsed(position)) {
                zeroed.add(scan, position);
                trajectory.states[position] = PointState::BadCoordinate;
            }
        }
    }
    reportTally(findings, "trajectory-zeros", zeroed,
                text("The trajectory drops to zero at {} that belong elsewhere", counted(zeroed.count, "point")),
                "each is left out", "If that is no padding, the file was cut short: copy it again.", nullptr);
}

} // namespace volute
