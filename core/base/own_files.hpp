#pragma once

#include <string>

namespace volute {

/// The path of a file that is installed beside libvolute-base.so.
std::string ownFile(const std::string& name);

} // namespace volute
