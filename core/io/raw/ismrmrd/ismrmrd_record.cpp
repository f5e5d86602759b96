#include "core/io/raw/ismrmrd/ismrmrd_record.hpp"

#include <type_traits>

namespace volute {
namespace {

using Counters = ISMRMRD::ISMRMRD_EncodingCounters;
using Head = ISMRMRD::ISMRMRD_AcquisitionHeader;

template <class T> hdf5::Handle typeOf() {
    if constexpr (std::is_array_v<T>) {
        const hsize_t count = std::extent_v<T>;
        return hdf5::Handle(H5Tarray_create2(typeOf<std::remove_extent_t<T>>(), 1, &count));
    } else if constexpr (std::is_same_v<T, float>) {
        return hdf5::Handle(H5Tcopy(H5T_NATIVE_FLOAT));
    } else {
        hdf5::Handle integer(H5Tcopy(std::is_signed_v<T> ? H5T_NATIVE_INT64 : H5T_NATIVE_UINT64));
        H5Tset_size(integer, sizeof(T));
        return integer;
    }
}

#define VOLUTE_MEMBER(Struct, member)                                                                                  \
    H5Tinsert(type, #member, offsetof(Struct, member), typeOf<decltype(Struct::member)>())

hdf5::Handle countersType() {
    hdf5::Handle type(H5Tcreate(H5T_COMPOUND, sizeof(Counters)));
    VOLUTE_MEMBER(Counters, kspace_encode_step_1);
    VOLUTE_MEMBER(Counters, kspace_encode_step_2);
    VOLUTE_MEMBER(Counters, average);
    VOLUTE_MEMBER(Counters, slice);
    VOLUTE_MEMBER(Counters, contrast);
    VOLUTE_MEMBER(Counters, phase);
    VOLUTE_MEMBER(Counters, repetition);
    VOLUTE_MEMBER(Counters, set);
    VOLUTE_MEMBER(Counters, segment);
    VOLUTE_MEMBER(Counters, user);
    return type;
}

hdf5::Handle headType() {
    hdf5::Handle type(H5Tcreate(H5T_COMPOUND, sizeof(Head)));
    VOLUTE_MEMBER(Head, version);
    VOLUTE_MEMBER(Head, flags);
    VOLUTE_MEMBER(Head, measurement_uid);
    VOLUTE_MEMBER(Head, scan_counter);
    VOLUTE_MEMBER(Head, acquisition_time_stamp);
    VOLUTE_MEMBER(Head, physiology_time_stamp);
    VOLUTE_MEMBER(Head, number_of_samples);
    VOLUTE_MEMBER(Head, available_channels);
    VOLUTE_MEMBER(Head, active_channels);
    VOLUTE_MEMBER(Head, channel_mask);
    VOLUTE_MEMBER(Head, discard_pre);
    VOLUTE_MEMBER(Head, discard_post);
    VOLUTE_MEMBER(Head, center_sample);
    VOLUTE_MEMBER(Head, encoding_space_ref);
    VOLUTE_MEMBER(Head, trajectory_dimensions);
    VOLUTE_MEMBER(Head, sample_time_us);
    VOLUTE_MEMBER(Head, position);
    VOLUTE_MEMBER(Head, read_dir);
    VOLUTE_MEMBER(Head, phase_dir);
    VOLUTE_MEMBER(Head, slice_dir);
    VOLUTE_MEMBER(Head, patient_table_position);
    H5Tinsert(type, "idx", offsetof(Head, idx), countersType());
    VOLUTE_MEMBER(Head, user_int);
    VOLUTE_MEMBER(Head, user_float);
    return type;
}

} // namespace

hdf5::Handle ismrmrdImageHeadType() {
    using ImageHead = ISMRMRD::ISMRMRD_ImageHeader;
    hdf5::Handle type(H5Tcreate(H5T_COMPOUND, sizeof(ImageHead)));
    VOLUTE_MEMBER(ImageHead, version);
    VOLUTE_MEMBER(ImageHead, data_type);
    VOLUTE_MEMBER(ImageHead, flags);
    VOLUTE_MEMBER(ImageHead, measurement_uid);
    VOLUTE_MEMBER(ImageHead, matrix_size);
    VOLUTE_MEMBER(ImageHead, field_of_view);
    VOLUTE_MEMBER(ImageHead, channels);
    VOLUTE_MEMBER(ImageHead, position);
    VOLUTE_MEMBER(ImageHead, read_dir);
    VOLUTE_MEMBER(ImageHead, phase_dir);
    VOLUTE_MEMBER(ImageHead, slice_dir);
    VOLUTE_MEMBER(ImageHead, patient_table_position);
    VOLUTE_MEMBER(ImageHead, average);
    VOLUTE_MEMBER(ImageHead, slice);
    VOLUTE_MEMBER(ImageHead, contrast);
    VOLUTE_MEMBER(ImageHead, phase);
    VOLUTE_MEMBER(ImageHead, repetition);
    VOLUTE_MEMBER(ImageHead, set);
    VOLUTE_MEMBER(ImageHead, acquisition_time_stamp);
    VOLUTE_MEMBER(ImageHead, physiology_time_stamp);
    VOLUTE_MEMBER(ImageHead, image_type);
    VOLUTE_MEMBER(ImageHead, image_index);
    VOLUTE_MEMBER(ImageHead, image_series_index);
    VOLUTE_MEMBER(ImageHead, user_int);
    VOLUTE_MEMBER(ImageHead, user_float);
    VOLUTE_MEMBER(ImageHead, attribute_string_len);
    return type;
}

hdf5::Handle ismrmrdWaveformType() {
    using WaveformHead = ISMRMRD::ISMRMRD_WaveformHeader;
    const hdf5::Handle type(H5Tcreate(H5T_COMPOUND, sizeof(WaveformHead)));
    VOLUTE_MEMBER(WaveformHead, time_stamp);
    VOLUTE_MEMBER(WaveformHead, number_of_samples);
    VOLUTE_MEMBER(WaveformHead, channels);
    VOLUTE_MEMBER(WaveformHead, sample_time_us);
    VOLUTE_MEMBER(WaveformHead, waveform_id);
    hdf5::Handle record(H5Tcreate(H5T_COMPOUND, sizeof(IsmrmrdWaveform)));
    H5Tinsert(record, "head", offsetof(IsmrmrdWaveform, head), type);
    H5Tinsert(record, "data", offsetof(IsmrmrdWaveform, data), hdf5::Handle(H5Tvlen_create(H5T_NATIVE_UINT32)));
    return record;
}

#undef VOLUTE_MEMBER

hdf5::Handle ismrmrdRecordType(RecordParts parts) {
    hdf5::Handle type(H5Tcreate(H5T_COMPOUND, sizeof(IsmrmrdRecord)));
    const hdf5::Handle floats(H5Tvlen_create(H5T_NATIVE_FLOAT));
    H5Tinsert(type, "head", offsetof(IsmrmrdRecord, head), headType());
    if (parts == RecordParts::HeadAndPlaces) {
        H5Tinsert(type, "traj", offsetof(IsmrmrdRecord, trajPlace), hdf5::heapPlaceType());
        H5Tinsert(type, "data", offsetof(IsmrmrdRecord, dataPlace), hdf5::heapPlaceType());
    }
    if (parts == RecordParts::HeadAndTrajectory || parts == RecordParts::All) {
        H5Tinsert(type, "traj", offsetof(IsmrmrdRecord, traj), floats);
    }
    if (parts == RecordParts::HeadAndData || parts == RecordParts::All) {
        H5Tinsert(type, "data", offsetof(IsmrmrdRecord, data), floats);
    }
    return type;
}

} // namespace volute
