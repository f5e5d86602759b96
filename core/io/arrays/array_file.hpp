#pragma once

#include "core/io/arrays/stored_array.hpp"
#include "core/io/formats.hpp"

namespace volute {

/// The arrays that a name stands for: all in its file, or the one that it picks. Never empty.
std::vector<StoredArray> openArrays(const ArrayName& name);

std::string describeArrays(const std::vector<StoredArray>& arrays);

// Arrays that a file keeps in pieces.
/// A real array whose axis of size 2 holds real and imaginary parts, as a complex one in which that axis has size 1.
StoredArray complexAlong(const StoredArray& array, std::size_t position);

/// Replaces real arrays of one shape whose names differ only by `real` and `imag` (or `re` and `im`, `r` and `i`)
/// with a complex one, and those that end in `kx`, `ky` and perhaps `kz` with one that has them as components. The
/// new array's name is theirs, joined by `+`.
std::vector<StoredArray> joinPieces(std::vector<StoredArray> arrays);

} // namespace volute
