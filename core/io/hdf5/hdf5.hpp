#pragma once

#include <hdf5.h>

#include <mutex>
#include <string>
#include <utility>
#include <vector>

namespace volute::hdf5 {

/// Held while HDF5 is in use: not every build of it is thread-safe. It also stops HDF5 printing its errors.
class Session {
public:
    Session();

private:
    std::unique_lock<std::recursive_mutex> lock_;
};

/// Owns any HDF5 identifier.
class Handle {
public:
    explicit Handle(hid_t id) : id_(id) {}
    Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
    Handle& operator=(Handle&&) = delete;
    ~Handle() {
        if (isValid()) {
            H5Idec_ref(id_);
        }
    }

    [[nodiscard]] bool isValid() const { return id_ >= 0; }
    operator hid_t() const { return id_; }

private:
    hid_t id_;
};

/// The innermost reason for the last failure.
std::string lastError();
/// Refuses a file that is truncated, damaged or locked by a writer.
Handle openReadOnly(const std::string& path);
/// With the groups above it, and without time stamps. An empty shape is one value.
Handle createDataset(hid_t file, const char* name, hid_t type, const std::vector<hsize_t>& shape);
/// Not valid if there is none.
inline Handle openDataset(hid_t file, const std::string& name) {
    return Handle(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
}

bool hasSignature(const std::string& path);

} // namespace volute::hdf5
