#pragma once

#include "core/io/raw/acquisitions.hpp"

#include <ismrmrd/ismrmrd.h>

// What ISMRMRD's HDF5 files and the streams of MRD's two versions have in common.
namespace volute {

struct MrdRecord {
    /// Its role and direction follow from the flags later.
    Acquisition acquisition;
    std::uint64_t flags = 0;
};
MrdRecord recordFrom(const ISMRMRD::ISMRMRD_AcquisitionHeader& head);

/// Visits the values of each of a scan's readouts: the samples as [coil][sample] in pairs of floats, or the trajectory
/// as [sample][component]. It is told how many floats each sample has.
using MrdValues =
    std::function<void(const Scan&, std::size_t, Observer&, const std::function<void(const Readout&, const float*)>&)>;

struct MrdContents {
    std::string xml;
    std::vector<MrdRecord> records;
    MrdValues trajectories;
    MrdValues samples;
};

/// Completes a scan that has its name and format.
void fillMrdScan(MrdContents contents, const ScanRequest& request, Scan& scan, Findings& findings, Observer& observer);

/// Where a record of a stream has its values.
struct StreamPlace {
    std::size_t trajectory = 0;
    std::size_t samples = 0;
};
/// MRD version 2 stores a trajectory as [component][sample].
void readFromStream(const std::string& path, const std::vector<StreamPlace>& places, bool byComponent,
                    MrdContents& contents);

void noteBytesAfterStream(std::size_t bytes, Findings& findings);

} // namespace volute
