#include "core/io/open_scan.hpp"

#include "core/base/text.hpp"
#include "core/io/array_file.hpp"
#include "core/io/axis_roles.hpp"
#include "core/io/cfl.hpp"
#include "core/io/ismrmrd.hpp"
#include "core/io/readout_walk.hpp"

#include <filesystem>

namespace volute {
namespace {

/// Smaller arrays in a MAT file are parameters.
constexpr double fewestValues = 16;

const char* const trajectoryRemedy = "Give the trajectory of this scan with --traj FILE or FILE:NAME: real with an "
                                     "axis of 2 or 3 components, or complex as kx + i·ky.";

struct Pairing {
    StoredArray data;
    StoredArray trajectory;
    std::vector<Match> matches;
};

std::vector<StoredArray> candidatesIn(const std::string& name) {
    std::vector<StoredArray> arrays = openArrays(ArrayName(name));
    const auto isSmall = [](const StoredArray& array) { return array.count() < fewestValues; };
    if (!std::ranges::all_of(arrays, isSmall)) {
        std::erase_if(arrays, isSmall);
    }
    return arrays;
}

/// The one way to pick data and a trajectory whose shapes fit.
Pairing pairArrays(const std::vector<StoredArray>& data, const std::vector<StoredArray>& trajectories,
                   const std::function<Axes(const StoredArray&)>& axesOfData, const Error& noneFits) {
    std::vector<Pairing> pairings;
    for (const StoredArray& samples : data) {
        for (const StoredArray& trajectory : trajectories) {
            if (samples.label() == trajectory.label()) {
                continue;
            }
            if (std::vector<Match> matches = matchTrajectory(axesOfData(samples), trajectory); !matches.empty()) {
                pairings.push_back({samples, trajectory, std::move(matches)});
            }
        }
    }
    if (pairings.size() == 1) {
        return pairings.front();
    }
    if (pairings.empty()) {
        throw Error(noneFits);
    }
    std::vector<std::string> options(pairings.size());
    std::ranges::transform(pairings, options.begin(), [](const Pairing& p) {
        return p.data.describe() + " with --traj " + p.trajectory.describe();
    });
    throw refusal("more than one reading fits: " + join(options, "; or "), "Name the arrays as FILE:NAME.");
}

void addFiles(Scan& scan, const StoredArray& array) {
    for (const std::string& file : array.files) {
        if (std::ranges::count(scan.files, file) == 0) {
            scan.files.push_back(file);
        }
    }
}

void layTrajectory(Scan& scan, const StoredArray& array, const StoredValues& values, const Match& match) {
    scan.trajectoryColumns = match.components ? match.components->size : 2;
    scan.trajectory.clear();
    scan.trajectory.reserve(scan.sampleCount());
    ReadoutWalk(match.data).forEachSample(match.strides, [&](std::size_t offset) {
        scan.trajectory.push_back(trajectoryPoint(values, match, offset));
    });
    scan.layout += "; trajectory " + array.describe();
    addFiles(scan, array);
}

/// Weights run along the sample axis, and among axes of equal size they follow the trajectory's order.
std::optional<Match> matchWeights(const StoredArray& weights, const Axes& data) {
    std::vector<Match> matches = matchAxes(data, axesOf(weights));
    const auto sampleAxis =
        static_cast<std::size_t>(std::ranges::find(data, AxisRole::Sample, &Axis::role) - data.begin());
    std::erase_if(matches, [&](const Match& match) {
        return match.data.size() != data.size() ? match.data.size() < data.size() : match.strides[sampleAxis] == 0;
    });
    if (matches.size() > 1) {
        std::erase_if(matches, [](const Match& match) { return !match.inOrder; });
    }
    return matches.size() == 1 ? std::optional(matches.front()) : std::nullopt;
}

/// Lays the one array that fits over the readouts. Arrays that merely share the data's file need not fit.
void layWeights(Scan& scan, const std::vector<StoredArray>& arrays, const Axes& data, bool requested,
                Findings& findings) {
    std::vector<StoredArray> fitting;
    std::ranges::copy_if(arrays, std::back_inserter(fitting), [&](const StoredArray& array) {
        return (!array.isComplex || (requested && arrays.size() == 1)) && matchWeights(array, data);
    });
    if (fitting.size() != 1) {
        if (requested) {
            throw refusal(text("the weights need one real array that fits the data (", describeRoles(data),
                               "), and there ", arrays.size() == 1 ? "is " : "are ", describeArrays(arrays)),
                          "Give --density one weight for each sample, as FILE or FILE:NAME.");
        }
        if (fitting.size() > 1) {
            findings.note("weights-unused",
                          "Several arrays could be density weights, so none is used: " + describeArrays(fitting) + ".",
                          "Name one with --density FILE:NAME.");
        }
        return;
    }
    const StoredValues values = fitting.front().load();
    Match match = matchWeights(fitting.front(), data).value_or(Match{});
    if (match.data.size() > data.size()) {
        // Shaped weights beside a flat scan: they are read in their own memory order.
        match = {data, std::vector<std::size_t>(data.size())};
        std::ranges::transform(data, match.strides.begin(),
                               [](const Axis& axis) { return axis.role == AxisRole::Sample ? 1 : 0; });
        if (values.count != scan.readouts.front().samples) {
            throw refusal(fitting.front().describe() + " does not fit the data (" + describeRoles(data) + ")",
                          "Give the weights the trajectory's shape.");
        }
    }
    ReadoutWalk(data).forEachSample(match.strides, [&](std::size_t offset) {
        const std::complex<double> weight = values.at(offset);
        if (std::abs(weight.imag()) > 1e-6 * std::abs(weight.real())) {
            throw refusal(fitting.front().describe() + ": density weights must be real",
                          "Name the array that holds the weights.");
        }
        scan.weights.push_back(static_cast<float>(weight.real()));
    });
    scan.weightsName = fitting.front().label();
    addFiles(scan, fitting.front());
}

Scan openArrayScan(const ScanRequest& request, Findings& findings) {
    const std::vector<StoredArray> inFile = candidatesIn(ArrayName(request.input).path);
    std::vector<StoredArray> data = candidatesIn(request.input);
    const std::string contents = describeArrays(data);
    std::erase_if(data, [](const StoredArray& array) { return !array.isComplex; });
    if (data.empty()) {
        throw refusal("k-space data is complex, and the input holds " + contents,
                      "Give the file with the samples as the input, and the trajectory with --traj.");
    }
    const bool separate = !request.trajectory.empty();
    const std::vector<StoredArray> trajectories = separate ? candidatesIn(request.trajectory) : inFile;
    const Error noneFits =
        refusal(separate ? text("the shapes do not match: no trajectory in ", describeArrays(trajectories),
                                " fits the data ", describeArrays(data))
                         : "holds no trajectory that fits its data; it has " + describeArrays(inFile),
                trajectoryRemedy);
    // --axes describes the data, so it cannot be applied before that is known.
    Pairing pairing = pairArrays(
        data, trajectories,
        [&](const StoredArray& array) {
            return statedAxes(array, data.size() == 1 ? request.axes : std::vector<AxisRole>{});
        },
        noneFits);
    pairing = pairArrays(
        {pairing.data}, {pairing.trajectory}, [&](const StoredArray& array) { return statedAxes(array, request.axes); },
        noneFits);

    requireMemory(pairing.data.count() * sizeof(Complex), "reading it", "Use a machine with more memory.");
    const StoredValues points = pairing.trajectory.load();
    const bool bothBart =
        pairing.data.format == StoredArray::Format::Cfl && pairing.trajectory.format == StoredArray::Format::Cfl;
    const Match match = resolveAxes(std::move(pairing.matches), points, bothBart, findings);
    const ReadoutWalk walk(match.data);
    Scan scan;
    scan.format = pairing.data.formatName();
    scan.layout = text(pairing.data.describe(), " as (", describeRoles(match.data), ")");
    scan.coils = walk.coils();
    scan.readouts = walk.readouts();
    scan.readSamples = [walk, load = pairing.data.load](const Scan& /*scan*/, std::span<Complex> out,
                                                        Observer& observer) {
        walk.readSamples(load(), out, observer);
    };
    addFiles(scan, pairing.data);
    if (request.axes.empty()) {
        findings.note("axes", "The data's axes are read as (" + describeRoles(match.data) + ").",
                      "If one of them counts slices, echoes or frames, say so with --axes.");
    }
    layTrajectory(scan, pairing.trajectory, points, match);

    std::vector<StoredArray> weights = request.weights.empty() ? inFile : candidatesIn(request.weights);
    std::erase_if(weights, [&](const StoredArray& array) {
        return request.weights.empty() && array.label() == pairing.trajectory.label();
    });
    layWeights(scan, weights, match.data, !request.weights.empty(), findings);
    return scan;
}

/// The kept samples of the imaging readouts as an array that side files can be laid over.
StoredArray asArray(const Scan& scan, Axes& axes) {
    const std::size_t samples = scan.readouts.front().samples;
    StoredArray array{.files = {scan.name},
                      .name = "readouts",
                      .shape = {scan.sampleCount()},
                      .firstAxisFastest = false,
                      .isComplex = true};
    if (scan.readouts.size() > 1 &&
        std::ranges::all_of(scan.readouts, [&](const Readout& readout) { return readout.samples == samples; })) {
        array.shape = {scan.readouts.size(), samples};
    }
    axes = statedAxes(array, array.shape.size() == 2 ? std::vector{AxisRole::Readout, AxisRole::Sample}
                                                     : std::vector{AxisRole::Sample});
    return array;
}

Scan openIsmrmrdScan(const ScanRequest& request, Findings& findings, Observer& observer) {
    if (!request.axes.empty()) {
        throw refusal("--axes does not apply to ISMRMRD, whose readouts carry their own counters", "Leave --axes out.");
    }
    const ArrayName input(request.input);
    Scan scan = openIsmrmrd(input.path, input.name, request.trajectory.empty(), findings, observer);
    if (request.trajectory.empty() && scan.trajectory.empty()) {
        throw refusal(text("its ", counted(scan.readouts.size(), "imaging readout"), " of ",
                           scan.readouts.front().samples, " samples carry no trajectory"),
                      trajectoryRemedy);
    }
    if (request.trajectory.empty() && request.weights.empty()) {
        return scan;
    }
    Axes axes;
    const StoredArray readouts = asArray(scan, axes);
    if (!request.trajectory.empty()) {
        const std::vector<StoredArray> trajectories = candidatesIn(request.trajectory);
        Pairing pairing = pairArrays(
            {readouts}, trajectories, [&](const StoredArray& /*array*/) { return axes; },
            refusal(text("the shapes do not match: no trajectory in ", describeArrays(trajectories),
                         " fits its imaging readouts (", describeRoles(axes), ")"),
                    trajectoryRemedy));
        const StoredValues points = pairing.trajectory.load();
        layTrajectory(scan, pairing.trajectory, points,
                      resolveAxes(std::move(pairing.matches), points, false, findings));
    }
    if (!request.weights.empty()) {
        layWeights(scan, candidatesIn(request.weights), axes, true, findings);
    }
    return scan;
}

} // namespace

Scan openScan(const ScanRequest& request, Findings& findings, Observer& observer) {
    const bool isIsmrmrd = recogniseFormat(ArrayName(request.input).path) == FileFormat::Hdf5;
    Scan scan = isIsmrmrd ? openIsmrmrdScan(request, findings, observer) : openArrayScan(request, findings);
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
    std::ranges::transform(axes, match.strides.begin(), &Axis::stride);
    std::ranges::for_each(match.data, [](Axis& axis) { axis.role = AxisRole::Readout; });
    std::ranges::min_element(match.data, {}, &Axis::stride)->role = AxisRole::Sample;
    Scan scan;
    scan.name = name;
    scan.readouts = ReadoutWalk(match.data).readouts();
    layTrajectory(scan, arrays.front(), arrays.front().load(), match);
    return scan;
}

std::vector<std::string> filesNamedBy(const std::string& name) {
    const std::string path = ArrayName(name).path;
    std::error_code ignored;
    if (cflStem(path) == path &&
        (std::filesystem::is_regular_file(path, ignored) || !std::filesystem::exists(path + ".cfl", ignored))) {
        return {path};
    }
    return {cflStem(path) + ".cfl", cflStem(path) + ".hdr"};
}

} // namespace volute
