#include "core/io/file/dicom_values.hpp"

#include "core/base/text.hpp"
#include "core/io/file/sha256.hpp"

#include <algorithm>
#include <charconv>
#include <chrono>

namespace volute::dicom {
namespace {

bool isDigits(std::string_view written) {
    return !written.empty() && written.find_first_not_of("0123456789") == std::string_view::npos;
}

unsigned twoDigits(const std::string& digits, std::size_t at) {
    return static_cast<unsigned>(parseCount(digits.substr(at, 2)).value_or(0));
}

} // namespace

std::string decimal(double value) {
    std::array<char, 32> digits{};
    // Adding 0 turns -0 into 0.
    return {
        digits.data(),
        std::to_chars(digits.data(), digits.data() + digits.size(), value + 0.0, std::chars_format::general, 9).ptr};
}

std::string decimals(std::span<const double> values) { return join(values, "\\", decimal); }

std::string decimalFrom(const std::string& written, double factor) {
    const auto value = parseReal(written);
    return value && *value > 0 ? decimal(*value * factor) : "";
}

std::string label(const std::string& written, std::size_t longest) {
    std::string kept(trim(written));
    std::size_t end = std::min(kept.size(), longest);
    while (end > 0 && (static_cast<unsigned char>(kept[end]) & 0xc0U) == 0x80U) {
        --end; // not in the middle of a character
    }
    kept.resize(end);
    std::ranges::replace_if(kept, [](unsigned char byte) { return byte < ' ' || byte == 0x7f || byte == '\\'; }, ' ');
    return kept;
}

std::string date(const std::string& written) {
    std::string digits(trim(written).substr(0, 10));
    std::erase(digits, '-');
    if (digits.size() != 8 || !isDigits(digits)) {
        return {};
    }
    const std::chrono::year year(static_cast<int>(100 * twoDigits(digits, 0) + twoDigits(digits, 2)));
    return (year / std::chrono::month(twoDigits(digits, 4)) / std::chrono::day(twoDigits(digits, 6))).ok() ? digits
                                                                                                           : "";
}

std::string time(const std::string& written) {
    std::string digits(trim(written));
    std::erase(digits, ':');
    digits.resize(6, ' ');
    return isDigits(digits) && twoDigits(digits, 0) < 24 && twoDigits(digits, 2) < 60 && twoDigits(digits, 4) <= 60
               ? digits
               : "";
}

std::string isoDate(const std::string& written) {
    std::string digits = date(written);
    return digits.empty() ? digits : digits.insert(6, "-").insert(4, "-");
}

std::string isoDate(const std::string& day, const std::string& month, const std::string& year) {
    constexpr std::array<std::string_view, 12> months{"jan", "feb", "mar", "apr", "may", "jun",
                                                      "jul", "aug", "sep", "oct", "nov", "dec"};
    const auto number = std::ranges::find(months, lowercase(month)) - months.begin() + 1;
    return number > 12 ? "" : isoDate(fmt::format("{}{:02}{:0>2}", year, number, day));
}

std::string isoTime(const std::string& written) {
    std::string digits = time(written);
    return digits.empty() ? digits : digits.insert(4, ":").insert(2, ":");
}

std::string timeOfDay(double seconds) {
    const auto micro = std::llround(seconds * 1e6) % 86'400'000'000;
    const auto whole = micro / 1'000'000;
    return fmt::format("{:02}{:02}{:02}.{:06}", whole / 3600, whole / 60 % 60, whole % 60, micro % 1'000'000);
}

bool isUid(const std::string& written) {
    const std::vector<std::string> parts = split(written, ".");
    return written.size() <= 64 && parts.size() > 2 && (parts[0] == "1" || parts[0] == "2") &&
           join(parts, ".") == written && std::ranges::all_of(parts, [](const std::string& part) {
               return isDigits(part) && (part == "0" || part[0] != '0');
           });
}

// The number is a UUID of version 8, which RFC 9562 keeps for hashes of one's own.
std::string uidFrom(const std::string& seed) {
    Sha256 hash;
    hash.add(std::as_bytes(std::span(seed)));
    std::array<unsigned char, 32> number = hash.digest();
    number[6] = (number[6] & 0x0fU) | 0x80U;
    number[8] = (number[8] & 0x3fU) | 0x80U;
    const auto uuid = std::span(number).first(16);
    std::string digits;
    while (std::ranges::count(uuid, 0) < 16) {
        unsigned remainder = 0;
        for (unsigned char& byte : uuid) {
            remainder = remainder * 256 + byte;
            byte = static_cast<unsigned char>(remainder / 10);
            remainder %= 10;
        }
        digits.insert(digits.begin(), static_cast<char>('0' + remainder));
    }
    return "2.25." + digits;
}

} // namespace volute::dicom
