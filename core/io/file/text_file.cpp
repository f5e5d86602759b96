#include "core/io/file/text_file.hpp"

#include "core/data/limits.hpp"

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

} // namespace volute
