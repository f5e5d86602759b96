#include "core/io/hdf5/hdf5.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"
#include "core/io/file/input_file.hpp"

namespace volute::hdf5 {
namespace {

std::recursive_mutex libraryMutex;

} // namespace

Session::Session() : lock_(libraryMutex) { H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr); }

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
    const std::string reason = lastError();
    if (reason.find("lock") != std::string::npos && reason.find("block") == std::string::npos) {
        throw refusal(path + ": is locked, as by a program that has it open for writing",
                      "Close it there. On a file system without locks, set HDF5_USE_FILE_LOCKING=FALSE.");
    }
    throw refusal(text("{}: the HDF5 file is truncated or damaged ({})", path, reason),
                  "Copy or export the file again.");
}

Handle createDataset(hid_t file, const char* name, hid_t type, const std::vector<hsize_t>& shape) {
    const Handle links(H5Pcreate(H5P_LINK_CREATE));
    const Handle creation(H5Pcreate(H5P_DATASET_CREATE));
    H5Pset_create_intermediate_group(links, 1);
    H5Pset_obj_track_times(creation, false);
    const Handle space(H5Screate_simple(static_cast<int>(shape.size()), shape.data(), nullptr));
    const Handle packed(H5Tcopy(type));
    H5Tpack(packed); // so that no padding is stored; other than a compound, it stays as it is
    return Handle(H5Dcreate2(file, name, packed, space, links, creation, H5P_DEFAULT));
}

bool hasSignature(const std::string& path) {
    const InputFile file(path);
    // It may follow a user block of 512 bytes times a power of two.
    for (std::size_t offset = 0; offset < file.size(); offset = std::max<std::size_t>(512, 2 * offset)) {
        if (file.readText(offset, 8) == "\x89HDF\r\n\x1a\n") {
            return true;
        }
    }
    return false;
}

} // namespace volute::hdf5
