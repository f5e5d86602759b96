#pragma once

#include "core/io/file/isolation.hpp"

#include <hdf5.h>

#include <string>
#include <utility>
#include <vector>

namespace volute::hdf5 {

/// Held while HDF5 is in use: not every build of it is thread-safe. For so long, HDF5 prints no errors.
/// A user's file is opened only inside `isolated`.
class Session {
public:
    Session();
    ~Session();
    Session(const Session&) = delete;
    Session& operator=(const Session&) = delete;

private:
    LibraryLock lock_;
    H5E_auto2_t printer_ = nullptr;
    void* printerData_ = nullptr;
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
/// With the groups above it, and without time stamps. An empty shape is one value. Other programs can append along the
/// first axis of a list.
enum class Growth : std::uint8_t { Fixed, List };
Handle createDataset(hid_t file, const char* name, hid_t type, const std::vector<hsize_t>& shape,
                     Growth growth = Growth::Fixed);
/// Not valid if there is none.
inline Handle openDataset(hid_t file, const std::string& name) {
    return Handle(H5Dopen2(file, name.c_str(), H5P_DEFAULT));
}

/// Why the dataset's values cannot be unpacked here; empty if they can.
std::string missingFilter(hid_t dataset);

bool isHdf5(const std::string& path);

} // namespace volute::hdf5
