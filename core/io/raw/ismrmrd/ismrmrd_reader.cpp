#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/arrays/hdf5_arrays.hpp"
#include "core/io/formats.hpp"
#include "core/io/raw/ismrmrd/ismrmrd.hpp"
#include "core/io/raw/ismrmrd/ismrmrd_file.hpp"
#include "core/io/raw/ismrmrd/mrd_scan.hpp"

#include <algorithm>

namespace volute {
namespace {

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
    std::vector<MrdRecord> heads;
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
        limits::requireExpansion(static_cast<double>(records) * sizeof(IsmrmrdRecord::head),
                                 InputFile(input.path).size(), input.path);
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
            listing.heads.push_back(recordFrom(record.head));
            if (plain) {
                listing.trajectories.places.push_back(record.trajPlace);
                listing.samples.places.push_back(record.dataPlace);
            }
        }
    });
    return listing;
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

Scan openIsmrmrd(const ArrayName& input, const ScanRequest& request, Findings& findings, Observer& observer) {
    const std::string& path = input.path;
    Listing listing = listGroup(input, observer);
    const std::string group = listing.samples.group;

    if (!listing.otherGroups.empty()) {
        findings.warn(
            "other-groups",
            text("Only the group '{}' is read; the file also has {}.", group, join(listing.otherGroups, ", ")),
            "Name the one to read as FILE:GROUP.", listing.otherGroups.size());
    }
    const auto valuesIn = [](ValueSource source) -> MrdValues {
        return std::bind_front(forEachReadout, std::move(source));
    };
    Scan scan{.name = path, .format = "ISMRMRD"};
    fillMrdScan({std::move(listing.xml), std::move(listing.heads), valuesIn(std::move(listing.trajectories)),
                 valuesIn(std::move(listing.samples))},
                request, scan, findings, observer);
    scan.layout += text(" in group '{}'", group);
    scan.readWaveforms = [path, group] { return readWaveforms(path, group); };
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
