#pragma once

#include "core/base/memory.hpp"
#include "core/io/hdf5/hdf5.hpp"

namespace volute::hdf5 {

/// Builds a file in memory, since HDF5 cannot close one cleanly once the disk has filled. It holds no time stamps.
class MemoryFile {
public:
    MemoryFile();

    void addArray(const char* name, hid_t type, const std::vector<hsize_t>& shape, const void* values);
    /// A list of `count` variable-length strings, all the same.
    void addTexts(const char* name, const std::string& contents, std::size_t count);
    Array<std::byte> bytes();

private:
    Session session_;
    Handle file_;
};

} // namespace volute::hdf5
