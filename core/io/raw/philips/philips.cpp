#include "core/base/footprint.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/dicom_values.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/formats.hpp"
#include "core/io/raw/acquisitions.hpp"
#include "core/io/raw/philips/lines.hpp"
#include "core/trajectory/units.hpp"

#include <filesystem>
#include <set>

namespace volute {
namespace philips {
namespace {

/// The file of the same name with this ending, in lower case unless only the upper one exists.
std::string namesake(const std::string& path, const char* lower, const char* upper) {
    const std::string other = std::filesystem::path(path).replace_extension(upper);
    return isFile(other) ? other : std::filesystem::path(path).replace_extension(lower).string();
}

std::string listOf(const std::string& path) {
    return lowercase(path).ends_with(".data") ? namesake(path, ".list", ".LIST") : path;
}
std::string dataOf(const std::string& path) { return namesake(path, ".data", ".DATA"); }

/// The vectors of one readout.
struct Record {
    Vector first;
    /// By channel.
    std::vector<std::pair<std::int64_t, std::size_t>> offsets;
};

/// Gathers the channels of each readout, in whatever order they come.
class RecordList {
public:
    RecordList(const InputFile& data, std::string listPath) : data_(data), listPath_(std::move(listPath)) {}

    void add(Vector vector) {
        constexpr std::array<std::string_view, 7> types{"STD", "NOI", "REJ", "NAV", "DNA", "PHX", "FRX"};
        const auto* type = std::ranges::find(types, vector.type);
        if (type == types.end() || vector[Bytes] < 0 || vector[Bytes] % sizeof(Complex) != 0 || vector[Offset] < 0) {
            throw refusal(text("{}: a vector of the type '{}' is unknown, or has no valid size and offset", listPath_,
                               vector.type.substr(0, 8)),
                          "Copy or export the file again.");
        }
        vector.type = *type;
        data_.requireSize(static_cast<double>(vector[Offset] + vector[Bytes]));
        if (vector.type == "PHX" || vector.type == "FRX") {
            corrections.insert(vector.type);
            return;
        }
        // Columns that do not apply to a type hold anything.
        Key key{type - types.begin(), vector[Bytes], vector.type == "DNA" ? 0 : vector[Location]};
        if (vector.type != "NOI") {
            std::ranges::transform(
                std::array{Mix, Dynamic, Cardiac, Echo, Extra1, Extra2, Ky, Kz, Average, Sign, Rf, Grad},
                key.begin() + 3,
                [&](Column column) { return vector.type != "DNA" || column == Dynamic ? vector[column] : 0; });
        }
        const auto hasChannel = [&](std::size_t index) {
            return std::ranges::count(records[index].offsets, vector[Channel],
                                      &std::pair<std::int64_t, std::size_t>::first) > 0;
        };
        auto [open, isNew] = open_.try_emplace(key, records.size());
        if (isNew || hasChannel(open->second)) {
            limits::require(static_cast<double>(records.size() + 1), limits::readouts, listPath_, "readouts or more");
            open->second = records.size();
            records.push_back({vector});
        }
        auto& offsets = records[open->second].offsets;
        limits::require(static_cast<double>(offsets.size() + 1), limits::coils, listPath_, "channels or more");
        const std::pair<std::int64_t, std::size_t> channel(vector[Channel], vector[Offset]);
        offsets.insert(std::ranges::upper_bound(offsets, channel), channel);
    }

