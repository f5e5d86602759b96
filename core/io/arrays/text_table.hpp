#pragma once

#include "core/io/arrays/stored_array.hpp"
#include "core/io/file/input_file.hpp"

namespace volute {

/// Whether the file begins as text with numbers in it.
bool looksLikeText(const InputFile& file);

/// A table of numbers as a real array of (rows, columns). If its titles include kx and ky, it has just those
/// columns and any for kz or weights, in that order.
StoredArray openTextTable(const std::string& path);

} // namespace volute
