#pragma once

#include "core/io/arrays/stored_array.hpp"
#include "core/io/file/output_file.hpp"

namespace volute {

/// BART's fixed dimensions.
namespace bart {
inline constexpr std::size_t coil = 3;
inline constexpr std::size_t echo = 5;
inline constexpr std::size_t time = 10;
inline constexpr std::size_t secondTime = 11;
inline constexpr std::size_t slice = 13;
inline constexpr std::size_t average = 14;
inline constexpr std::size_t dimensions = 16;
} // namespace bart

/// The path without `.cfl` or `.hdr`.
std::string cflStem(const std::string& path);
/// STEM.cfl, unless the header names another file under "# Data".
std::string cflValuesFile(const std::string& stem);
StoredArray openCfl(const std::string& stem);
/// Writes the header, and returns the file for the values.
OutputFile& startCfl(const std::string& stem, const std::vector<std::size_t>& shape, Outputs& outputs);

} // namespace volute
