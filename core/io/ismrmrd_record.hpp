#pragma once

#include "core/io/hdf5.hpp"

#include <ismrmrd/ismrmrd.h>

#include <cstdint>

namespace volute {

/// One acquisition in memory. `traj` has components fastest; `data` has samples fastest, as pairs of floats.
struct IsmrmrdRecord {
    ISMRMRD::ISMRMRD_AcquisitionHeader head;
    hvl_t traj;
    hvl_t data;
};

enum class RecordParts : std::uint8_t { Head, HeadAndTrajectory, HeadAndData, All };

/// The HDF5 type of those parts. Members go by name, so a writer's padding does not matter.
hdf5::Handle ismrmrdRecordType(RecordParts parts);

} // namespace volute
