#pragma once

#include "core/data/scan.hpp"
#include "core/io/hdf5/hdf5.hpp"

// What the writer and the reader of bundles agree on. Columns may only be added at the end, with a new version.
namespace volute::bundle {

inline constexpr const char* formatName = "volute-bundle";

/// Calls visit(field) for each column of a readout's row.
template <class AnyReadout, class Visit> void forEachColumn(AnyReadout& readout, const Visit& visit) {
    const auto all = [&](auto&... fields) { (visit(fields), ...); };
    all(readout.fileIndex, readout.samples, readout.discardedBefore, readout.discardedAfter, readout.slice,
        readout.echo, readout.phase, readout.average, readout.line, readout.partition, readout.centreSample,
        readout.reversed, readout.dwellMicroseconds);
    std::ranges::for_each(readout.pose.position, visit);
    for (auto& direction : readout.pose.directions) {
        std::ranges::for_each(direction, visit);
    }
}
inline constexpr std::size_t readoutColumns = 25;

/// The same for scan/times, which a scan with a header has.
template <class AnyReadout, class Visit> void forEachTime(AnyReadout& readout, const Visit& visit) {
    const auto all = [&](auto&... fields) { (visit(fields), ...); };
    all(readout.phase, readout.repetition, readout.set, readout.timeStamp, readout.physiologyStamps[0],
        readout.physiologyStamps[1]);
}
inline constexpr std::size_t timeColumns = 6;

/// The values of scan/header. Each space is a matrix and a field of view, with zeros for what is not stated.
enum Header : std::uint8_t {
    Coils = 0,
    TrajectoryColumns = 1,
    CentrePartition = 2,
    WeightsRequested = 3,
    Encoded = 4,
    Intended = Encoded + 6,
    HeaderValues = Intended + 6
};

/// As h5py writes it.
inline hdf5::Handle complexType(hid_t part) {
    hdf5::Handle type(H5Tcreate(H5T_COMPOUND, 2 * H5Tget_size(part)));
    H5Tinsert(type, "r", 0, part);
    H5Tinsert(type, "i", H5Tget_size(part), part);
    return type;
}

/// Of a [rows][columns] array, all rows of some columns.
inline hdf5::Handle columnsOf(hsize_t rows, hsize_t columns, hsize_t first, hsize_t count) {
    hdf5::Handle space(H5Screate_simple(2, std::array{rows, columns}.data(), nullptr));
    H5Sselect_hyperslab(space, H5S_SELECT_SET, std::array{hsize_t{0}, first}.data(), nullptr,
                        std::array{rows, count}.data(), nullptr);
    return space;
}

/// Where the side input of an option is stored.
inline std::string datasetOf(std::string option) {
    std::ranges::replace(option, '-', '_');
    return option;
}

} // namespace volute::bundle
