#pragma once

namespace volute {

/// From the project() line of CMakeLists.txt.
extern const char* const version;

} // namespace volute
