#include "tests/support/ismrmrd_fixture.hpp"

#include <ismrmrd/dataset.h>

#include <filesystem>

namespace volute::test {

std::vector<Record> recordsOf(const Acquired& acquired) {
    std::vector<Record> records(acquired.readouts(), {acquired.coils(), acquired.columns});
    const std::size_t count = acquired.samplesPerReadout;
    for (std::size_t index = 0; index < records.size(); ++index) {
        std::copy_n(&acquired.points[index * count], count, std::back_inserter(records[index].points));
        for (std::size_t coil = 0; coil < acquired.coils(); ++coil) {
            std::copy_n(&acquired.samples[coil * acquired.points.size() + index * count], count,
                        std::back_inserter(records[index].samples));
        }
    }
    return records;
}

std::string headerFor(const Extent& matrix, const Point& fovMm) {
    const auto xyz = [](const auto& values) {
        return text("<x>{}</x><y>{}</y><z>{}</z>", values[0], values[1], values[2]);
    };
    const std::string space =
        text("<matrixSize>{}</matrixSize><fieldOfView_mm>{}</fieldOfView_mm>", xyz(matrix), xyz(fovMm));
    return text("<?xml version='1.0'?><ismrmrdHeader "
                "xmlns='http://www.ismrm.org/ISMRMRD'><version>8</version><encoding><encodedSpace>{}</"
                "encodedSpace><reconSpace>{}</reconSpace><trajectory>radial</trajectory></encoding></ismrmrdHeader>",
                space, space);
}

void writeRecords(const std::string& path, const std::string& xml, const std::vector<Record>& records,
                  const std::string& group) {
    ISMRMRD::Dataset dataset(path.c_str(), group.c_str(), true);
    if (!xml.empty()) {
        dataset.writeHeader(xml);
    }
    for (const Record& record : records) {
        ISMRMRD::Acquisition acquisition(static_cast<std::uint16_t>(record.samples.size() / record.coils),
                                         static_cast<std::uint16_t>(record.coils),
                                         static_cast<std::uint16_t>(record.columns));
        std::ranges::copy(record.samples, acquisition.getDataPtr());
        for (std::size_t i = 0; i < record.points.size(); ++i) {
            std::copy_n(record.points[i].begin(), std::min<std::size_t>(record.columns, 3),
                        acquisition.getTrajPtr() + i * record.columns);
        }
        for (const unsigned flag : record.flags) {
            acquisition.setFlag(flag);
        }
        acquisition.discard_pre() = record.discardBefore;
        acquisition.discard_post() = record.discardAfter;
        acquisition.encoding_space_ref() = record.encoding;
        acquisition.idx().slice = record.slice;
        acquisition.idx().contrast = record.echo;
        acquisition.idx().repetition = record.repetition;
        acquisition.idx().average = record.average;
        acquisition.idx().phase = record.phase;
        acquisition.idx().set = record.set;
        acquisition.idx().kspace_encode_step_1 = record.line;
        acquisition.idx().kspace_encode_step_2 = record.partition;
        acquisition.center_sample() = record.centreSample;
        acquisition.idx().segment = record.segment;
        ISMRMRD::AcquisitionHeader head = acquisition.getHead(); // packed, so no pointer to a float in it is aligned
        // Not by storePose: the tests need a writer that shares no mistake with Volute's.
        for (std::size_t i = 0; i < 3; ++i) {
            head.position[i] = static_cast<float>(record.pose.position[i]);
            head.read_dir[i] = static_cast<float>(record.pose.directions[0][i]);
            head.phase_dir[i] = static_cast<float>(record.pose.directions[1][i]);
            head.slice_dir[i] = static_cast<float>(record.pose.directions[2][i]);
        }
        head.acquisition_time_stamp = record.timeStamp;
        head.physiology_time_stamp[0] = record.sinceTrigger;
        acquisition.setHead(head);
        dataset.appendAcquisition(acquisition);
    }
}

Result runRecords(const std::string& path, const std::vector<Record>& records, const std::string& xml,
                  const std::string& settings) {
    std::filesystem::remove(path);
    writeRecords(path, xml, records);
    return run(path, options(settings));
}

} // namespace volute::test
