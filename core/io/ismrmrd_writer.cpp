#include "core/base/text.hpp"
#include "core/io/ismrmrd.hpp"
#include "core/io/ismrmrd_record.hpp"

#include <algorithm>
#include <limits>

namespace volute {
namespace {

using hdf5::Handle;

std::string element(const std::string& name, const std::string& contents) {
    return text("<", name, ">", contents, "</", name, ">");
}

template <class Number> std::string triple(const std::string& name, const std::array<Number, 3>& values) {
    const auto axis = [&](const char* letter, std::size_t index) {
        return element(letter, exact(static_cast<double>(values[index])));
    };
    return element(name, axis("x", 0) + axis("y", 1) + axis("z", 2));
}

std::string headerXml(const Scan& scan, const std::string& trajectoryType) {
    const std::string space = triple("matrixSize", scan.encoded.matrix.value_or(Extent{})) +
                              triple("fieldOfView_mm", scan.encoded.fovMm.value_or(Point{}));
    const std::string steps = element("minimum", "0") +
                              element("maximum", text(std::min<std::size_t>(scan.readouts.size() - 1, 65535))) +
                              element("center", "0");
    return text("<?xml version=\"1.0\"?>\n<ismrmrdHeader xmlns=\"http://www.ismrm.org/ISMRMRD\">\n",
                element("acquisitionSystemInformation",
                        element("systemVendor", "Volute simulation") + element("receiverChannels", text(scan.coils))),
                "\n", element("experimentalConditions", element("H1resonanceFrequency_Hz", "63866000")), "\n",
                element("encoding", element("encodedSpace", space) + element("reconSpace", space) +
                                        element("encodingLimits", element("kspace_encoding_step_1", steps)) +
                                        element("trajectory", trajectoryType)),
                "\n</ismrmrdHeader>\n");
}

ISMRMRD::ISMRMRD_AcquisitionHeader headOf(const Scan& scan, const Readout& readout) {
    ISMRMRD::ISMRMRD_AcquisitionHeader head{};
    head.version = 1;
    head.scan_counter = static_cast<std::uint32_t>(readout.fileIndex);
    head.idx.kspace_encode_step_1 = static_cast<std::uint16_t>(readout.fileIndex);
    head.number_of_samples = static_cast<std::uint16_t>(readout.samples);
    head.available_channels = head.active_channels = static_cast<std::uint16_t>(scan.coils);
    head.trajectory_dimensions = static_cast<std::uint16_t>(scan.trajectoryColumns);
    head.sample_time_us = static_cast<float>(readout.dwellMicroseconds);
    const auto points = std::span(scan.trajectory).subspan(readout.first, readout.samples);
    head.center_sample = static_cast<std::uint16_t>(std::ranges::min_element(points, {}, length) - points.begin());
    for (std::size_t i = 0; i < 3; ++i) {
        head.position[i] = static_cast<float>(readout.pose.position[i]);
        head.read_dir[i] = static_cast<float>(readout.pose.directions[0][i]);
        head.phase_dir[i] = static_cast<float>(readout.pose.directions[1][i]);
        head.slice_dir[i] = static_cast<float>(readout.pose.directions[2][i]);
    }
    return head;
}

/// Builds the file in memory: HDF5 cannot close a file cleanly once the disk has filled.
class MemoryFile {
public:
    MemoryFile() : file_(create()) {}

    void addList(const char* name, hid_t type, hsize_t count, const void* values) {
        const Handle links(H5Pcreate(H5P_LINK_CREATE));
        const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
        H5Pset_create_intermediate_group(links, 1);
        H5Pset_obj_track_times(creation, false);
        const Handle dataset(
            H5Dcreate2(file_, name, type, Handle(H5Screate_simple(1, &count, nullptr)), links, creation, H5P_DEFAULT));
        check(H5Dwrite(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values));
    }

    Array<std::byte> bytes() {
        check(H5Fflush(file_, H5F_SCOPE_GLOBAL));
        Array<std::byte> image(check(H5Fget_file_image(file_, nullptr, 0)));
        check(H5Fget_file_image(file_, image.data(), image.size()));
        return image;
    }

private:
    static Handle create() {
        const Handle access(H5Pcreate(H5P_FILE_ACCESS));
        H5Pset_fapl_core(access, std::size_t{16} << 20, false);
        // The name is never opened, but HDF5 looks for it.
        return Handle(H5Fcreate("/dev/null/volute", H5F_ACC_TRUNC, H5P_DEFAULT, access));
    }

    static std::size_t check(ssize_t result) {
        if (result < 0) {
            throw failure("HDF5 could not build the file (" + hdf5::lastError() + ")", "Simulate a smaller scan.");
        }
        return static_cast<std::size_t>(result);
    }

    hdf5::Session session_;
    Handle file_;
};

} // namespace

void writeIsmrmrd(const std::string& path, const Scan& scan, const std::string& trajectoryType, Overwrite overwrite,
                  Observer& observer) {
    constexpr std::size_t largestCount = std::numeric_limits<std::uint16_t>::max();
    if (scan.coils > largestCount ||
        std::ranges::any_of(scan.readouts, [](const Readout& readout) { return readout.samples > largestCount; })) {
        throw refusal(path + ": an ISMRMRD readout holds at most 65535 samples and coils",
                      "Use more readouts with fewer --samples.");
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
        Complex* own = &byReadout[readout.first * scan.coils];
        for (std::size_t coil = 0; coil < scan.coils; ++coil) {
            std::copy_n(&byCoil[coil * total + readout.first], readout.samples, own + coil * readout.samples);
        }
        records.push_back(
            {headOf(scan, readout),
             {readout.samples * scan.trajectoryColumns, &coordinates[readout.first * scan.trajectoryColumns]},
             {2 * readout.samples * scan.coils, own}});
    }

    MemoryFile memory;
    const std::string xml = headerXml(scan, trajectoryType);
    const char* characters = xml.c_str();
    const Handle string(H5Tcopy(H5T_C_S1));
    H5Tset_size(string, H5T_VARIABLE);
    memory.addList("dataset/xml", string, 1, static_cast<const void*>(&characters));
    memory.addList("dataset/data", ismrmrdRecordType(RecordParts::All), records.size(), records.data());
    OutputFile file(path, overwrite);
    file.write(memory.bytes());
    observer.throwIfStopped();
    file.commit();
}

} // namespace volute
