#include "core/io/open_scan.hpp"

#include "core/io/arrays/array_file.hpp"
#include "core/io/arrays/cfl.hpp"
#include "core/io/formats.hpp"
#include "core/io/raw/readout_walk.hpp"
#include "core/io/raw/scan_sources.hpp"
#include "core/io/raw/side_arrays.hpp"

#include <filesystem>

namespace volute {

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
    Scan scan;
    if (format.openRecords != nullptr) {
        scan = format.openRecords(input, request, findings, observer);
        scan.hasHeader = true;
        completeRecordScan(scan, request, findings);
    } else {
        scan = openArrayScan(request, findings);
    }
    scan.name = request.input;
    return scan;
}

Scan openTrajectory(const std::string& name) {
    const std::vector<StoredArray> arrays = candidatesIn(name);
    const auto readings = trajectoryReadings(arrays.front());
    if (arrays.size() > 1 || readings.empty() || readings.back().first.empty()) {
        throw refusal("one trajectory is needed, and the file holds " + describeArrays(arrays), trajectoryRemedy);
    }
    // Without data to tell, the components are the axis that is fastest in memory.
    const auto& [axes, components] = arrays.front().firstAxisFastest ? readings.front() : readings.back();
    Match match{axes, std::vector<std::size_t>(axes.size()), components};
    std::ranges::transform(axes, match.strides.begin(), &ArrayAxis::stride);
    std::ranges::for_each(match.data, [](ArrayAxis& axis) { axis.role = AxisRole::Readout; });
    std::ranges::min_element(match.data, {}, &ArrayAxis::stride)->role = AxisRole::Sample;
    Scan scan;
    scan.name = name;
    scan.readouts = ReadoutWalk(match.data).readouts();
    layTrajectory(scan, arrays.front(), arrays.front().load(), match);
    return scan;
}

std::vector<std::string> filesNamedBy(const std::string& name) {
    const std::string path = ArrayName(name).path;
    if (!cflFormat.recognises(ArrayName(name))) {
        return {path};
    }
    return {cflValuesFile(cflStem(path)), cflStem(path) + ".hdr"};
}

} // namespace volute
