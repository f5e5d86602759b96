#include "core/io/raw/ismrmrd/mrd_scan.hpp"

#include "core/io/file/input_file.hpp"
#include "core/io/raw/ismrmrd/ismrmrd_header.hpp"

#include <set>
#include <utility>

namespace volute {
namespace {

/// Flag n of the standard is bit n - 1.
bool hasFlag(std::uint64_t flags, unsigned flag) { return ((flags >> (flag - 1)) & 1U) != 0; }

/// The Siemens converter gives flag 29 to imaging lines whose raw data the scanner would rescale.
ReadoutRole roleOf(std::uint64_t flags, bool siemens) {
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
        if (hasFlag(flags, flag) && (!siemens || role != SurfaceCoilCorrection)) {
            return role;
        }
    }
    return hasFlag(flags, 20) && !hasFlag(flags, 21) ? Calibration : Imaging;
}

std::vector<Acquisition> toAcquisitions(const std::vector<MrdRecord>& records, const std::string& xml, bool siemens) {
    std::map<std::size_t, bool> embedded; // by encoding
    std::vector<Acquisition> acquisitions;
    acquisitions.reserve(records.size());
    for (const MrdRecord& record : records) {
        Acquisition& acquisition = acquisitions.emplace_back(record.acquisition);
        acquisition.readout.fileIndex = acquisitions.size() - 1;
        acquisition.readout.reversed = hasFlag(record.flags, 22);
        acquisition.readout.role = roleOf(record.flags, siemens);
        if (acquisition.readout.role != ReadoutRole::Calibration) {
            continue;
        }
        if (Findings unused; !embedded.contains(acquisition.encoding)) {
            embedded[acquisition.encoding] = parseIsmrmrdHeader(xml, acquisition.encoding, unused).embeddedCalibration;
        }
        acquisition.readout.role = embedded[acquisition.encoding] ? ReadoutRole::Imaging : ReadoutRole::Calibration;
    }
    return acquisitions;
}

/// Flags 32 to 56 are unassigned or concern transport, and 57 to 64 are the sequence's own.
void noteUserFlags(const Scan& scan, const std::vector<MrdRecord>& records, Findings& findings) {
    const auto isFlagged = [&](const Readout& readout) { return (records[readout.fileIndex].flags >> 31U) != 0; };
    if (const auto count = static_cast<std::size_t>(std::ranges::count_if(scan.readouts, isFlagged)); count > 0) {
        findings.note(
            "flags-unused",
            text(
                "A flag that Volute gives no meaning is set on {} of {} imaging readouts; they are used like the rest.",
                count, scan.readouts.size()),
            "If they are not part of the image, leave them out with [[exclude-readouts]].", count,
            {std::ranges::find_if(scan.readouts, isFlagged)->fileIndex});
    }
}

/// What siemens_to_ismrmrd copies without a word: the gradients' directions, against which every encoded axis of the
/// image runs, as in twix; and the centre partition, in a user counter.
void followSiemens(Scan& scan, bool plusSign, Findings& findings) {
    constexpr std::size_t centrePartitionCounter = 6;
    if (scan.encoding.centrePartition == 0) {
        scan.encoding.centrePartition = scan.readouts.front().user[centrePartitionCounter];
    }
    // It also copies the inversion time that every protocol has, played or not.
    if (std::vector<std::string>& times = scan.study.technique.inversionMs;
        times.size() == 1 && parseReal(times[0]) == 300) {
        times.clear();
    }
    if (!scan.readouts.front().pose.isValid()) {
        return;
    }
    findings.note("siemens-sign",
                  plusSign ? text("With [[sign plus]], the directions of a Siemens scan are taken as they are stored.")
                           : "Siemens scanners record the other sign of the transform, so the image's axes run against "
                             "the stored directions, as they do for twix.");
    const bool isVolume =
        dimensionsOf(scan.intended.matrix.value_or(scan.encoded.matrix.value_or(Extent{1, 1, 1}))) == 3;
    for (Readout& readout : scan.readouts) {
        for (Point& direction : std::span(readout.pose.directions).first(plusSign ? 0 : 2 + (isVolume ? 1 : 0))) {
            direction = -direction;
        }
    }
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

void readTrajectory(const MrdValues& source, std::size_t columns, Scan& scan, Findings& findings, Observer& observer) {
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
    source(scan, columns, observer, [&](const Readout& readout, const float* values) {
        const float* stored = values + readout.discardedBefore * columns;
        for (std::size_t i = 0; i < readout.samples; ++i) {
            std::copy_n(stored + i * columns, scan.trajectoryColumns, scan.trajectory[readout.first + i].begin());
        }
    });
}

} // namespace

MrdRecord recordFrom(const ISMRMRD::ISMRMRD_AcquisitionHeader& head) {
    Acquisition acquisition{{.slice = head.idx.slice,
                             .echo = head.idx.contrast,
                             .phase = head.idx.phase,
                             .repetition = head.idx.repetition,
                             .set = head.idx.set,
                             .segment = head.idx.segment,
                             .average = head.idx.average,
                             .line = head.idx.kspace_encode_step_1,
                             .partition = head.idx.kspace_encode_step_2,
                             .centreSample = head.center_sample,
                             .timeStamp = head.acquisition_time_stamp,
                             .dwellMicroseconds = head.sample_time_us},
                            head.active_channels,
                            head.trajectory_dimensions,
                            head.encoding_space_ref};
    acquisition.setSamples(head.number_of_samples, head.discard_pre, head.discard_post);
    for (std::size_t i = 0; i < acquisition.readout.user.size(); ++i) {
        acquisition.readout.user[i] = head.idx.user[i];
    }
    Pose& pose = acquisition.readout.pose;
    for (std::size_t i = 0; i < 3; ++i) {
        acquisition.readout.physiologyStamps[i] = head.physiology_time_stamp[i];
        pose.position[i] = head.position[i];
        pose.directions[0][i] = head.read_dir[i];
        pose.directions[1][i] = head.phase_dir[i];
        pose.directions[2][i] = head.slice_dir[i];
    }
    return {acquisition, head.flags};
}

void fillMrdScan(MrdContents contents, const ScanRequest& request, Scan& scan, Findings& findings, Observer& observer) {
    const std::string& xml = contents.xml;
    Findings unused;
    scan.study = parseIsmrmrdHeader(xml, 0, unused).study;
    const Acquisition kind =
        takeImagingReadouts(toAcquisitions(contents.records, xml, scan.isFromSiemens()), request, scan, findings);
    noteUserFlags(scan, std::exchange(contents.records, {}), findings);
    scan.layout = text("{} of {}", scan.readouts.size(), counted(scan.readoutsInFile, "acquisition"));
    // A sequence takes the place of what the header says of the encoding.
    const IsmrmrdHeader header = parseIsmrmrdHeader(xml, kind.encoding, request.takesAllRecords ? unused : findings);
    scan.encoded = header.encoded;
    scan.intended = header.intended;
    scan.encoding = header.encoding;
    if (scan.isFromSiemens()) {
        followSiemens(scan, request.plusSign, findings);
    }
    if (header.statesOneSlice && !request.takesAllRecords) {
        mendSliceCounter(scan, findings);
    }
    if (request.trajectory.empty() && kind.trajectoryColumns > 0) {
        readTrajectory(contents.trajectories, kind.trajectoryColumns, scan, findings, observer);
    }
    scan.readSamples = [source = std::make_shared<const MrdValues>(std::move(contents.samples))](
                           const Scan& self, std::span<Complex> out, Observer& watcher) {
        (*source)(self, 2 * self.coils, watcher, [&](const Readout& readout, const float* values) {
            for (std::size_t coil = 0; coil < self.coils; ++coil) {
                std::copy_n(values + 2 * (coil * readout.storedSamples() + readout.discardedBefore),
                            2 * readout.samples,
                            reinterpret_cast<float*>(&out[coil * self.sampleCount() + readout.first]));
            }
        });
    };
}

void readFromStream(const std::string& path, const std::vector<StreamPlace>& places, bool byComponent,
                    MrdContents& contents) {
    const auto reader = [&](std::size_t StreamPlace::* offset, bool transposes) -> MrdValues {
        return [path, transposes, offsets = mapped<std::vector<std::size_t>>(places, std::mem_fn(offset))](
                   const Scan& scan, std::size_t floats, Observer& observer, const auto& visit) {
            const InputFile file(path);
            std::vector<float> stored;
            std::vector<float> values;
            for (const Readout& readout : scan.readouts) {
                observer.step("read", readout.first, scan.sampleCount());
                stored.resize(floats * readout.storedSamples());
                file.read(offsets[readout.fileIndex], std::as_writable_bytes(std::span(stored)));
                values.resize(transposes ? stored.size() : 0);
                for (std::size_t i = 0; i < values.size(); ++i) {
                    values[i] = stored[i % floats * readout.storedSamples() + i / floats];
                }
                visit(readout, transposes ? values.data() : stored.data());
            }
        };
    };
    contents.trajectories = reader(&StreamPlace::trajectory, byComponent);
    contents.samples = reader(&StreamPlace::samples, false);
}

void noteBytesAfterStream(std::size_t bytes, Findings& findings) {
    // Some writers close twice.
    if (bytes > 2) {
        findings.warn("other-measurements", text("The {} bytes after the end of the stream are not read.", bytes),
                      "If they are another scan, write that to a stream of its own.");
    }
}

} // namespace volute
