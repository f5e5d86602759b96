#include "core/base/text.hpp"
#include "core/io/arrays/hdf5_arrays.hpp"
#include "core/io/formats.hpp"
#include "core/io/raw/acquisitions.hpp"
#include "core/io/raw/ismrmrd/ismrmrd.hpp"
#include "core/io/raw/ismrmrd/ismrmrd_file.hpp"
#include "core/io/raw/ismrmrd/ismrmrd_header.hpp"

#include <algorithm>
#include <map>
#include <set>

namespace volute {
namespace {

using Head = ISMRMRD::ISMRMRD_AcquisitionHeader;

/// Flag n of the standard is bit n - 1.
bool hasFlag(const Head& head, unsigned flag) { return ((head.flags >> (flag - 1)) & 1U) != 0; }

ReadoutRole roleOf(const Head& head) {
    using enum ReadoutRole;
    for (const auto& [flag, role] : {std::pair(19U, Noise),
                                     {23, Navigator},
                                     {24, PhaseCorrection},
                                     {26, Feedback},
                                     {27, Dummy},
                                     {28, Feedback},
                                     {29, SurfaceCoilCorrection},
                                     {30, PhaseStabilisation},
                                     {31, PhaseStabilisation}}) {
        if (hasFlag(head, flag)) {
            return role;
        }
    }
    return hasFlag(head, 20) && !hasFlag(head, 21) ? Calibration : Imaging;
}

Acquisition toAcquisition(const Head head, std::size_t index) {
    Acquisition acquisition{{.fileIndex = index,
                             .slice = head.idx.slice,
                             .echo = head.idx.contrast,
                             .phase = head.idx.phase,
                             .repetition = head.idx.repetition,
                             .set = head.idx.set,
                             .segment = head.idx.segment,
                             .user = std::to_array(head.idx.user),
                             .average = head.idx.average,
                             .line = head.idx.kspace_encode_step_1,
                             .partition = head.idx.kspace_encode_step_2,
                             .centreSample = head.center_sample,
                             .reversed = hasFlag(head, 22),
                             .role = roleOf(head),
                             .timeStamp = head.acquisition_time_stamp,
                             .dwellMicroseconds = head.sample_time_us},
                            head.active_channels,
                            head.trajectory_dimensions,
                            head.encoding_space_ref};
    acquisition.setSamples(head.number_of_samples, head.discard_pre, head.discard_post);
    Pose& pose = acquisition.readout.pose;
    for (std::size_t i = 0; i < 3; ++i) {
        acquisition.readout.physiologyStamps[i] = head.physiology_time_stamp[i];
        pose.position[i] = head.position[i];
        pose.directions[0][i] = head.read_dir[i];
        pose.directions[1][i] = head.phase_dir[i];
        pose.directions[2][i] = head.slice_dir[i];
    }
    return acquisition;
}

/// The trajectories or the samples of a file's records.
struct ValueSource {
    std::string path;
    std::string group;
    RecordParts parts;
    /// For each record, if they can be read without HDF5.
    std::vector<hdf5::HeapPlace> places;
};

std::vector<Acquisition> listAcquisitions(const IsmrmrdFile& file, const std::string& xml, ValueSource& trajectories,
                                          ValueSource& samples, Observer& observer) {
    std::map<std::size_t, bool> embedded; // by encoding
    std::vector<Acquisition> acquisitions;
    acquisitions.reserve(file.records());
    const bool plain = file.hasPlainValues();
    file.forEach(plain ? RecordParts::HeadAndPlaces : RecordParts::Head, 0, file.records(),
                 [&](std::size_t index, const IsmrmrdRecord& record) {
                     observer.throwIfStopped();
                     if (plain) {
                         trajectories.places.push_back(record.trajPlace);
                         samples.places.push_back(record.dataPlace);
                     }
                     Acquisition& acquisition = acquisitions.emplace_back(toAcquisition(record.head, index));
                     if (acquisition.readout.role != ReadoutRole::Calibration) {
                         return;
                     }
                     if (Findings unused; !embedded.contains(acquisition.encoding)) {
                         embedded[acquisition.encoding] =
                             parseIsmrmrdHeader(xml, acquisition.encoding, unused).embeddedCalibration;
                     }
                     acquisition.readout.role =
                         embedded[acquisition.encoding] ? ReadoutRole::Imaging : ReadoutRole::Calibration;
                 });
    return acquisitions;
}

/// Some simulators count readouts in the slice counter. A readout each, all in one place, are not slices.
void mendSliceCounter(Scan& scan, Findings& findings) {
    std::set<std::uint64_t> counters;
    for (const Readout& readout : scan.readouts) {
        if (!counters.insert(readout.slice).second || !readout.pose.sameAs(scan.readouts.front().pose)) {
            return;
        }
    }
    if (counters.size() > 1) {
        std::ranges::for_each(scan.readouts, [](Readout& readout) { readout.slice = 0; });
        findings.warn("slice-counter-ignored",
                      "Every readout has a slice counter of its own, though the header states one slice and all lie in "
                      "one place; they are combined into one image.",
                      "If they are slices, correct the header's slice limits.", counters.size());
    }
}

/// Visits the values of the scan's readouts, after checking that there are as many as their headers say.
void forEachReadout(const ValueSource& source, const Scan& scan, std::size_t floatsPerSample, Observer& observer,
                    const std::function<void(const Readout&, const float*)>& visit) {
    const bool isData = source.parts == RecordParts::HeadAndData;
    const IsmrmrdFile file(source.path, source.group);
    auto next = scan.readouts.begin();
    const auto take = [&](std::span<const float> values) {
        observer.step("read", next->first, scan.sampleCount());
        if (const std::size_t expected = next->storedSamples() * floatsPerSample; values.size() != expected) {
            throw file.damaged(text("readout {} stores {}{} values where its header needs {}", next->fileIndex,
                                    values.size(), isData ? " data" : " trajectory", expected));
        }
        visit(*next++, values.data());
    };
    if (!source.places.empty()) {
        for (hdf5::Heap heap(source.path); next != scan.readouts.end();) {
            take(heap.read(source.places[next->fileIndex]));
        }
        return;
    }
    file.forEach(source.parts, next->fileIndex, scan.readouts.back().fileIndex + 1,
                 [&](std::size_t index, const IsmrmrdRecord& record) {
                     if (const hvl_t& values = isData ? record.data : record.traj;
                         next != scan.readouts.end() && next->fileIndex == index) {
                         take({static_cast<const float*>(values.p), values.len});
                     }
                 });
    if (next != scan.readouts.end()) {
        throw file.damaged("it has lost readouts since it was opened");
    }
}

void readTrajectory(const ValueSource& source, std::size_t columns, Scan& scan, Findings& findings,
                    Observer& observer) {
    if (columns < 2) {
        throw refusal(scan.name + ": its trajectory has one column", "Give the trajectory with [[traj]].");
    }
    if (columns > 3) {
        findings.warn("extra-columns",
                      text("The trajectory has {} columns, and only the first three are read.", columns),
                      "If those are not kx, ky and kz, give the coordinates alone with [[traj]].");
    }
    scan.trajectoryColumns = std::min<std::size_t>(columns, 3);
    requireMemory(static_cast<double>(scan.sampleCount()) * sizeof(Point), scan.name + ": its trajectory");
    scan.trajectory.resize(scan.sampleCount());
    forEachReadout(source, scan, columns, observer, [&](const Readout& readout, const float* values) {
        const float* stored = values + readout.discardedBefore * columns;
        for (std::size_t i = 0; i < readout.samples; ++i) {
            std::copy_n(stored + i * columns, scan.trajectoryColumns, scan.trajectory[readout.first + i].begin());
        }
    });
}

Scan openIsmrmrd(const ArrayName& input, const ScanRequest& request, Findings& findings, Observer& observer) {
    const std::string& path = input.path;
    const IsmrmrdFile file(path, input.name);
    if (!file.otherGroups().empty()) {
        findings.warn(
            "other-groups",
            text("Only the group '{}' is read; the file also has {}.", file.group(), join(file.otherGroups(), ", ")),
            "Name the one to read as FILE:GROUP.", file.otherGroups().size());
    }
    const std::string xml = file.xml();
    Scan scan{.name = path, .format = "ISMRMRD"};
    ValueSource trajectories{path, file.group(), RecordParts::HeadAndTrajectory};
    ValueSource samples{path, file.group(), RecordParts::HeadAndData};
    const Acquisition kind =
        takeImagingReadouts(listAcquisitions(file, xml, trajectories, samples, observer), request, scan, findings);
    scan.layout =
        text("{} of {} in group '{}'", scan.readouts.size(), counted(file.records(), "acquisition"), file.group());
    const IsmrmrdHeader header = parseIsmrmrdHeader(xml, kind.encoding, findings);
    scan.encoded = header.encoded;
    scan.intended = header.intended;
    scan.encoding = header.encoding;
    scan.study = header.study;
    if (header.statesOneSlice) {
        mendSliceCounter(scan, findings);
    }
    if (request.trajectory.empty() && kind.trajectoryColumns > 0) {
        readTrajectory(trajectories, kind.trajectoryColumns, scan, findings, observer);
    }
    scan.readWaveforms = [path, group = file.group()] { return IsmrmrdFile(path, group).waveforms(); };
    scan.readSamples = [source = std::move(samples)](const Scan& self, std::span<Complex> out, Observer& watcher) {
        forEachReadout(source, self, 2 * self.coils, watcher, [&](const Readout& readout, const float* values) {
            for (std::size_t coil = 0; coil < self.coils; ++coil) {
                std::copy_n(values + 2 * (coil * readout.storedSamples() + readout.discardedBefore),
                            2 * readout.samples,
                            reinterpret_cast<float*>(&out[coil * self.sampleCount() + readout.first]));
            }
        });
    };
    return scan;
}

} // namespace

const FileFormat ismrmrdFormat{
    .label = "ISMRMRD",
    .endings = "h5 mrd",
    .recognises =
        [](const ArrayName& name) { return hdf5::hasSignature(name.path) && isIsmrmrd(name.path, name.name); },
    .openArrays = openHdf5Arrays,
    .openRecords = openIsmrmrd};

} // namespace volute
