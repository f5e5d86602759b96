#pragma once

#include "core/base/types.hpp"

#include <fmt/core.h>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

// Numbers are written and read the same way in every locale.
namespace volute {

/// Four significant digits, for messages.
std::string rounded(double value);
/// The shortest text that reads back as the same number.
std::string exact(double value);

template <class Part> std::string toText(const Part& part) {
    if constexpr (std::is_floating_point_v<Part>) {
        return rounded(part);
    } else if constexpr (std::is_integral_v<Part>) {
        return std::to_string(part);
    } else {
        return std::string(part);
    }
}

/// What fmt is given for a part of a message.
template <class Part> using Shown = std::conditional_t<std::is_floating_point_v<Part>, std::string, const Part&>;

std::string formatMessage(fmt::string_view format, fmt::format_args parts);

/// fmt::format, with reals rounded and options mentioned as remedy.hpp describes.
template <class... Parts> std::string text(fmt::format_string<Shown<Parts>...> format, const Parts&... parts) {
    [[maybe_unused]] const auto shown = []<class Part>(const Part& part) -> Shown<Part> {
        if constexpr (std::is_floating_point_v<Part>) {
            return rounded(part);
        } else {
            return part; // NOLINT(bugprone-return-const-ref-from-parameter): it outlives the message
        }
    };
    return [&](const auto&... all) { return formatMessage(format, fmt::make_format_args(all...)); }(shown(parts)...);
}

template <class Range, class Projection = std::identity>
std::string join(const Range& parts, std::string_view separator, const Projection& projection = {}) {
    std::string joined;
    std::string_view gap;
    for (const auto& part : parts) {
        joined.append(gap).append(toText(std::invoke(projection, part)));
        gap = separator;
    }
    return joined;
}

/// "256x256" or "128x128x96".
std::string describe(const Extent& extent);
/// "1 coil", "8 coils".
std::string counted(std::size_t count, std::string_view noun);
std::string describeBytes(double bytes);
/// Replaces control characters, so that text from a file cannot drive a terminal.
std::string printable(std::string_view raw);

std::string_view trim(std::string_view raw);
std::string lowercase(std::string_view raw);
/// The trimmed pieces between any of the separator characters, empty ones included.
std::vector<std::string> split(std::string_view raw, std::string_view separators);
/// Nothing unless the whole text is one number, which may be NaN or infinite. Its sign may be +, - or U+2212.
std::optional<double> parseNumber(std::string_view raw);
/// The same for a finite one.
std::optional<double> parseReal(std::string_view raw);
std::optional<std::size_t> parseCount(std::string_view raw, int base = 10);

} // namespace volute
