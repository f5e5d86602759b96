#pragma once

#include <string>
#include <string_view>

namespace volute {

/// As UTF-8, from UTF-8 or from whatever a byte-order mark names. Bytes that are not valid become U+FFFD.
std::string decodeText(std::string_view bytes);
/// As UTF-8, for a format that fixes another encoding.
std::string decodeText(std::string_view bytes, const char* encoding);

} // namespace volute
