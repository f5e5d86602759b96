#include "core/io/hdf5/hdf5.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/io/file/input_file.hpp"

#include <lzf.h>

#include <algorithm>

namespace volute::hdf5 {
namespace {

/// h5py's "lzf", which HDF5 itself lacks. The third parameter is the size of a chunk.
std::size_t unpackLzf(unsigned flags, std::size_t count, const unsigned* parameters, std::size_t bytes,
                      std::size_t* room, void** values) {
    void* unpacked = (flags & H5Z_FLAG_REVERSE) != 0 && count >= 3 ? H5allocate_memory(parameters[2], false) : nullptr;
    const unsigned size =
        unpacked == nullptr ? 0 : lzf_decompress(*values, static_cast<unsigned>(bytes), unpacked, parameters[2]);
    if (size > 0) {
        std::swap(*values, unpacked);
        *room = parameters[2];
    }
    H5free_memory(unpacked);
    return size;
}

bool lastErrorIs(hid_t kind) {
    const auto find = [](unsigned /*depth*/, const H5E_error2_t* entry, void* wanted) -> herr_t {
        hid_t& sought = *static_cast<hid_t*>(wanted);
        sought = entry->min_num == sought ? H5I_INVALID_HID : sought;
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, find, &kind);
    return kind == H5I_INVALID_HID;
}

} // namespace

Session::Session() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &printerData_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
    constexpr H5Z_filter_t lzfNumber = 32000;
    static constexpr H5Z_class2_t lzf{H5Z_CLASS_T_VERS, lzfNumber, 0, 1, "lzf", nullptr, nullptr, unpackLzf};
    // Not in a program that has its own, such as Python with h5py.
    if (H5Zfilter_avail(lzfNumber) <= 0) {
        H5Zregister(&lzf);
    }
}

Session::~Session() { H5Eset_auto2(H5E_DEFAULT, printer_, printerData_); }

std::string lastError() {
    std::string reason = "no reason given";
    const auto keep = [](unsigned /*depth*/, const H5E_error2_t* entry, void* out) -> herr_t {
        *static_cast<std::string*>(out) = entry->desc != nullptr ? entry->desc : "";
        return 0;
    };
    H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, keep, &reason);
    return reason.substr(0, reason.find('\n'));
}

Handle openReadOnly(const std::string& path) {
    Handle file(H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT));
    if (file.isValid()) {
        return file;
    }
    if (lastErrorIs(H5E_CANTLOCKFILE)) {
        throw refusal(path + ": is locked, as by a program that has it open for writing",
                      "Close it there. On a file system without locks, set HDF5_USE_FILE_LOCKING=FALSE.");
    }
    throw refusal(text("{}: the HDF5 file is truncated or damaged ({})", path, lastError()),
                  "Copy or export the file again.");
}

Handle createDataset(hid_t file, const char* name, hid_t type, const std::vector<hsize_t>& shape, Growth growth) {
    const Handle links(H5Pcreate(H5P_LINK_CREATE));
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_create_intermediate_group(links, 1);
    H5Pset_obj_track_times(creation, false);
    const auto rank = static_cast<int>(shape.size());
    std::vector<hsize_t> largest = shape;
    if (growth == Growth::List) {
        largest[0] = H5S_UNLIMITED;
        // A chunk is a plane of an image, or a run of records.
        std::vector<hsize_t> chunk = shape;
        std::fill(chunk.begin(), chunk.end() - std::min(rank - 1, 2), 1);
        chunk[0] = rank == 1 ? std::clamp<hsize_t>(shape[0], 1, 64) : 1;
        H5Pset_chunk(creation, rank, chunk.data());
    }
    const Handle space(H5Screate_simple(rank, shape.data(), largest.data()));
    const Handle packed(H5Tcopy(type));
    H5Tpack(packed); // so that no padding is stored; other than a compound, it stays as it is
    return Handle(H5Dcreate2(file, name, packed, space, links, creation, H5P_DEFAULT));
}

std::string missingFilter(hid_t dataset) {
    const Handle creation(H5Dget_create_plist(dataset));
    for (int index = 0; index < H5Pget_nfilters(creation); ++index) {
        std::array<char, 32> name{};
        const H5Z_filter_t filter = H5Pget_filter2(creation, static_cast<unsigned>(index), nullptr, nullptr, nullptr,
                                                   name.size() - 1, name.data(), nullptr);
        if (H5Zfilter_avail(filter) <= 0) {
            return text("it is packed by the filter {} ({}), which this HDF5 lacks", filter, name.data());
        }
    }
    return {};
}

bool isHdf5(const std::string& path) {
    const InputFile readable(path);
    const Session session;
    return H5Fis_hdf5(path.c_str()) > 0;
}

} // namespace volute::hdf5
