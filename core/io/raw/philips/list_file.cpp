#include "core/io/raw/philips/list_file.hpp"

#include "core/base/text.hpp"
#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/file/output_file.hpp"
#include "core/io/file/text_file.hpp"

#include <filesystem>

namespace volute::philips {
namespace {

using Words = std::span<const std::string_view>;

std::string headOf(const std::string& path, std::size_t bytes = 65536) {
    return decodeText(InputFile(path).readText(0, bytes));
}

std::optional<std::int64_t> integerIn(std::string_view word) {
    const std::optional<double> value = parseReal(word);
    return value && std::abs(*value) < 1e15 && *value == std::floor(*value)
               ? std::optional(static_cast<std::int64_t>(*value))
               : std::nullopt;
}

} // namespace

void Settings::add(Words words) {
    if (words.size() < 5) {
        return;
    }
    Place place{};
    std::ranges::transform(words.first(3), place.begin(), [](std::string_view word) {
        return integerIn(word.substr(0, word.find(':'))).value_or(-1);
    });
    const std::string rest = join(words.subspan(3), " ");
    if (const std::size_t colon = rest.find(':'); colon != std::string::npos && std::ranges::min(place) >= 0) {
        values_[std::string(trim(rest.substr(0, colon)))].try_emplace(place, split(trim(rest.substr(colon + 1)), " "));
    }
}

std::vector<std::string> Settings::words(const std::string& name, const Place& place) const {
    if (!has(name)) {
        return {};
    }
    const auto& all = values_.at(name);
    for (const Place& tried : {place, Place{place[0], place[1], 0}, Place{place[0], 0, 0}}) {
        if (all.contains(tried)) {
            return all.at(tried);
        }
    }
    return all.begin()->second;
}

double Settings::number(const std::string& name, double fallback, const Place& place, std::size_t index) const {
    const std::vector<std::string> all = words(name, place);
    return std::clamp(index < all.size() ? parseReal(all[index]).value_or(fallback) : fallback, -1e9, 1e9);
}

bool isListFile(const std::string& path) {
    // Every input passes through here, and binary data is slow to decode.
    const bool isNamed = lowercase(path).ends_with(".list");
    const std::string head = isNamed ? headOf(path) : headOf(path, 8192);
    return head.find("DATA DESCRIPTION FILE") != std::string::npos ||
           head.find(" number_of_encoding_dimensions ") != std::string::npos ||
           (isNamed && head.find("STD ") != std::string::npos);
}

ListFile readList(const std::string& path, const std::function<void(const Vector&)>& visit) {
    const std::string contents = visit ? readTextFile(path, limits::textBytes) : headOf(path);
    ListFile list;
    forEachLineOfWords(contents, [&](Words words) {
        if (words[0] == ".") {
            list.settings.add(words.subspan(1));
        } else if (words.size() > 4 && words[0] == "#" && words[1] == "Scan" && words[2] == "name") {
            list.scanName = join(words.subspan(4), " ");
        } else if (!words[0].starts_with('#') && visit) {
            Vector vector{words[0], {}};
            for (std::size_t column = 0; column < Columns; ++column) {
                const auto value = words.size() == Columns + 1 ? integerIn(words[column + 1]) : std::nullopt;
                if (!value) {
                    throw refusal(text("{}: line {} is not a type and {} whole numbers", path,
                                       lineOf(words[0], contents), std::size_t{Columns}),
                                  "Copy or export the file again.");
                }
                vector.values.at(column) = *value;
            }
            visit(vector);
        }
    });
    return list;
}

std::string findProtocol(const std::string& listPath, const Settings& list) {
    std::vector<std::string> found = filesBeside(listPath, ".sin");
    const auto isNamesake = [&](const std::filesystem::path& path) {
        return path.stem() == std::filesystem::path(listPath).stem();
    };
    if (const auto namesake = std::ranges::find_if(found, isNamesake); namesake != found.end()) {
        return *namesake;
    }
    std::erase_if(found, [&](const std::string& path) {
        const Settings protocol = bytesOnDisk(path) > 0 ? readProtocol(path) : Settings();
        const auto differs = [&](const char* own, const char* other, std::size_t index = 0) {
            return list.number(own, 1) != protocol.number(other, list.number(own, 1), {}, index);
        };
        const bool countsOtherSpokes =
            protocol.number("k_space_traj_type", 0) > 0 &&
            list.number("ky_range", 0, {}, 1) !=
                protocol.number("non_cart_max_encoding_nrs", list.number("ky_range", 0, {}, 1), {}, 1);
        return !protocol.has("recon_resolutions") || differs("X-resolution", "recon_resolutions") ||
               differs("Y-resolution", "recon_resolutions", 1) || differs("number_of_mixes", "nr_mixes") ||
               differs("number_of_dynamic_scans", "nr_dynamic_scans") || differs("number_of_echoes", "nr_echoes") ||
               differs("number_of_locations", "nr_locations") ||
               differs("number_of_encoding_dimensions", "encoding_dimensions") || countsOtherSpokes;
    });
    return found.size() == 1 ? found.front() : "";
}

Settings readProtocol(const std::string& path) {
    Settings protocol;
    forEachLineOfWords(readTextFile(path, limits::scanHeaderBytes), [&](Words words) { protocol.add(words); });
    return protocol;
}

} // namespace volute::philips
