#pragma once

#include "core/io/arrays/stored_array.hpp"

namespace volute {

/// The numeric arrays of a NumPy archive, compressed or not.
std::vector<StoredArray> openNpz(const std::string& path);

} // namespace volute
