#pragma once

#include "core/io/arrays/stored_array.hpp"

// Arrays that a file keeps in pieces.
namespace volute {

/// A real array whose axis of size 2 holds real and imaginary parts, as a complex one in which that axis has size 1.
StoredArray complexAlong(const StoredArray& array, std::size_t position);

/// Replaces real arrays of one shape whose names differ only by `real` and `imag` (or `re` and `im`, `r` and `i`)
/// with a complex one, and those that end in `kx`, `ky` and perhaps `kz` with one that has them as components. The
/// new array's name is theirs, joined by `+`.
std::vector<StoredArray> joinPieces(std::vector<StoredArray> arrays);

} // namespace volute
