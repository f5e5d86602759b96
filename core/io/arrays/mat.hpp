#pragma once

#include "core/io/arrays/stored_array.hpp"

namespace volute {

/// The numeric arrays of a MAT file of version 5 or 7.3, with the fields of plain structs as NAME.FIELD.
std::vector<StoredArray> openMat(const std::string& path);

} // namespace volute
