#include "core/io/raw/scan_sources.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/arrays/array_file.hpp"
#include "core/io/arrays/hdf5_arrays.hpp"
#include "core/io/raw/axis_roles.hpp"
#include "core/io/raw/side_arrays.hpp"

namespace volute {
namespace {

/// The axis of size 2 that holds a real array's real and imaginary parts, if it has one.
std::optional<std::size_t> partsAxis(const StoredArray& array, const std::vector<AxisRole>& roles) {
    ArrayAxes axes = axesOf(array);
    const auto named = static_cast<std::size_t>(std::ranges::find(roles, AxisRole::Parts) - roles.begin());
    if (named < roles.size() && roles.size() == array.shape.size()) {
        std::erase_if(axes, [&](const ArrayAxis& axis) { return axis.position != named; });
    } else if (named < roles.size() && roles.size() == axes.size()) {
        axes = {axes[named]};
    }
    std::erase_if(axes, [](const ArrayAxis& axis) { return axis.size != 2; });
    if (axes.size() > 1) {
        throw refusal(array.describe() + ": more than one axis could hold the real and imaginary parts",
                      "Name each axis with [[axes]], and call that one 'complex'.");
    }
    return axes.empty() ? std::nullopt : std::optional(axes.front().position);
}

Error notComplex(const std::vector<StoredArray>& arrays) {
    return refusal("k-space data is complex, and the input holds " + describeArrays(arrays),
                   "Give the file with the samples as the input, and the trajectory with [[traj]]. Real and imaginary "
                   "parts may lie along an axis of size 2. MATLAB's cells and arrays of structs are not read.");
}

/// The complex arrays; if there are none, the real ones that can be read as complex.
std::vector<StoredArray> dataCandidates(const ScanRequest& request, const std::vector<StoredArray>& inFile) {
    const std::vector<StoredArray> arrays =
        ArrayName(request.input).name.empty() ? inFile : candidatesIn(request.input);
    std::vector<StoredArray> data;
    std::ranges::copy_if(arrays, std::back_inserter(data), &StoredArray::isComplex);
    if (!data.empty()) {
        return data;
    }
    for (const StoredArray& array : arrays) {
        if (const auto position = partsAxis(array, request.axes)) {
            data.push_back(complexAlong(array, *position));
        }
    }
    if (data.empty()) {
        throw notComplex(arrays);
    }
    return data;
}

/// With no trajectory yet.
Scan scanOver(const StoredArray& data, const ArrayAxes& axes, const ScanRequest& request, Findings& findings) {
    const auto sizeOf = [&](AxisRole role) {
        double size = 1;
        std::ranges::for_each(
            axes, [&](const ArrayAxis& axis) { size *= axis.role == role ? static_cast<double>(axis.size) : 1; });
        return size;
    };
    const double samples = data.count() / sizeOf(AxisRole::Coil);
    limits::requireScanSize(samples, samples / sizeOf(AxisRole::Sample), sizeOf(AxisRole::Coil), data.label());
    requireMemory(samples * (sizeof(Point) + sizeof(Readout) / sizeOf(AxisRole::Sample)), "reading it");
    const ReadoutWalk walk(axes);
    Scan scan{.format = data.formatName(),
              .layout = text("{} as ({})", data.describe(), describeRoles(axes)),
              .coils = walk.coils(),
              .readouts = walk.readouts()};
    scan.readoutsInFile = scan.readouts.size();
    scan.readSamples = sampleReader(data, walk);
    scan.unpackingBytes = data.plain ? 0 : data.bytesToLoad();
    if (request.axes.empty()) {
        findings.note("axes", text("The data's axes are read as ({}).", describeRoles(axes)),
                      "If one of them counts slices, echoes or frames, say so with [[axes]].");
    }
    return scan;
}

std::vector<StoredArray> weightCandidates(const ScanRequest& request, std::vector<StoredArray> inFile,
                                          const std::vector<std::string>& taken) {
    std::erase_if(inFile, [&](const StoredArray& array) { return std::ranges::count(taken, array.label()) > 0; });
    return request.weights.empty() ? inFile : candidatesIn(request.weights);
}

void requireOneArray(const std::vector<StoredArray>& data) {
    if (data.size() > 1) {
        throw refusal("more than one array could be the data: " + describeArrays(data),
                      "Name it as [[input FILE:NAME]].");
    }
}

/// The samples are on the axis that is as long as an event, or else on the fastest. The coils are on the one without
/// which the array has the sequence's samples; nothing if no axis can be that. Of several others, one that is as long
/// as the sequence's slices, echoes or partitions counts those.
std::optional<ArrayAxes> axesOfEvents(ArrayAxes axes, const StoredArray& data, std::size_t total,
                                      const EventSizes& events, Findings& findings) {
    using enum AxisRole;
    std::ranges::sort(axes, {}, &ArrayAxis::stride);
    const auto has = [&](AxisRole role) { return std::ranges::count(axes, role, &ArrayAxis::role) > 0; };
    const auto openOfSize = [&](double size) {
        std::vector<ArrayAxis*> found;
        for (ArrayAxis& axis : axes) {
            found.insert(found.end(), !axis.role && static_cast<double>(axis.size) == size ? 1 : 0, &axis);
        }
        return found;
    };
    double coils = data.count() / static_cast<double>(total);
    std::ranges::for_each(
        axes, [&](const ArrayAxis& axis) { coils /= axis.role == Coil ? static_cast<double>(axis.size) : 1; });
    const std::vector<ArrayAxis*> coilAxes = openOfSize(coils);
    if (coils != 1 && coilAxes.empty() && !has(Sample)) {
        return std::nullopt;
    }
    if (!coilAxes.empty()) {
        coilAxes.back()->role = Coil;
    }
    const std::vector<ArrayAxis*> sampleAxes =
        has(Sample) ? std::vector<ArrayAxis*>() : openOfSize(static_cast<double>(events.longest));
    if (!sampleAxes.empty()) {
        sampleAxes.front()->role = Sample;
    }
    const auto isOpen = [](const ArrayAxis& axis) { return !axis.role; };
    for (const auto& [role, size] : events.axes) {
        const std::vector<ArrayAxis*> alike = openOfSize(static_cast<double>(size));
        if (has(Sample) && !has(role) && alike.size() == 1 && std::ranges::count_if(axes, isOpen) > 1 &&
            std::ranges::count(events.axes, size, &std::pair<const AxisRole, std::size_t>::second) == 1) {
            alike.front()->role = role;
        }
    }
    const bool isOrderGuessed = std::ranges::count_if(axes, isOpen) > (has(Sample) ? 1 : 2);
    std::ranges::for_each(axes,
                          [&](ArrayAxis& axis) { axis.role = axis.role.value_or(has(Sample) ? Readout : Sample); });
    std::ranges::sort(axes, {}, &ArrayAxis::position);
    if (coilAxes.size() > 1 || sampleAxes.size() > 1 || isOrderGuessed) {
        findings.warn(
            "axes-guessed",
            text("The sequence does not tell all axes apart. They are taken as ({}), by their order in memory.",
                 describeRoles(axes)),
            "Name each axis with [[axes]].");
    }
    return has(Sample) ? std::optional(axes) : std::nullopt;
}

Scan generatedScan(const ScanRequest& request, Generator generator, const std::vector<StoredArray>& data,
                   Findings& findings) {
    requireOneArray(data);
    const ArrayAxes axes = axesWithoutTrajectory(data.front(), request.axes, generator, findings);
    Scan scan = scanOver(data.front(), axes, request, findings);
    if (!request.weights.empty()) {
        layWeights(scan, candidatesIn(request.weights), axes, true, findings);
    }
    applySplit(scan, request.split);
    generateTrajectory(scan, generator, request.generation, findings);
    applySelection(scan, request.selection, findings);
    return scan;
}

/// The pairing of a trajectory that covers only the readouts in the range: the data's axes with the one that counts
/// readouts cut short.
std::optional<Pairing> pairWithRange(const StoredArray& data, const std::vector<StoredArray>& trajectories,
                                     const ScanRequest& request) {
    const ArrayAxes whole = statedAxes(data, request.axes);
    for (std::size_t index = 0; index < whole.size(); ++index) {
        ArrayAxes cut = whole;
        cut[index].size = 0;
        for (std::size_t i = 0; i < std::min(whole[index].size, limits::readouts); ++i) {
            cut[index].size += request.selection.inRange(i) ? 1 : 0;
        }
        if (cut[index].size > 1 && cut[index].role.value_or(AxisRole::Readout) == AxisRole::Readout) {
            cut[index].role = AxisRole::Readout;
            if (auto pairing = pairArrays({data}, trajectories, [&](const StoredArray& /*array*/) { return cut; })) {
                return pairing;
            }
        }
    }
    return std::nullopt;
}

/// The axes of a match from pairWithRange, with the readout axis at its full length again.
ArrayAxes uncut(ArrayAxes axes, const StoredArray& data) {
    if (std::ranges::count_if(
            axes, [](const ArrayAxis& axis) { return axis.role != AxisRole::Sample && axis.role != AxisRole::Coil; }) !=
            1 ||
        axes.size() != axesOf(data).size()) {
        throw refusal(
            text("the trajectory fits only the selected readouts, but several axes count readouts or images ({})",
                 describeRoles(axes)),
            "Give a trajectory for all readouts.");
    }
    std::ranges::for_each(axes, [&](ArrayAxis& axis) { axis.size = data.shape[axis.position]; });
    return axes;
}

} // namespace

Scan openArrayOfEvents(const ScanRequest& request, const EventSizes& events, Findings& findings) {
    const std::vector<StoredArray> data = dataCandidates(request, candidatesIn(ArrayName(request.input).path));
    requireOneArray(data);
    for (const std::size_t total : events.totals) {
        if (const auto axes =
                axesOfEvents(statedAxes(data.front(), request.axes), data.front(), total, events, findings)) {
            Scan scan = scanOver(data.front(), *axes, request, findings);
            scan.name = request.input;
            return scan;
        }
    }
    throw refusal(text("the shapes do not match: {} has {} in each coil, and the data is {}", request.trajectory,
                       counted(events.totals.front(), "sample"), data.front().describe()),
                  "Give the sequence of this scan. If it was played several times or stopped early, name each axis "
                  "with [[axes]].");
}

Scan openArrayScan(const ScanRequest& request, Findings& findings) {
    if (request.encoding) {
        throw refusal(text("[[encoding]] applies only to ISMRMRD"), "Leave [[encoding]] out.");
    }
    const std::vector<StoredArray> inFile = candidatesIn(ArrayName(request.input).path);
    const std::vector<StoredArray> data = dataCandidates(request, inFile);
    if (const auto generator = request.generator()) {
        return generatedScan(request, *generator, data, findings);
    }
    const bool separate = !request.trajectory.empty();
    const std::vector<StoredArray> trajectories = separate ? candidatesIn(request.trajectory) : inFile;
    // --axes describes the data, so it cannot be applied before that is known.
    const auto withRoles = [&](const StoredArray& array) { return statedAxes(array, request.axes); };
    const auto withoutRoles = [](const StoredArray& array) { return statedAxes(array, {}); };
    std::optional<Pairing> pairing =
        data.size() == 1 ? pairArrays(data, trajectories, withRoles) : pairArrays(data, trajectories, withoutRoles);
    if (pairing && data.size() > 1) {
        pairing = pairArrays({pairing->data}, {pairing->trajectory}, withRoles);
    }
    const bool coversRange = !pairing && data.size() == 1 && request.selection.range;
    if (coversRange) {
        pairing = pairWithRange(data.front(), trajectories, request);
    }
    if (!pairing && !separate && std::ranges::none_of(inFile, &StoredArray::isComplex)) {
        throw notComplex(inFile);
    }
    if (!pairing && separate) {
        throw refusal(text("the shapes do not match: no trajectory in {} fits the data {}",
                           describeArrays(trajectories), describeArrays(data)),
                      trajectoryRemedy);
    }
    if (!pairing) {
        missTrajectory(
            refusal("holds no trajectory that fits its data; it has " + describeArrays(inFile), trajectoryRemedy),
            request, findings);
        const StoredArray& largest = *std::ranges::max_element(data, {}, &StoredArray::count);
        return scanOver(largest, axesToDescribe(largest, request.axes), request, findings);
    }

    const StoredValues points = pairing->trajectory.load();
    const bool bothBart =
        pairing->data.format == StoredArray::Format::Cfl && pairing->trajectory.format == StoredArray::Format::Cfl;
    const Match match = resolveAxes(std::move(pairing->matches), coversRange ? StoredArray() : pairing->data, points,
                                    bothBart, findings);
    Scan scan = scanOver(pairing->data, coversRange ? uncut(match.data, pairing->data) : match.data, request, findings);
    if (coversRange) {
        trimReadouts(scan, [&](const Readout& readout) {
            return request.selection.inRange(readout.fileIndex) ? readout.samples : 0;
        });
    }
    layTrajectory(scan, pairing->trajectory, points, match);
    noteColumnsLeftOut(pairing->trajectory, findings);
    const std::vector<StoredArray> column = weightColumns(trajectories);
    layWeights(scan,
               weightCandidates(request, column.empty() ? inFile : column,
                                {pairing->data.label(), pairing->trajectory.label()}),
               match.data, !request.weights.empty(), findings, match.inOrder || !match.reshaped);
    if (pairing->data.format == StoredArray::Format::Riesling) {
        readRieslingSpace(pairing->data.files.front(), scan);
    }
    applySelection(scan, request.selection, findings);
    applySplit(scan, request.split);
    return scan;
}

} // namespace volute
