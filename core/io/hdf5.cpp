#include "core/io/hdf5.hpp"

#include "core/base/error.hpp"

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
    throw refusal(path + ": the HDF5 file is truncated or damaged (" + reason + ")", "Copy or export the file again.");
}

} // namespace volute::hdf5
