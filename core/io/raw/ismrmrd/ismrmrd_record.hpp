#pragma once

#include "core/data/geometry.hpp"
#include "core/io/hdf5/hdf5_heap.hpp"

#include <ismrmrd/ismrmrd.h>

#include <cstdint>
#include <ismrmrd/waveform.h>

namespace volute {

/// One acquisition in memory. `traj` has components fastest; `data` has samples fastest, as pairs of floats.
struct IsmrmrdRecord {
    ISMRMRD::ISMRMRD_AcquisitionHeader head;
    hvl_t traj;
    hvl_t data;
    hdf5::HeapPlace trajPlace;
    hdf5::HeapPlace dataPlace;
};

struct IsmrmrdWaveform {
    ISMRMRD::ISMRMRD_WaveformHeader head;
    hvl_t data;
};

enum class RecordParts : std::uint8_t { Head, HeadAndPlaces, HeadAndTrajectory, HeadAndData, All };

/// The HDF5 type of those parts. Members go by name, so a writer's padding does not matter.
hdf5::Handle ismrmrdRecordType(RecordParts parts);
hdf5::Handle ismrmrdImageHeadType();
hdf5::Handle ismrmrdWaveformType();

/// Into the header of an acquisition or of an image.
template <class Head> void storePose(const Pose& pose, Head& head) {
    for (std::size_t i = 0; i < 3; ++i) {
        head.position[i] = static_cast<float>(pose.position[i]);
        head.read_dir[i] = static_cast<float>(pose.directions[0][i]);
        head.phase_dir[i] = static_cast<float>(pose.directions[1][i]);
        head.slice_dir[i] = static_cast<float>(pose.directions[2][i]);
    }
}

} // namespace volute
