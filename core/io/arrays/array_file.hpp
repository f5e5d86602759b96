#pragma once

#include "core/io/arrays/stored_array.hpp"

namespace volute {

/// FILE or FILE:NAME. A path that exists is never cut at a colon.
struct ArrayName {
    std::string path;
    std::string name;

    explicit ArrayName(const std::string& spelled);
    [[nodiscard]] std::string spelled() const { return name.empty() ? path : path + ":" + name; }
};

enum class FileFormat : std::uint8_t { Npy, Npz, Cfl, Mat, Hdf5, Twix, Text };

/// By content, except for cfl, which has no signature. Refuses any other file, saying what it is where possible.
FileFormat recogniseFormat(const std::string& path);

/// The arrays that a name stands for: all in its file, or the one that it picks. Never empty.
std::vector<StoredArray> openArrays(const ArrayName& name);

std::string describeArrays(const std::vector<StoredArray>& arrays);

} // namespace volute
