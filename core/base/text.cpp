#include "core/base/text.hpp"

#include "core/base/remedy.hpp"

#include <algorithm>
#include <charconv>

namespace volute {
namespace {

template <class... Format> std::string formatted(double value, Format... format) {
    std::array<char, 40> digits{};
    return {digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), value, format...).ptr};
}

template <class Number, class... Base> std::optional<Number> parse(std::string_view raw, Base... base) {
    constexpr std::string_view typesetMinus = "\u2212";
    std::string digits(trim(raw));
    for (std::size_t at = 0; (at = digits.find(typesetMinus)) != std::string::npos;) {
        digits.replace(at, typesetMinus.size(), "-");
    }
    digits.erase(0, digits.starts_with('+') && !digits.starts_with("+-") ? 1 : 0);
    Number value{};
    const char* end = digits.data() + digits.size();
    const auto result = std::from_chars(digits.data(), end, value, base...);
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

std::optional<double> parseNumber(std::string_view raw) { return parse<double>(raw); }

std::optional<double> parseReal(std::string_view raw) {
    const auto value = parseNumber(raw);
    return value && std::isfinite(*value) ? value : std::nullopt;
}

std::optional<std::size_t> parseCount(std::string_view raw, int base) { return parse<std::size_t>(raw, base); }

} // namespace volute
