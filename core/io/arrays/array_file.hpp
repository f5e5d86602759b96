#pragma once

#include "core/io/formats.hpp"

namespace volute {

/// The arrays that a name stands for: all in its file, or the one that it picks. Never empty.
std::vector<StoredArray> openArrays(const ArrayName& name);

std::string describeArrays(const std::vector<StoredArray>& arrays);

} // namespace volute
