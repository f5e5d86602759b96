#include "core/io/hdf5/hdf5_writer.hpp"
#include "core/io/raw/ismrmrd/ismrmrd.hpp"
#include "core/io/raw/ismrmrd/ismrmrd_header.hpp"
#include "core/io/raw/ismrmrd/ismrmrd_record.hpp"

#include <algorithm>
#include <limits>

namespace volute {
namespace {

ISMRMRD::ISMRMRD_AcquisitionHeader headOf(const Scan& scan, const Readout& readout) {
    ISMRMRD::ISMRMRD_AcquisitionHeader head{};
    head.version = 1;
    head.scan_counter = static_cast<std::uint32_t>(readout.fileIndex);
    head.idx.kspace_encode_step_1 = static_cast<std::uint16_t>(readout.fileIndex);
    head.acquisition_time_stamp = readout.timeStamp;
    head.physiology_time_stamp[0] = readout.physiologyStamps[0];
    head.number_of_samples = static_cast<std::uint16_t>(readout.samples);
    head.available_channels = head.active_channels = static_cast<std::uint16_t>(scan.coils);
    head.trajectory_dimensions = static_cast<std::uint16_t>(scan.trajectoryColumns);
    head.sample_time_us = static_cast<float>(readout.dwellMicroseconds);
    const auto points = std::span(scan.trajectory).subspan(readout.first, readout.samples);
    head.center_sample = static_cast<std::uint16_t>(std::ranges::min_element(points, {}, length) - points.begin());
    storePose(readout.pose, head);
    return head;
}

} // namespace

void writeIsmrmrd(const std::string& path, const Scan& scan, const std::string& trajectoryType, Overwrite overwrite,
                  Observer& observer) {
    constexpr std::size_t largestCount = std::numeric_limits<std::uint16_t>::max();
    if (scan.coils > largestCount ||
        std::ranges::any_of(scan.readouts, [](const Readout& readout) { return readout.samples > largestCount; })) {
        throw refusal(path + ": an ISMRMRD readout holds at most 65535 samples and coils",
                      "Use more readouts with fewer [[samples]].");
    }
    const std::size_t total = scan.sampleCount();
    requireMemory(4.0 * static_cast<double>(total * (scan.coils + 2) * sizeof(Complex)), path + ": writing it",
                  "Simulate a smaller scan.");
    Array<Complex> byCoil(scan.coils * total);
    scan.readSamples(scan, byCoil, observer);

    Array<Complex> byReadout(byCoil.size());
    Array<float> coordinates;
    coordinates.reserve(total * scan.trajectoryColumns);
    for (const Point& k : scan.trajectory) {
        coordinates.insert(coordinates.end(), k.begin(), k.begin() + scan.trajectoryColumns);
    }
    std::vector<IsmrmrdRecord> records;
    for (const Readout& readout : scan.readouts) {
        Complex* record = &byReadout[readout.first * scan.coils];
        for (std::size_t coil = 0; coil < scan.coils; ++coil) {
            std::copy_n(&byCoil[coil * total + readout.first], readout.samples, record + coil * readout.samples);
        }
        records.push_back(
            {headOf(scan, readout),
             {readout.samples * scan.trajectoryColumns, &coordinates[readout.first * scan.trajectoryColumns]},
             {2 * readout.samples * scan.coils, record}});
    }

    hdf5::MemoryFile memory;
    memory.addTexts("dataset/xml",
                    ismrmrdHeaderXml(scan.encoded, trajectoryType, scan.readouts.size(), scan.coils, scan.study), 1);
    memory.addArray("dataset/data", ismrmrdRecordType(RecordParts::All), {records.size()}, records.data());
    OutputFile file(path, overwrite);
    file.write(memory.bytes());
    observer.throwIfStopped();
    file.commit();
}

} // namespace volute
