#include "core/batch/plan.hpp"

#include "core/base/text.hpp"
#include "core/io/arrays/array_file.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/file/text_file.hpp"
#include "core/recipe/option.hpp"

#include <nlohmann/json.hpp>

#include <filesystem>
#include <set>

namespace volute::batch {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view folderMark = "{folder}";
constexpr std::string_view stemMark = "{stem}";
/// A file system allows 255 bytes, with the ending.
constexpr std::size_t longestName = 200;

/// One spelling for each file. A link keeps its own name.
std::string absoluteName(const std::string& spelled) {
    ArrayName name(spelled);
    std::error_code error;
    fs::path path = fs::absolute(name.path, error);
    path = path.has_filename() ? path : path.parent_path();
    const fs::path folder = fs::weakly_canonical(path.parent_path(), error);
    name.path = error ? path : folder / path.filename();
    return name.spelled();
}

/// From the plainest on: the stem, with more and more of the folders before it. Files that differ in nothing else get
/// their ending.
std::vector<std::string> namesFor(const std::string& input) {
    ArrayName file(input);
    std::ranges::replace(file.name, '/', '_');
    const fs::path path = file.path;
    const std::string stem = path.stem().string() + (file.name.empty() ? "" : "_" + file.name);
    std::vector<std::string> names{stem};
    for (fs::path folder = path.parent_path(); folder.has_filename(); folder = folder.parent_path()) {
        names.push_back(folder.filename().string() + "_" + names.back());
    }
    names.push_back(path.has_extension() ? stem + "_" + path.extension().string().substr(1) : stem);
    std::erase_if(names, [](const std::string& name) { return name.empty() || name.size() > longestName; });
    return names;
}

/// JSON's text is UTF-8, and a path need not be.
nlohmann::ordered_json stored(const std::string& raw) {
    using Json = nlohmann::ordered_json;
    return decodeText(raw) == raw ? Json(raw) : Json(std::vector<unsigned char>(raw.begin(), raw.end()));
}

std::string restored(const nlohmann::json& value) {
    if (!value.is_array()) {
        return value.get<std::string>();
    }
    const auto bytes = value.get<std::vector<unsigned char>>();
    return {bytes.begin(), bytes.end()};
}

} // namespace

std::vector<std::size_t> Plan::add(const std::vector<std::string>& inputs) {
    std::map<std::string, std::size_t> placeOf;
    for (std::size_t place = 0; place < scans.size(); ++place) {
        placeOf[scans[place].input] = place;
    }
    const std::size_t known = scans.size();
    std::set<std::size_t> places;
    for (const std::string& input : inputs) {
        const auto [entry, isNew] = placeOf.emplace(absoluteName(input), scans.size());
        if (isNew) {
            scans.push_back({entry->first});
        }
        places.insert(entry->second);
    }

    std::map<std::string, std::size_t> claims;
    std::set<std::string> taken;
    for (const Entry& scan : scans) {
        std::ranges::for_each(namesFor(scan.input), [&](const std::string& name) { ++claims[lowercase(name)]; });
        taken.insert(lowercase(scan.name));
    }
    for (Entry& scan : std::span(scans).subspan(known)) {
        const std::vector<std::string> names = namesFor(scan.input);
        const auto found = std::ranges::find_if(names, [&](const std::string& name) {
            return claims[lowercase(name)] == 1 && !taken.contains(lowercase(name));
        });
        scan.name = found == names.end() ? "" : *found;
        for (std::size_t number = 1; !taken.insert(lowercase(scan.name)).second; ++number) {
            scan.name = text("{}_{}", names.empty() ? "scan" : names.front(), number);
        }
    }
    return {places.begin(), places.end()};
}

Recipe Plan::recipeFor(const Entry& scan) const {
    const fs::path input = ArrayName(scan.input).path;
    return withPaths(recipe, [&](const std::string& value) {
        const bool isBeside = value.starts_with(folderMark);
        std::string rest = value.substr(isBeside ? folderMark.size() : 0);
        const std::string stem = input.stem();
        for (std::size_t at = rest.find(stemMark); at != std::string::npos;
             at = rest.find(stemMark, at + stem.size())) {
            rest.replace(at, stemMark.size(), stem);
        }
        return (isBeside ? input.parent_path().string() : "") + rest;
    });
}

Recipe withAbsolutePaths(Recipe recipe) {
    return withPaths(std::move(recipe), [](const std::string& value) {
        // A recipe file has put its own folder in front.
        const std::size_t mark = value.find(folderMark);
        return mark == std::string::npos ? absoluteName(value) : value.substr(mark);
    });
}

std::vector<std::string> differences(const Plan& a, const Plan& b) {
    std::vector<std::string> flags;
    for (const Option& option : recipeOptions()) {
        if (option.get(a.recipe) != option.get(b.recipe) && option.name != "threads" && option.name != "memory" &&
            option.name != "device") {
            flags.push_back("--" + option.name);
        }
    }
    if (a.format != b.format) {
        flags.emplace_back("--format");
    }
    // Results that passed without a warning stand when warnings are allowed.
    if (!a.strict && b.strict) {
        flags.emplace_back("--strict");
    }
    return flags;
}

std::string planText(const Plan& plan) {
    using Json = nlohmann::ordered_json;
    Json json{{"format_version", planFormatVersion},
              {"format", plan.format},
              {"strict", plan.strict},
              {"options", Json::object()},
              {"scans", Json::array()}};
    for (const Option& option : recipeOptions()) {
        if (const std::string value = option.get(plan.recipe); value != option.get({})) {
            json["options"][option.name] = stored(value);
        }
    }
    for (const Entry& scan : plan.scans) {
        json["scans"].push_back({{"input", stored(scan.input)}, {"name", stored(scan.name)}});
    }
    return json.dump(2) + "\n";
}

Plan loadPlan(const std::string& path) {
    const auto unreadable = [&](const std::string& cause) {
        return refusal(text("{}: {}", path, cause), "Choose another folder, or use the Volute that wrote it.");
    };
    const InputFile file(path);
    Plan plan;
    try {
        const auto json = nlohmann::json::parse(file.readText(0, file.size()));
        if (json.at("format_version") != planFormatVersion) {
            throw unreadable(
                text("its format_version is not {}, the newest that this Volute reads", planFormatVersion));
        }
        plan.format = json.at("format").get<std::string>();
        plan.strict = json.at("strict").get<bool>();
        for (const auto& option : json.at("options").items()) {
            recipeOption(option.key()).set(plan.recipe, restored(option.value()));
        }
        std::set<std::string> names{""};
        for (const auto& scan : json.at("scans")) {
            const Entry& entry = plan.scans.emplace_back(restored(scan.at("input")), restored(scan.at("name")));
            if ((entry.name + plan.format).find('/') != std::string::npos || !names.insert(entry.name).second) {
                throw unreadable(text("'{}' is empty, repeated or outside the folder", entry.name));
            }
        }
    } catch (const nlohmann::json::exception&) {
        throw unreadable("is damaged, or not the plan of a batch");
    } catch (const Error& error) {
        throw error.about(path);
    }
    return plan;
}

} // namespace volute::batch
