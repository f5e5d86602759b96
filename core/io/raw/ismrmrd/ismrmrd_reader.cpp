#include "core/base/text.hpp"
#include "core/data/limits.hpp"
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

/// The Siemens converter gives flag 29 to imaging lines whose raw data the scanner would rescale.
ReadoutRole roleOf(const Head& head, bool siemens) {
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
        if (hasFlag(head, flag) && (!siemens || role != SurfaceCoilCorrection)) {
            return role;
        }
    }
    return hasFlag(head, 20) && !hasFlag(head, 21) ? Calibration : Imaging;
}

Acquisition toAcquisition(const Head head, std::size_t index, bool siemens) {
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
                             .role = roleOf(head, siemens),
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

/// What a group holds, but for the values of its records.
struct Listing {
    std::vector<std::string> otherGroups;
    std::string xml;
    std::vector<Head> heads;
    ValueSource trajectories;
    ValueSource samples;
};

Listing listGroup(const ArrayName& input, Observer& observer) {
    const auto send = [&](Sender& out) {
        const IsmrmrdFile file(input.path, input.name);
        const bool plain = file.hasPlainValues();
        out.put(file.otherGroups());
        out.put(file.xml());
        out.put(file.group());
        out.put(plain);
        out.put(file.records());
        file.forEach(plain ? RecordParts::HeadAndPlaces : RecordParts::Head, 0, file.records(),
                     [&](std::size_t /*index*/, const IsmrmrdRecord& record) { out.put(record); });
    };
    Listing listing;
    isolated(input.path, 0, send, [&](Receiver& in) {
        listing.otherGroups = in.get<std::vector<std::string>>();
        listing.xml = in.get<std::string>();
        const auto group = in.get<std::string>();
        listing.trajectories = {input.path, group, RecordParts::HeadAndTrajectory};
        listing.samples = {input.path, group, RecordParts::HeadAndData};
        const bool plain = in.get<bool>();
        const auto records = in.get<std::size_t>();
        // HDF5 makes up the records of a list that claims more than it has.
        limits::requireExpansion(static_cast<double>(records) * sizeof(Head), InputFile(input.path).size(), input.path);
        requireMemory(static_cast<double>(records) * 2 * sizeof(IsmrmrdRecord),
                      text("{}: listing its {} acquisitions", input.path, records), "Check that the file is whole.");
        listing.heads.reserve(records);
        while (listing.heads.size() < records) {
            observer.throwIfStopped();
            const auto record = in.get<IsmrmrdRecord>();
            if (record.head.version == 0 && record.head.number_of_samples == 0 &&
                records > 2 * listing.heads.size() + 65536) {
                throw damagedIsmrmrd(input.path,
                                     text("it claims {} acquisitions, and has {}", records, listing.heads.size()));
            }
            listing.heads.push_back(record.head);
            if (plain) {
                listing.trajectories.places.push_back(record.trajPlace);
                listing.samples.places.push_back(record.dataPlace);
            }
        }
    });
    return listing;
}

std::vector<Acquisition> toAcquisitions(const std::vector<Head>& heads, const std::string& xml, bool siemens) {
    std::map<std::size_t, bool> embedded; // by encoding
    std::vector<Acquisition> acquisitions;
    acquisitions.reserve(heads.size());
    for (const Head& head : heads) {
        Acquisition& acquisition = acquisitions.emplace_back(toAcquisition(head, acquisitions.size(), siemens));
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
void noteUserFlags(const Scan& scan, const std::vector<Head>& heads, Findings& findings) {
    const auto isFlagged = [&](const Readout& readout) { return (heads[readout.fileIndex].flags >> 31U) != 0; };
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

std::vector<Waveform> readWaveforms(const std::string& path, const std::string& group) {
    const auto send = [&](Sender& out) {
        const std::vector<Waveform> waveforms = IsmrmrdFile(path, group).waveforms();
        out.put(waveforms.size());
        for (const auto& waveform : waveforms) {
            out.put(waveform.id);
            out.put(waveform.timeStamp);
            out.put(waveform.sampleMicroseconds);
            out.put(waveform.channels);
            out.put(waveform.values);
        }
    };
    std::vector<Waveform> waveforms;
    isolated(path, 0, send, [&](Receiver& in) {
        for (auto left = in.get<std::size_t>(); left > 0; --left) {
            waveforms.push_back({in.get<std::uint16_t>(), in.get<std::uint32_t>(), in.get<double>(),
                                 in.get<std::size_t>(), in.get<std::vector<std::uint32_t>>()});
        }
    });
    return waveforms;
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
    auto next = scan.readouts.begin();
    const auto take = [&](std::span<const float> values) {
        observer.step("read", next->first, scan.sampleCount());
        if (const std::size_t expected = next->storedSamples() * floatsPerSample; values.size() != expected) {
            throw damagedIsmrmrd(source.path,
                                 text("readout {} stores {}{} values where its header needs {}", next->fileIndex,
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
    const auto send = [&](Sender& out) {
        IsmrmrdFile(source.path, source.group)
            .forEach(source.parts, next->fileIndex, scan.readouts.back().fileIndex + 1,
                     [&](std::size_t index, const IsmrmrdRecord& record) {
                         if (const hvl_t& values = isData ? record.data : record.traj; next->fileIndex == index) {
                             const auto* first = static_cast<const float*>(values.p);
                             out.put(std::vector(first, first + values.len));
                             ++next;
                         }
                     });
    };
    isolated(source.path, 64 << 20, send, [&](Receiver& in) {
        while (next != scan.readouts.end()) {
            take(in.get<std::vector<float>>());
        }
    });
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
    Listing listing = listGroup(input, observer);
    const std::string group = listing.samples.group;
    const std::string& xml = listing.xml;
    if (!listing.otherGroups.empty()) {
        findings.warn(
            "other-groups",
            text("Only the group '{}' is read; the file also has {}.", group, join(listing.otherGroups, ", ")),
            "Name the one to read as FILE:GROUP.", listing.otherGroups.size());
    }
    Findings unused;
    const bool siemens = lowercase(parseIsmrmrdHeader(xml, 0, unused).study.technique.vendor).starts_with("siemens");
    Scan scan{.name = path, .format = "ISMRMRD"};
    const Acquisition kind = takeImagingReadouts(toAcquisitions(listing.heads, xml, siemens), request, scan, findings);
    noteUserFlags(scan, std::exchange(listing.heads, {}), findings);
    scan.layout =
        text("{} of {} in group '{}'", scan.readouts.size(), counted(scan.readoutsInFile, "acquisition"), group);
    const IsmrmrdHeader header = parseIsmrmrdHeader(xml, kind.encoding, findings);
    scan.encoded = header.encoded;
    scan.intended = header.intended;
    scan.encoding = header.encoding;
    scan.study = header.study;
    if (siemens) {
        followSiemens(scan, request.plusSign, findings);
    }
    if (header.statesOneSlice) {
        mendSliceCounter(scan, findings);
    }
    if (request.trajectory.empty() && kind.trajectoryColumns > 0) {
        readTrajectory(listing.trajectories, kind.trajectoryColumns, scan, findings, observer);
    }
    scan.readWaveforms = [path, group] { return readWaveforms(path, group); };
    scan.readSamples = [source = std::move(listing.samples)](const Scan& self, std::span<Complex> out,
                                                             Observer& watcher) {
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
    .recognises = [](const ArrayName& name) { return hdf5::isHdf5(name.path) && isIsmrmrd(name.path, name.name); },
    .openArrays = openHdf5Arrays,
    .openRecords = openIsmrmrd};

} // namespace volute
