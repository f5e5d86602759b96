#include "core/io/open_scan.hpp"

#include "core/io/arrays/array_file.hpp"
#include "core/io/arrays/cfl.hpp"
#include "core/io/formats.hpp"
#include "core/io/raw/array_content.hpp"
#include "core/io/raw/axis_roles.hpp"
#include "core/io/raw/pulseq/pulseq.hpp"
#include "core/io/raw/pulseq/signature.hpp"
#include "core/io/raw/readout_walk.hpp"
#include "core/io/raw/scan_sources.hpp"
#include "core/io/raw/side_arrays.hpp"

#include <filesystem>

namespace volute {

namespace {

/// The Pulseq file that the request names, or else the one beside the scan; empty if there is none.
std::string sequenceFor(const ScanRequest& request, const ArrayName& input, const std::optional<std::string>& hash) {
    if (request.trajectory.empty()) {
        return hash ? pulseq::findSequence(input.path, *hash) : "";
    }
    return !request.generator() && isFile(request.trajectory) && pulseq::isSequence(request.trajectory)
               ? request.trajectory
               : "";
}

Error missingSequence(const ArrayName& input, const std::string& hash) {
    const std::vector<std::string> beside = pulseq::sequencesBeside(input.path);
    std::string cause = hash.empty() ? "its header has no MD5 by which to find that file"
                                     : text("no .seq file beside it has the MD5 in its header, {}", hash);
    if (!hash.empty() && beside.size() == 1) {
        cause = text("{} beside it is another: the header has the MD5 {}", beside.front(), hash);
    }
    return refusal("a Pulseq sequence played it, so it carries no trajectory, and " + cause,
                   "Put the .seq file that the scanner ran beside it, or name that with [[traj FILE.seq]].");
}

Scan openWithSequence(const FileFormat& format, const std::string& path, const std::string& hash, ScanRequest request,
                      Findings& findings, Observer& observer) {
    const pulseq::SequenceScan sequence(path, findings);
    request.trajectory = path;
    request.takesAllRecords = true;
    Scan records = format.openRecords != nullptr
                       ? format.openRecords(ArrayName(request.input), request, findings, observer)
                       : openArrayOfEvents(request, sequence.sizes(), findings);
    records.hasHeader = format.openRecords != nullptr;
    request.axes.resize(records.hasHeader ? request.axes.size() : 0);
    Scan scan = sequence.layOver(std::move(records), request, hash, findings);
    request.trajectory.clear();
    completeRecordScan(scan, request, findings);
    return scan;
}

struct LoneTrajectory {
    explicit LoneTrajectory(const std::string& name) {
        const std::vector<StoredArray> arrays = candidatesIn(name);
        const auto readings = trajectoryReadings(arrays.front());
        if (arrays.size() > 1 || readings.empty() || readings.back().first.empty()) {
            throw refusal("one trajectory is needed, and the file holds " + describeArrays(arrays), trajectoryRemedy);
        }
        array = arrays.front();
        values = array.load();
        // Without data to tell, the components are the axis that is fastest in memory.
        const auto& [axes, components] = array.firstAxisFastest ? readings.front() : readings.back();
        match = {axes, mapped<std::vector<std::size_t>>(axes, &ArrayAxis::stride), components};
        std::ranges::for_each(match.data, [](ArrayAxis& axis) { axis.role = AxisRole::Readout; });
        const auto strideOf = [this](std::size_t axis) { return match.strides[axis]; };
        match.data[std::ranges::min(likelySampleAxes(values, match), {}, strideOf)].role = AxisRole::Sample;
    }

    StoredArray array;
    StoredValues values;
    Match match;
};

} // namespace

Scan openScan(const ScanRequest& request, Findings& findings, Observer& observer) {
    if (const std::string& word = request.trajectory;
        !word.empty() && !request.generator() && word.find_first_of("./") == std::string::npos) {
        if (std::error_code ignored; !std::filesystem::exists(filesNamedBy(word).front(), ignored)) {
            throw refusal(text("[[traj]] '{}' is neither a file nor a generator", word),
                          text("The generators are: {}.", join(allNames<Generator>(), ", ")));
        }
    }
    const ArrayName input(request.input);
    const FileFormat& format = recogniseFormat(input);
    const std::optional<std::string> hash = format.sequenceHash != nullptr ? format.sequenceHash(input) : std::nullopt;
    Scan scan;
    if (&format == &pulseqFormat && !request.trajectory.empty()) {
        throw pulseq::noSamplesIn(input.path);
    }
    if (const std::string sequence = sequenceFor(request, input, hash); !sequence.empty()) {
        scan = openWithSequence(format, sequence, hash.value_or(""), request, findings, observer);
    } else if (format.openRecords != nullptr) {
        scan = format.openRecords(input, request, findings, observer);
        scan.hasHeader = true;
        if (hash && request.trajectory.empty()) {
            missTrajectory(missingSequence(input, *hash), request, findings);
        }
        if (scan.hasSamples() && (!hash || !request.trajectory.empty())) {
            completeRecordScan(scan, request, findings);
        } else if (!scan.readouts.empty()) {
            applySelection(scan, request.selection, findings);
            applySplit(scan, request.split);
        }
    } else {
        scan = openArrayScan(request, findings);
    }
    scan.name = request.input;
    applyTrim(scan, request.trim, findings);
    applyMerge(scan, request.merge);
    return scan;
}

Scan openTrajectory(const std::string& name) {
    const LoneTrajectory lone(name);
    Scan scan;
    scan.name = name;
    scan.format = lone.array.formatName();
    scan.layout = "no samples";
    scan.coils = 0;
    scan.readouts = ReadoutWalk(lone.match.data).readouts();
    scan.readoutsInFile = scan.readouts.size();
    layTrajectory(scan, lone.array, lone.values, lone.match);
    return scan;
}

bool holdsOnlyTrajectory(const std::string& name) {
    try {
        const FileFormat& format = recogniseFormat(ArrayName(name));
        if (format.openRecords != nullptr) {
            return &format == &pulseqFormat;
        }
        const std::vector<StoredArray> arrays = joinPieces(openArrays(ArrayName(name)));
        return arrays.size() == 1 && !trajectoryReadings(arrays.front()).empty() && isSmoothPath(arrays.front());
    } catch (const Error&) {
        return false; // opening it as a scan says what is wrong
    }
}

std::size_t sampleAxisOfTrajectory(const std::string& name) {
    const LoneTrajectory lone(name);
    return std::ranges::find(lone.match.data, AxisRole::Sample, &ArrayAxis::role)->position;
}

std::vector<std::string> filesNamedBy(const std::string& name) {
    const std::string path = ArrayName(name).path;
    if (!cflFormat.recognises(ArrayName(name))) {
        return {path};
    }
    return {cflValuesFile(cflStem(path)), cflStem(path) + ".hdr"};
}

std::vector<std::string> filesOfScan(const std::string& name, bool withSequence) {
    std::vector<std::string> files = filesNamedBy(name);
    try {
        const ArrayName input(name);
        const FileFormat* format = formatWithCompanions(input);
        if (format != nullptr && format->filesOf != nullptr) {
            return format->filesOf(input);
        }
        if (const auto hash = format != nullptr && withSequence ? format->sequenceHash(input) : std::nullopt) {
            files.push_back(pulseq::findSequence(input.path, *hash));
        }
    } catch (const Error&) {
        return files; // opening it will say what is wrong
    }
    std::erase(files, "");
    return files;
}

} // namespace volute
