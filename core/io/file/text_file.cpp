#include "core/io/file/text_file.hpp"

#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>

namespace volute {

std::string decodeText(std::string_view bytes) {
    UErrorCode status = U_ZERO_ERROR;
    std::int32_t markBytes = 0;
    const std::string lead(bytes.substr(0, 8));
    const char* marked =
        ucnv_detectUnicodeSignature(lead.data(), static_cast<std::int32_t>(lead.size()), &markBytes, &status);
    return decodeText(bytes.substr(static_cast<std::size_t>(markBytes)), marked);
}

// Without a name, ICU takes UTF-8 in any locale.
static_assert(U_CHARSET_IS_UTF8);

std::string decodeText(std::string_view bytes, const char* encoding) {
    limits::require(static_cast<double>(bytes.size()), limits::textBytes, "the text", "bytes");
    std::string decoded;
    icu::UnicodeString(bytes.data(), static_cast<std::int32_t>(bytes.size()), encoding).toUTF8String(decoded);
    return decoded;
}

std::string readTextFile(const std::string& path, std::size_t mostBytes) {
    const InputFile file(path);
    limits::require(static_cast<double>(file.size()), mostBytes, path, "bytes");
    return decodeText(file.readText(0, file.size()));
}

void forEachLineOfWords(std::string_view contents,
                        const std::function<void(std::span<const std::string_view>)>& visit) {
    std::vector<std::string_view> words;
    std::size_t begin = 0;
    for (std::size_t at = 0; at <= contents.size(); ++at) {
        const char next = at < contents.size() ? contents[at] : '\n';
        const bool endsLine = next == '\n' || next == '\r';
        if (!endsLine && next != ' ' && next != '\t') {
            continue;
        }
        if (at > begin) {
            words.push_back(contents.substr(begin, at - begin));
        }
        begin = at + 1;
        if (endsLine && !words.empty()) {
            visit(words);
            words.clear();
        }
    }
}

std::size_t lineOf(std::string_view word, std::string_view contents) {
    const auto before = static_cast<std::size_t>(&word.front() - &contents.front());
    return 1 + static_cast<std::size_t>(std::ranges::count(contents.substr(0, before), '\n'));
}

} // namespace volute
