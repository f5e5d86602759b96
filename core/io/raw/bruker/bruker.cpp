#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/formats.hpp"
#include "core/io/raw/acquisitions.hpp"
#include "core/io/raw/bruker/description.hpp"
#include "core/io/raw/bruker/encoding.hpp"
#include "core/trajectory/units.hpp"

#include <filesystem>

namespace volute {
namespace bruker {
namespace {

namespace fs = std::filesystem;

/// In ParaVision 5's spirals, `fid` has been regridded.
constexpr std::array dataNames{"fid.spiral", "fid", "rawdata.job0"};

/// The files of a scan's folder. Those that it lacks are empty, but for the data and the parameters.
struct Folder {
    std::string acqp;
    std::string method;
    std::string data;
    std::string trajectory;
    std::string image;

    /// From the folder, or any file in it.
    explicit Folder(const std::string& named) {
        const fs::path folder = isFile(named) ? fs::path(named).parent_path() : fs::path(named);
        const auto present = [&](const char* name) { return isFile(folder / name) ? (folder / name).string() : ""; };
        acqp = folder / "acqp";
        method = folder / "method";
        const auto* first = std::ranges::find_if(dataNames, [&](const char* name) { return !present(name).empty(); });
        data = fs::path(named).filename() == dataNames.back()
                   ? named
                   : (folder / (first == dataNames.end() ? "fid" : *first)).string();
        trajectory = present("traj");
        image = present("pdata/1/visu_pars");
        image = image.empty() ? present("visu_pars") : image;
    }
};

bool isScanFolder(const ArrayName& name) {
    const fs::path path = name.path;
    std::error_code unreadable;
    if (!fs::is_directory(path, unreadable)) {
        const std::string file = path.filename();
        return (std::ranges::count(dataNames, file) > 0 || file == "acqp" || file == "method") && isFile(path) &&
               isFile(path.parent_path() / "acqp");
    }
    if (isFile(path / "acqp") || isFile(path / "method")) {
        return true;
    }
    std::vector<std::string> scans;
    for (fs::directory_iterator entry(path, unreadable); entry != end(entry); entry.increment(unreadable)) {
        scans.insert(scans.end(), isFile(entry->path() / "acqp") ? 1 : 0, entry->path().filename());
    }
    if (!scans.empty()) {
        std::ranges::sort(scans, {}, [](const std::string& scan) { return std::pair(scan.size(), scan); });
        throw refusal(text("{}: is a Bruker study, with the scans {}", name.path, join(scans, ", ")),
                      "Name the folder of one scan.");
    }
    return false;
}

/// The images whose lines take turns in the file: echoes fastest, then movie frames, then slices.
struct Objects {
    std::vector<std::size_t> order;
    std::size_t echoes;
    std::size_t inSlice;
    /// In the order of their acquisition.
    std::vector<std::size_t> slices;

