#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>

namespace volute {

/// As UTF-8, from UTF-8 or from whatever a byte-order mark names. Bytes that are not valid become U+FFFD.
std::string decodeText(std::string_view bytes);
/// As UTF-8, for a format that fixes another encoding.
std::string decodeText(std::string_view bytes, const char* encoding);

/// The whole of a file, decoded. Refuses one of over `mostBytes`.
std::string readTextFile(const std::string& path, std::size_t mostBytes);

/// Visits each line that has any words. These are parted by blanks and tabs, and are views of the text.
void forEachLineOfWords(std::string_view contents, const std::function<void(std::span<const std::string_view>)>& visit);

/// Counted from 1, for a word that lies within the contents.
std::size_t lineOf(std::string_view word, std::string_view contents);

} // namespace volute
