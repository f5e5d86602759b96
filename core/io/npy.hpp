#pragma once

#include "core/io/output_file.hpp"
#include "core/io/stored_array.hpp"

namespace volute {

inline constexpr std::string_view npyMagic = "\x93NUMPY";

StoredArray openNpy(const std::string& path);
/// complex64.
void writeNpy(const std::string& path, std::span<const Complex> values, const std::vector<std::size_t>& shape,
              bool firstAxisFastest, Overwrite overwrite);

} // namespace volute