    explicit Objects(const Parameters& acqp)
        : order(acqp.count("NI")), echoes(acqp.count("ACQ_n_echo_images", 1)),
          inSlice(order.size() / acqp.count("NSLICES", 1)) {
        const std::vector<double> stated = acqp.numbers("ACQ_obj_order");
        std::vector<bool> seen(order.size());
        if (inSlice * acqp.count("NSLICES", 1) != order.size() || inSlice % echoes != 0) {
            throw acqp.wrong("NI does not count whole slices and echoes");
        }
        for (std::size_t index = 0; index < order.size(); ++index) {
            const double image = index < stated.size() ? stated[index] : static_cast<double>(index);
            if (image < 0 || image >= static_cast<double>(order.size()) || seen[static_cast<std::size_t>(image)]) {
                throw acqp.wrong("ACQ_obj_order does not name each image once");
            }
            order[index] = static_cast<std::size_t>(image);
            seen[order[index]] = true;
            slices.insert(slices.end(), order[index] % inSlice == 0 ? 1 : 0, order[index] / inSlice);
        }
    }
};

/// Fastest first, the scans run through an echo train, the objects, the rest of the lines and the repetitions.
std::vector<Acquisition> listScans(const Protocol& protocol, const Storage& storage, const Objects& objects,
                                   const Encoding& encoding, const std::vector<SlicePlace>& places) {
    const auto& [acqp, method, image] = protocol;
    const std::size_t train = acqp.count("ACQ_phase_factor", 1);
    const std::size_t inRepetition = storage.scans / acqp.count("NR", 1);
    const std::size_t inShot = train * objects.order.size();
    if (inRepetition % inShot != 0) {
        throw acqp.wrong("ACQ_phase_factor does not divide the lines");
    }
    const bool isBipolar = method.word("EchoAcqMode") == "allEchoes";
    const double shotMs = acqp.number("ACQ_repetition_time", 0) * acqp.number("NA", 1);
    const std::vector<double> starts = acqp.numbers("ACQ_time_points");
    const double startMs = startMsOf(protocol);
    requireMemory(static_cast<double>(storage.scansInFile) * 2 * sizeof(Acquisition),
                  storage.path + ": listing its readouts");
    std::vector<Acquisition> acquisitions(storage.scansInFile);
    for (std::size_t index = 0; index < acquisitions.size(); ++index) {
        const std::size_t repetition = index / inRepetition;
        const std::size_t shot = index % inRepetition / inShot;
        const std::size_t object = objects.order[index % inShot / train];
        const bool isTimed = repetition < starts.size() && starts.back() > 0;
        const std::size_t shots = isTimed ? shot : index / inShot;
        const double ms = startMs + (isTimed ? 1000 * starts[repetition] : 0) + shotMs * static_cast<double>(shots);
        Readout readout{.fileIndex = index,
                        .slice = object / objects.inSlice,
                        .echo = object % objects.echoes,
                        .phase = object % objects.inSlice / objects.echoes,
                        .repetition = static_cast<std::uint16_t>(repetition),
                        .set = static_cast<std::uint16_t>(repetition >> 16U),
                        .reversed = isBipolar && !encoding.hasTrajectory() && object % objects.echoes % 2 == 1,
                        .timeStamp = static_cast<std::uint32_t>(std::clamp(std::round(ms), 0.0, 4e9)),
                        .dwellMicroseconds = storage.dwellMicroseconds,
                        .pose = places[object / objects.inSlice].pose};
        encoding.place(shot * train + index % train, readout);
        acquisitions[index] = {readout, storage.channels};
    }
    return acquisitions;
}

/// Multiplies by exp(2πi k·s), as other scanners do before they store a sample.
void shiftSamples(const Encoding& encoding, const std::vector<Point>& shifts, const std::vector<Readout>& all,
                  const Scan& scan, std::span<Complex> out) {
    for (const Readout& readout : scan.readouts) {
        // Options may have changed its counters since.
        const Readout& stored = all[readout.fileIndex];
        for (std::size_t i = 0; i < readout.samples; ++i) {
            const double cycles = dot(encoding.cellsAt(stored, readout.discardedBefore + i), shifts[stored.slice]);
            const Complex turn(std::polar(1.0, std::isfinite(cycles) ? 2 * pi * cycles : 0));
            for (std::size_t coil = 0; coil < scan.coils; ++coil) {
                out[coil * scan.sampleCount() + readout.first + i] *= turn;
            }
        }
    }
}

void requireFittingRequest(const ScanRequest& request, const Protocol& protocol, const Encoding& encoding,
                           const std::string& path) {
    if (request.trajectory.empty() && !encoding.isKnown() && protocol.method.has("PVM_EpiNShots")) {
        throw refusal(path + ": is an echo-planar scan, whose trajectory ParaVision does not store",
                      "Give that with [[traj]].");
    }
    if (request.trajectory.empty() && !encoding.isKnown() && !request.onlyToDescribe) {
        throw refusal(path + ": is not Cartesian, and its folder has no file traj",
                      "Copy the scan's whole folder, or give the trajectory with [[traj]].");
    }
    if (request.shiftsToPosition && encoding.isKnown()) {
        throw refusal(
            text("{}: is centred on its position as it is read, and [[fov-shift position]] would move it again", path),
            {"Use [[fov-shift none]].", {setting("fov-shift", "none")}});
    }
}

Scan openFolder(const ArrayName& input, const ScanRequest& request, Findings& findings, Observer& /*observer*/) {
    const Folder folder(input.path);
    if (!isFile(folder.data)) {
        throw refusal(input.path + ": has no fid and no rawdata.job0",
                      "Copy the scan's whole folder, with its raw data. ParaVision can be set to discard that.");
    }
    if (!isFile(folder.acqp) || !isFile(folder.method)) {
        throw refusal(text("{}: has no {}", input.path, isFile(folder.acqp) ? "method" : "acqp"),
                      "Copy the scan's whole folder.");
    }
    const Protocol protocol{Parameters(folder.acqp), Parameters(folder.method),
                            folder.image.empty() ? Parameters() : Parameters(folder.image)};
    const Storage storage(folder.data, protocol);
    const std::size_t images = protocol.acqp.count("NI") * protocol.acqp.count("NR", 1);
    if (storage.scans % images != 0 || protocol.acqp.count("NI") > limits::parameterValues) {
        throw protocol.acqp.wrong(
            text("its {} do not make {}", counted(storage.scans, "readout"), counted(images, "image")));
    }
    const Objects objects(protocol.acqp);
    const auto encoding =
        std::make_shared<const Encoding>(protocol, storage, storage.scans / images, folder.trajectory);
    requireFittingRequest(request, protocol, *encoding, input.path);
    const std::vector<SlicePlace> places = placesOf(protocol, objects.slices, findings);
    const std::vector<Acquisition> acquisitions = listScans(protocol, storage, objects, *encoding, places);
    Scan scan{.name = input.path, .format = "Bruker ParaVision", .study = studyOf(protocol), .tickMs = 1};
    encoding->describe(scan);
    takeImagingReadouts(acquisitions, request, scan, findings);
    scan.layout = text("{} of {} in {}, {}", counted(scan.readouts.size(), "readout"), protocol.method.word("Method"),
                       fs::path(folder.data).filename().string(), protocol.acqp.word("ACQ_sw_version"));
    if (storage.scansInFile < storage.scans) {
        findings.warn(
            "scan-incomplete",
            text("The scan stops after {} of its {}.", storage.scansInFile, counted(storage.scans, "readout")),
            "If it ran to its end, copy its folder again.");
    }
    if (encoding->hasTrajectory() && request.trajectory.empty()) {
        requireMemory(static_cast<double>(scan.sampleCount()) * sizeof(Point), input.path + ": its trajectory");
        scan.trajectoryColumns = encoding->columns();
        scan.trajectoryUnit = nameOf(Units::CyclesPerFov);
        scan.trajectory.reserve(scan.sampleCount());
        for (const Readout& readout : scan.readouts) {
            for (std::size_t i = 0; i < readout.samples; ++i) {
                scan.trajectory.push_back(encoding->cellsAt(readout, readout.discardedBefore + i));
            }
        }
    }
    const Point fov = encoding->fovMm();
    const auto shifts = mapped<std::vector<Point>>(places, [&](const SlicePlace& place) {
        return place.shift * Point{1 / fov[0], 1 / fov[1], fov[2] > 0 ? 1 / fov[2] : 0};
    });
    const bool isShifted = std::ranges::count(shifts, Point{}) < std::ssize(shifts);
    if (isShifted && !encoding->isKnown() && !request.shiftsToPosition) {
        findings.warn("geometry-unconfirmed",
                      "The scan is off the isocentre and has no trajectory of its own, so its image is not centred on "
                      "its position.",
                      {"Use [[fov-shift position]].", {setting("fov-shift", "position")}});
    }
    const auto all = std::make_shared<const std::vector<Readout>>(
        isShifted && encoding->isKnown() ? scan.readouts : std::vector<Readout>());
    scan.readSamples = [storage, encoding = all->empty() ? nullptr : encoding, shifts,
                        all](const Scan& self, std::span<Complex> out, Observer& observer) {
        storage.read(self, out, observer);
        if (encoding) {
            shiftSamples(*encoding, shifts, *all, self, out);
        }
    };
    return scan;
}

std::vector<std::string> filesOfFolder(const ArrayName& name) {
    const Folder folder(name.path);
    std::vector<std::string> files{folder.data, folder.acqp, folder.method, folder.trajectory, folder.image};
    std::erase(files, "");
    return files;
}

} // namespace
} // namespace bruker

const FileFormat brukerFormat{.label = "Bruker",
                              .endings = "job0",
                              .recognises = bruker::isScanFolder,
                              .openRecords = bruker::openFolder,
                              .filesOf = bruker::filesOfFolder};

} // namespace volute
