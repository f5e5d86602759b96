#include "core/base/text.hpp"

#include "core/base/remedy.hpp"

#include <algorithm>
#include <bit>
#include <charconv>

namespace volute {
namespace {

template <class... Format> std::string formatted(double value, Format... format) {
    std::array<char, 40> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value, format...).ptr};
}

template <class Number> std::optional<Number> parse(std::string_view raw) {
    const std::string digits(trim(raw));
    Number value{};
    const char* end = digits.data() + digits.size();
    const auto result = std::from_chars(digits.data(), end, value);
    return result.ec == std::errc{} && result.ptr == end ? std::optional(value) : std::nullopt;
}

} // namespace

std::string formatMessage(fmt::string_view format, fmt::format_args parts) {
    return fmt::vformat(markMentions({format.begin(), format.end()}), parts);
}

std::string rounded(double value) { return formatted(value, std::chars_format::general, 4); }

std::string exact(double value) { return formatted(value); }

std::string describe(const Extent& extent) {
    return text("{}x{}{}", extent[0], extent[1], extent[2] > 1 ? text("x{}", extent[2]) : "");
}

std::string counted(std::size_t count, std::string_view noun) {
    const char* plural = noun == "echo" ? "es" : "s";
    return text("{} {}{}", count, noun, count == 1 ? "" : plural);
}

std::string describeBytes(double bytes) {
    constexpr double mebibyte = 1 << 20;
    return bytes < 1024 * mebibyte ? text("{} MiB", std::ceil(bytes / mebibyte))
                                   : text("{} GiB", bytes / mebibyte / 1024);
}

std::string printable(std::string_view raw) {
    std::string shown(raw);
    std::ranges::replace_if(shown, [](unsigned char c) { return c < ' ' || c == 0x7f; }, '?');
    return shown;
}

std::string asUtf8(std::string_view raw) {
    std::string widened;
    bool valid = true;
    int following = 0;
    for (const char letter : raw) {
        const auto byte = static_cast<unsigned char>(letter);
        const int ones = std::countl_one(byte);
        valid = valid && (ones == 1) == (following > 0) && ones <= 4;
        following = ones == 1 ? following - 1 : std::max(0, ones - 1);
        widened +=
            ones == 0 ? std::string{letter}
                      : std::string{static_cast<char>(0xc0U | (byte >> 6U)), static_cast<char>(0x80U | (byte & 0x3fU))};
    }
    return valid && following == 0 ? std::string(raw) : widened;
}

std::string_view trim(std::string_view raw) {
    constexpr std::string_view blanks = " \t\r\n";
    const std::size_t first = raw.find_first_not_of(blanks);
    return first == std::string_view::npos ? std::string_view{}
                                           : raw.substr(first, raw.find_last_not_of(blanks) - first + 1);
}

std::string lowercase(std::string_view raw) {
    std::string lowered(raw);
    for (char& c : lowered) {
        c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    }
    return lowered;
}

std::vector<std::string> split(std::string_view raw, std::string_view separators) {
    std::vector<std::string> pieces;
    for (std::size_t start = 0; start <= raw.size();) {
        const std::size_t end = std::min(raw.find_first_of(separators, start), raw.size());
        pieces.emplace_back(trim(raw.substr(start, end - start)));
        start = end + 1;
    }
    return pieces;
}

std::optional<double> parseReal(std::string_view raw) {
    const auto value = parse<double>(raw);
    return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::size_t> parseCount(std::string_view raw) { return parse<std::size_t>(raw); }

} // namespace volute