    std::vector<Record> records;
    std::set<std::string_view> corrections;

private:
    using Key = std::array<std::int64_t, 15>;
    const InputFile& data_;
    std::string listPath_;
    std::map<Key, std::size_t> open_;
};

ReadoutRole roleOf(const Vector& vector, const Settings& list) {
    if (vector.type == "NOI" || vector.type == "REJ") {
        return vector.type == "NOI" ? ReadoutRole::Noise : ReadoutRole::Rejected;
    }
    const bool isSpectrum = list.number("number_of_encoding_dimensions", 2, {vector[Mix]}) < 2;
    return vector.type == "STD" && !isSpectrum ? ReadoutRole::Imaging : ReadoutRole::Navigator;
}

std::vector<Acquisition> acquisitionsOf(const std::vector<Record>& records, const Settings& list,
                                        const Settings& protocol) {
    std::map<std::pair<std::int64_t, std::int64_t>, std::uint16_t> sets;
    std::array<std::int64_t, Columns> least{};
    for (const Record& record : records) {
        if (record.first.type == "STD") {
            sets[{record.first[Extra2], record.first[Extra1]}];
            std::ranges::transform(least, record.first.values, least.begin(),
                                   [](std::int64_t a, std::int64_t b) { return std::min(a, b); });
        }
    }
    for (std::uint16_t rank = 0; auto& set : sets) {
        set.second = rank++;
    }
    const double dwell = protocol.number("sample_time_interval", 0);
    std::vector<Acquisition> acquisitions;
    acquisitions.reserve(records.size());
    for (const auto& [vector, offsets] : records) {
        const auto counter = [&, &own = vector](Column column) {
            return static_cast<std::uint16_t>(std::clamp<std::int64_t>(own[column] - least.at(column), 0, 65535));
        };
        acquisitions.push_back({{.fileIndex = acquisitions.size(),
                                 .samples = static_cast<std::size_t>(vector[Bytes]) / sizeof(Complex),
                                 .slice = counter(Location),
                                 .echo = counter(Echo),
                                 .phase = counter(Cardiac),
                                 .repetition = counter(Dynamic),
                                 .set = sets[{vector[Extra2], vector[Extra1]}],
                                 .average = counter(Average),
                                 .line = static_cast<std::size_t>(std::max<std::int64_t>(0, vector[Ky] - least[Ky])),
                                 .partition = counter(Kz),
                                 .role = roleOf(vector, list),
                                 .physiologyStamps = {counter(SinceBeat)},
                                 .dwellMicroseconds = vector.type == "STD" ? dwell : 0},
                                offsets.size(),
                                0,
                                counter(Mix)});
    }
    return acquisitions;
}

Study studyOf(const ListFile& list, const Settings& protocol, std::int64_t mix) {
    const auto stated = [&](const char* name, std::int64_t echo = 0) {
        const double value = protocol.number(name, 0, {mix + 1, echo, 0});
        return value > 0 ? exact(value) : "";
    };
    Study study{.protocol = protocol.has("scan_name") ? join(protocol.words("scan_name"), " ") : list.scanName,
                .technique = {.vendor = "Philips",
                              .repetitionMs = stated("repetition_times"),
                              .flipDegrees = stated("flip_angles")}};
    // 12-JAN-2022 11:36:53.53
    if (const std::vector<std::string> parts = split(join(protocol.words("start_scan_date_time"), "-"), "-");
        parts.size() == 4) {
        study.date = dicom::isoDate(parts[0], parts[1], parts[2]);
        study.time = dicom::isoTime(parts[3]);
    }
    constexpr double mostEchoes = 128;
    for (std::int64_t echo = 1;
         protocol.has("echo_times") &&
         static_cast<double>(echo) <= std::min(mostEchoes, list.settings.number("number_of_echoes", 1, {mix}));
         ++echo) {
        study.technique.echoMs.push_back(stated("echo_times", echo));
    }
    return study;
}

/// Of an image of this many voxels; nothing without a protocol.
std::optional<Point> fovOf(const Settings& protocol, const Point& voxels) {
    Point fov{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        fov[axis] = protocol.number("voxel_sizes", 0, {}, axis) * voxels[axis];
    }
    return fov[0] > 0 && fov[1] > 0 && fov[2] >= 0 ? std::optional(fov) : std::nullopt;
}

/// The trajectory is the user's or a generator's. ky and kz only label the spokes, unless they count a stack's
/// partitions.
void describeSpokes(const Settings& list, const Settings& protocol, std::int64_t mix, Scan& scan) {
    const bool isVolume = list.number("number_of_encoding_dimensions", 2, {mix}) > 2;
    const bool isStack = isVolume && protocol.number("non_cart_3d", 0) == 0 && list.number("kz_range", 0, {mix}) < 0;
    if (isStack) {
        scan.encoding.centrePartition = static_cast<std::size_t>(-list.number("kz_range", 0, {mix}));
    } else {
        std::ranges::for_each(scan.readouts, [](Readout& readout) { readout.partition = 0; });
    }
    const auto centre = static_cast<std::size_t>(std::max(0.0, -list.number("kx_range", 0, {mix})));
    std::ranges::for_each(scan.readouts, [centre](Readout& readout) { readout.centreSample = centre; });
    scan.encoding.type = protocol.number("k_space_traj_type", 1) == 2 ? "spiral" : "radial";
    if (protocol.number("non_cart_fid_sampling", 0) == 1) {
        scan.encoding.spokeRamp = {std::max(0.0, protocol.number("non_cart_fid_slope", 0)),
                                   protocol.number("non_cart_fid_delay", 0)};
    }
    const auto resolution = [&](std::size_t axis) { return protocol.number("recon_resolutions", 0, {}, axis); };
    const double side = protocol.number("scan_resolutions", resolution(0));
    const double partitions =
        isStack ? list.number("kz_range", 0, {mix}, 1) - list.number("kz_range", 0, {mix}) + 1 : side;
    const double depth = resolution(2) * (isStack ? list.number("kz_oversample_factor", 1, {mix}) : 1);
    scan.encoded = {limits::matrixFrom({side, side, isVolume ? partitions : 1}),
                    fovOf(protocol, {resolution(0), resolution(1), isVolume ? depth : 1})};
}

/// Lays the trajectory, and returns for each record the phase of its first sample and the step to the next.
std::vector<std::pair<double, double>> layLines(const std::vector<Record>& records, Lines& lines,
                                                const Settings& protocol, bool withPoints, Scan& scan) {
    lines.describe(scan);
    const Extent shown = scan.intended.matrix.value_or(Extent{});
    scan.intended.fovMm = fovOf(protocol, {bytesOf(shown[0]), bytesOf(shown[1]), bytesOf(shown[2])});
    if (scan.intended.fovMm) {
        scan.encoded.fovMm = *scan.intended.fovMm * scan.encoding.oversampling;
    }
    requireMemory(static_cast<double>(scan.sampleCount()) * sizeof(Point), scan.name + ": its trajectory");
    scan.trajectory.reserve(withPoints ? scan.sampleCount() : 0);
    std::vector<std::pair<double, double>> phases(records.size());
    for (Readout& readout : scan.readouts) {
        const Vector& vector = records[readout.fileIndex].first;
        const Lines::Line line = lines.lineOf(vector[Echo], vector[Location], vector[Ky], vector[Kz]);
        phases[readout.fileIndex] = {line.cycles, line.cyclesStep};
        readout.partition = lines.dimensions() == 3 ? readout.partition : 0;
        for (std::size_t i = 0; i < readout.samples && withPoints; ++i) {
            scan.trajectory.push_back(line.first + Point{line.step * static_cast<double>(i), 0, 0});
        }
    }
    scan.trajectoryColumns = withPoints ? lines.dimensions() : 2;
    scan.trajectoryUnit = withPoints ? nameOf(Units::CyclesPerFov) : "";
    return phases;
}

void readVectors(const InputFile& file, const std::vector<std::vector<std::size_t>>& offsets,
                 const std::vector<std::pair<double, double>>& phases, const Scan& scan, std::span<Complex> out,
                 Observer& observer) {
    std::vector<Complex> turns;
    for (const Readout& readout : scan.readouts) {
        observer.step("read", readout.first, scan.sampleCount());
        const auto [cycles, step] = phases.empty() ? std::pair(0.0, 0.0) : phases[readout.fileIndex];
        turns.resize(cycles != 0 || step != 0 ? readout.samples : 0);
        for (std::size_t i = 0; i < turns.size(); ++i) {
            turns[i] =
                Complex(std::polar(1.0, 2 * pi * (cycles + step * static_cast<double>(readout.discardedBefore + i))));
        }
        for (std::size_t coil = 0; coil < scan.coils; ++coil) {
            const std::span<Complex> values = out.subspan(coil * scan.sampleCount() + readout.first, readout.samples);
            file.read(offsets[readout.fileIndex][coil] + readout.discardedBefore * sizeof(Complex),
                      std::as_writable_bytes(values));
            std::ranges::transform(turns, values, values.begin(), std::multiplies{});
        }
    }
}

void reportCorrections(const RecordList& listed, const Scan& scan, Findings& findings) {
    const auto isBackwards = [&](const Readout& readout) { return listed.records[readout.fileIndex].first[Sign] < 0; };
    if (listed.corrections.contains("PHX") || std::ranges::any_of(scan.readouts, isBackwards)) {
        findings.warn("corrections-unapplied",
                      "The scan has echo-planar phase corrections or lines with a negative gradient. Its lines are "
                      "taken as they are stored.",
                      "Look for ghosts, and export the data with its corrections applied if there are any.");
    } else if (listed.corrections.contains("FRX")) {
        findings.note("corrections-unapplied", "The receiver's frequency response is not corrected.");
    }
}

Scan openExport(const ArrayName& input, const ScanRequest& request, Findings& findings, Observer& observer) {
    const std::string listPath = listOf(input.path);
    const std::string dataPath = dataOf(input.path);
    if (!isFile(dataPath)) {
        throw refusal(text("{}: is a Philips index, and {} with its samples is missing", listPath, dataPath),
                      "Put the two files in one folder, with one name.");
    }
    const InputFile data(dataPath);
    RecordList listed(data, listPath);
    const ListFile list = readList(listPath, [&](const Vector& vector) {
        observer.throwIfStopped();
        listed.add(vector);
    });
    const std::vector<Record>& records = listed.records;
    const std::string protocolPath = findProtocol(listPath, list.settings);
    const Settings protocol = protocolPath.empty() ? Settings() : readProtocol(protocolPath);
    Scan scan{.name = input.path, .format = "Philips list and data", .tickMs = 1};
    takeImagingReadouts(acquisitionsOf(records, list.settings, protocol), request, scan, findings);
    const std::int64_t mix = records[scan.readouts.front().fileIndex].first[Mix];
    scan.layout = text("{} of {} in mix {}", scan.readouts.size(), counted(records.size(), "readout"), mix);
    scan.study = studyOf(list, protocol, mix);
    findings.note("protocol-file",
                  protocolPath.empty()
                      ? "No single .sin file beside the scan fits it, so its field of view and its times are not known."
                      : text("The field of view and the times are those in {}.", protocolPath));
    std::size_t end = 0;
    std::ranges::for_each(records, [&](const Record& record) {
        end = std::max<std::size_t>(end, record.offsets.back().second + record.first[Bytes]);
    });
    if (listed.corrections.empty() && end + 1024 < data.size() / 100 * 99) {
        findings.warn("scan-incomplete",
                      text("{} describes only {} of the {} bytes in {}.", listPath, end, data.size(), dataPath),
                      "Check that the two files belong together, and that the first is whole.");
    }
    // Cartesian lines lie on both sides of the centre.
    const bool isCartesian = protocol.number("k_space_traj_type", 0) == 0 &&
                             list.settings.number("kx_range", 0, {mix}) < 0 &&
                             list.settings.number("ky_range", 0, {mix}) < 0;
    std::vector<std::pair<double, double>> phases;
    if (isCartesian) {
        Lines lines(list.settings, mix, listPath);
        phases = layLines(records, lines, protocol,
                          request.trajectory.empty() || request.generator() == Generator::Cartesian, scan);
        reportCorrections(listed, scan, findings);
    } else {
        describeSpokes(list.settings, protocol, mix, scan);
        if (const double factor = list.settings.number("kx_oversample_factor", 1, {mix});
            protocolPath.empty() && factor > 1) {
            findings.note("protocol-file",
                          text("The readouts are oversampled by {}, which an inferred matrix includes.", factor),
                          "Give the scanner's matrix with [[matrix]], together with its [[fov]].");
        }
    }
    const auto offsets = std::make_shared<const std::vector<std::vector<std::size_t>>>(
        mapped<std::vector<std::vector<std::size_t>>>(records, [](const Record& record) {
            return mapped<std::vector<std::size_t>>(record.offsets, [](const auto& channel) { return channel.second; });
        }));
    scan.readSamples = [dataPath, offsets, phases](const Scan& self, std::span<Complex> out, Observer& watcher) {
        readVectors(InputFile(dataPath), *offsets, phases, self, out, watcher);
    };
    return scan;
}

std::vector<std::string> filesOfExport(const ArrayName& name) {
    const std::string list = listOf(name.path);
    std::vector<std::string> files{list, dataOf(name.path), findProtocol(list, readList(list, nullptr).settings)};
    std::erase(files, "");
    return files;
}

} // namespace
} // namespace philips

const FileFormat philipsFormat{.label = "Philips",
                               .endings = "list data",
                               .recognises =
                                   [](const ArrayName& name) {
                                       const std::string list = philips::listOf(name.path);
                                       return isFile(name.path) && isFile(list) && philips::isListFile(list);
                                   },
                               .openRecords = philips::openExport,
                               .filesOf = philips::filesOfExport};

} // namespace volute
