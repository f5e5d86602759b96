#include "core/io/raw/scan_sources.hpp"

#include "core/base/text.hpp"
#include "core/io/arrays/array_file.hpp"
#include "core/io/raw/axis_roles.hpp"
#include "core/io/raw/side_arrays.hpp"
#include "core/trajectory/stated_centres.hpp"

#include <map>
#include <set>
#include <utility>

namespace volute {
namespace {

/// One way in which the rows of a side array may belong to the readouts.
struct Rows {
    std::string covers;
    /// By index in the file.
    std::map<std::size_t, std::size_t> rowOf;
    /// A scan of the rows alone, which the array is laid over.
    Scan table;
    bool withDiscarded = false;

    [[nodiscard]] StoredArray asArray() const {
        const std::size_t samples = table.readouts.front().samples;
        const bool even = table.readouts.size() > 1 && !table.varies(&Readout::samples);
        return {.files = {table.name},
                .name = "readouts",
                .shape = even ? std::vector{table.readouts.size(), samples} : std::vector{table.sampleCount()},
                .firstAxisFastest = false,
                .isComplex = true,
                .roles = even ? std::vector{AxisRole::Readout, AxisRole::Sample} : std::vector{AxisRole::Sample}};
    }

    template <class T> [[nodiscard]] Array<T> overScan(const Array<T>& values, const Scan& scan) const {
        Array<T> laid;
        laid.reserve(scan.sampleCount());
        for (const Readout& readout : scan.readouts) {
            const std::size_t start =
                table.readouts[rowOf.at(readout.fileIndex)].first + (withDiscarded ? readout.discardedBefore : 0);
            std::copy_n(&values[start], readout.samples, std::back_inserter(laid));
        }
        return laid;
    }
};

/// Nothing unless readouts that share a row have the same length. Rows that no readout has get the first's.
std::optional<Rows> rowsFrom(std::span<const Readout> readouts, const std::vector<std::size_t>& places,
                             std::size_t count, bool withDiscarded) {
    const auto lengthOf = [&](const Readout& readout) {
        return withDiscarded ? readout.storedSamples() : readout.samples;
    };
    Rows rows{.withDiscarded = withDiscarded};
    std::vector<std::size_t> lengths(count);
    for (std::size_t i = 0; i < readouts.size(); ++i) {
        rows.rowOf[readouts[i].fileIndex] = places[i];
        if (const std::size_t before = std::exchange(lengths[places[i]], lengthOf(readouts[i]));
            before != 0 && before != lengthOf(readouts[i])) {
            return std::nullopt;
        }
    }
    for (const std::size_t length : lengths) {
        rows.table.readouts.push_back(
            {.first = rows.table.sampleCount(), .samples = length != 0 ? length : lengthOf(readouts.front())});
    }
    return rows;
}

/// Calls `lay` with each way in turn, the plainest first, until it returns true. `all` are the imaging readouts.
bool tryRows(const Scan& scan, const std::vector<Readout>& all, const ReadoutSelection& selection,
             const std::function<bool(Rows&)>& lay) {
    const auto attempt = [&](std::span<const Readout> readouts, const std::vector<std::size_t>& places,
                             std::size_t count, const std::string& covers) {
        for (const bool withDiscarded : {false, true}) {
            if (auto rows = rowsFrom(readouts, places, count, withDiscarded)) {
                rows->table.name = scan.name;
                rows->covers = covers + (withDiscarded ? ", discarded samples included" : "");
                if (lay(*rows)) {
                    return true;
                }
            }
        }
        return false;
    };
    std::vector<Readout> inRange;
    std::ranges::copy_if(all, std::back_inserter(inRange),
                         [&](const Readout& readout) { return selection.inRange(readout.fileIndex); });
    const std::array<std::pair<std::span<const Readout>, const char*>, 3> lists{
        {{inRange, selection.range ? "the selected readouts" : "the imaging readouts"},
         {all, "the imaging readouts"},
         {scan.readouts, "the selected readouts"}}};
    for (const auto& [grouping, of] : {std::pair(Grouping::Scan, ""),
                                       {Grouping::Image, " of each image"},
                                       {Grouping::Partition, " of each partition"}}) {
        for (const auto& [readouts, which] : lists) {
            const Ranking ranking(readouts, grouping);
            const std::size_t count = ranking.groupSize.front();
            if (std::ranges::count(ranking.groupSize, count) == std::ssize(readouts) &&
                attempt(readouts, ranking.place, count, text("{}{}", which, of))) {
                return true;
            }
        }
    }
    auto indices = mapped<std::vector<std::size_t>>(all, &Readout::fileIndex);
    return attempt(all, indices, scan.readoutsInFile, "every readout of the file");
}

/// "2000 of 64 samples, 30 of 512 samples"
std::string describeLengths(const Scan& scan) {
    std::map<std::size_t, std::size_t> counts;
    std::ranges::for_each(scan.readouts, [&](const Readout& readout) { ++counts[readout.samples]; });
    if (counts.size() > 4) {
        return text("{} of {} to {} samples", scan.readouts.size(), counts.begin()->first, counts.rbegin()->first);
    }
    return join(counts, ", ", [](const auto& length) { return text("{} of {} samples", length.second, length.first); });
}

void laySideTrajectory(Scan& scan, const std::vector<Readout>& all, const ScanRequest& request, Findings& findings) {
    const std::vector<StoredArray> trajectories = candidatesIn(request.trajectory);
    const auto lay = [&](Rows& rows) {
        auto pairing =
            pairArrays({rows.asArray()}, trajectories, [](const StoredArray& array) { return statedAxes(array, {}); });
        // One readout's points would otherwise be repeated for all, as if the arms of a spiral did not turn.
        const auto repeats = [](const Match& match) { return std::ranges::count(match.strides, 0) > 0; };
        if (pairing && std::ranges::all_of(pairing->matches, repeats)) {
            return false;
        }
        if (pairing) {
            std::erase_if(pairing->matches, repeats);
            const StoredValues points = pairing->trajectory.load();
            const Match match = resolveAxes(std::move(pairing->matches), pairing->data, points, false, findings);
            layTrajectory(rows.table, pairing->trajectory, points, match);
            scan.trajectory = rows.overScan(rows.table.trajectory, scan);
            scan.trajectoryColumns = rows.table.trajectoryColumns;
            scan.layout += rows.table.layout + " for " + rows.covers;
            noteColumnsLeftOut(pairing->trajectory, findings);
            if (request.weights.empty()) {
                layWeights(rows.table, weightColumns(trajectories), statedAxes(rows.asArray(), {}), false, findings,
                           match.inOrder || !match.reshaped);
            }
            if (!rows.table.weights.empty()) {
                scan.weights = rows.overScan(rows.table.weights, scan);
                scan.weightsName = rows.table.weightsName;
            }
        }
        return pairing.has_value();
    };
    if (!tryRows(scan, all, request.selection, lay)) {
        throw refusal(
            text("the shapes do not match: no trajectory in {} fits its imaging readouts ({})",
                 describeArrays(trajectories), describeLengths(scan)),
            "Give a trajectory for all readouts or for those of one image, or select its readouts with [[readouts]].");
    }
}

void laySideWeights(Scan& scan, const std::vector<Readout>& all, const ScanRequest& request, Findings& findings) {
    const std::vector<StoredArray> arrays = candidatesIn(request.weights);
    const auto lay = [&](Rows& rows) {
        const ArrayAxes axes = statedAxes(rows.asArray(), {});
        if (!anyFitsAsWeights(arrays, axes)) {
            return false;
        }
        layWeights(rows.table, arrays, axes, true, findings);
        scan.weights = rows.overScan(rows.table.weights, scan);
        scan.weightsName = rows.table.weightsName;
        return true;
    };
    if (!tryRows(scan, all, request.selection, lay)) {
        throw refusal(
            text("no weights in {} fit its imaging readouts ({})", describeArrays(arrays), describeLengths(scan)),
            "Give [[density]] one weight for each sample, as FILE or FILE:NAME.");
    }
}

/// For readouts without a trajectory. Of the header's types, only these two say all that is needed.
std::optional<Generator> generatorFromHeader(const Scan& scan, const ScanRequest& request, Findings& findings) {
    const std::string& type = scan.encoding.type;
    if (type == "cartesian") {
        return Generator::Cartesian;
    }
    if (!scan.encoding.spiral.empty()) {
        return Generator::Spiral;
    }
    const bool spokes = type == "radial" || type == "goldenangle";
    missTrajectory(
        refusal(text("its imaging readouts ({}) carry no trajectory{}", describeLengths(scan),
                     type.empty() ? "" : text(", and the header calls it only '{}'", type)),
                spokes ? Remedy("Give it with [[traj FILE]], or name the order of the spokes: [[traj radial]], golden, "
                                "tiny-golden, stack-of-stars or koosh.",
                                {setting("traj", "radial"), setting("traj", "golden"), setting("traj", "tiny-golden")})
                       : trajectoryRemedy),
        request, findings);
    return std::nullopt;
}

void noteCombined(const Scan& scan, Findings& findings) {
    std::set<std::size_t> averages;
    std::size_t discarded = 0;
    for (const Readout& readout : scan.readouts) {
        averages.insert(readout.average);
        discarded += readout.storedSamples() - readout.samples;
    }
    if (averages.size() > 1) {
        findings.note("averages-combined", text("The scan's {} averages are combined.", averages.size()), {},
                      averages.size());
    }
    if (scan.varies(&Readout::segment)) {
        findings.note("segments-combined", "The scan's segments are combined.",
                      "If they are different images, select one with [[readouts]].");
    }
    if (discarded > 0) {
        findings.note("samples-discarded",
                      text("The ends of the readouts have {} to be discarded.", counted(discarded, "sample")), {},
                      discarded);
    }
}

} // namespace

void missTrajectory(const Error& error, const ScanRequest& request, Findings& findings) {
    if (!request.onlyToDescribe) {
        throw Error(error);
    }
    findings.note("no-trajectory", text("The scan cannot be reconstructed yet: {}.", error.what()), error.remedy());
}

void completeRecordScan(Scan& scan, const ScanRequest& request, Findings& findings) {
    if (!request.axes.empty()) {
        throw refusal(text("[[axes]] does not apply to {}, whose readouts carry their own counters", scan.format),
                      "Leave [[axes]] out.");
    }
    const bool sideTrajectory = !request.trajectory.empty() && !request.generator();
    // Before the selection, so that leaving a readout out does not move the others.
    if (!sideTrajectory && scan.trajectory.empty()) {
        const std::optional<Generator> named = request.generator();
        if (const auto generator = named ? named : generatorFromHeader(scan, request, findings)) {
            settleReversedCentres(scan, findings);
            applySplit(scan, request.split);
            generateTrajectory(scan, *generator, request.generation, findings);
        }
    }
    const std::vector<Readout> all =
        sideTrajectory || !request.weights.empty() ? scan.readouts : std::vector<Readout>{};
    applySelection(scan, request.selection, findings);
    noteCombined(scan, findings);
    if (sideTrajectory) {
        laySideTrajectory(scan, all, request, findings);
        if (const auto reversed = std::ranges::count_if(scan.readouts, &Readout::reversed); reversed > 0) {
            findings.note("flags-unused",
                          text("The flag on {} is not applied to a trajectory from a file.",
                               counted(static_cast<std::size_t>(reversed), "reversed readout")),
                          "That must list their points in the order in which the samples are stored.");
        }
    }
    if (!request.weights.empty()) {
        laySideWeights(scan, all, request, findings);
    }
    if (scan.generator.empty()) {
        applySplit(scan, request.split);
    }
}

} // namespace volute
