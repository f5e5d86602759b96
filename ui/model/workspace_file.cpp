#include "ui/model/workspace_file.hpp"

#include "core/data/limits.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/file/text_file.hpp"

#include <nlohmann/json.hpp>

#include <filesystem>

namespace volute::ui {
namespace {

using Json = nlohmann::ordered_json;
using PathChange = std::function<std::string(const std::string&)>;

Json toJson(const Point& point) { return {point[0], point[1], point[2]}; }

Point pointFrom(const Json& json) {
    return {json.at(0).get<double>(), json.at(1).get<double>(), json.at(2).get<double>()};
}

template <class Enum> Enum choiceFrom(const Json& json, const char* key) {
    return parseChoice<Enum>(json.at(key).get<std::string>());
}

QString stringFrom(const Json& json) { return QString::fromStdString(json.get<std::string>()); }

Json toJson(const Recipe& given, const PathChange& change) {
    const Recipe recipe = withPaths(given, change);
    Json options = Json::object();
    for (const Option& option : recipeOptions()) {
        if (const std::string value = option.get(recipe); value != option.get({})) {
            options[option.name] = value;
        }
    }
    return options;
}

Recipe recipeFrom(const Json& options, const PathChange& change) {
    Recipe recipe;
    for (const auto& [name, value] : options.get_ref<const Json::object_t&>()) {
        recipeOption(name).set(recipe, value.is_string() ? value.get<std::string>() : value.dump());
    }
    return withPaths(recipe, change);
}

Json toJson(const ViewState& view) {
    Json json{{"source", nameOf(view.source)},
              {"part", nameOf(view.part)},
              {"arrangement", nameOf(view.arrangement)},
              {"comparison", nameOf(view.comparison)},
              {"crosshair", view.crosshair ? toJson(*view.crosshair) : Json()},
              {"overlay", nameOf(view.overlay)},
              {"overlay_opacity", view.overlayOpacity},
              {"volume_opacity", view.volumeOpacity},
              {"smooth", view.smooth},
              {"indices", Json::object()},
              {"contrasts", Json::object()},
              {"regions", Json::array()}};
    std::ranges::for_each(view.indices,
                          [&](const auto& index) { json["indices"][nameOf(index.first)] = index.second; });
    for (const Viewpoint& one : view.viewpoints) {
        json["planes"].push_back({{"zoom", one.zoom},
                                  {"offset", {one.offset.x(), one.offset.y()}},
                                  {"turns", one.quarterTurns},
                                  {"mirrored", one.mirrored}});
    }
    for (const auto& [key, one] : view.contrasts) {
        json["contrasts"][key.toStdString()] = {{"low", one.low},
                                                {"high", one.high},
                                                {"map", nameOf(one.map)},
                                                {"log", one.logarithmic},
                                                {"fixed", one.fixed}};
    }
    for (const Region& one : view.regions) {
        json["regions"].push_back({{"name", one.name.toStdString()},
                                   {"shape", nameOf(one.shape)},
                                   {"from", toJson(one.from)},
                                   {"to", toJson(one.to)},
                                   {"normal", toJson(one.normal)},
                                   {"noise", one.isNoise},
                                   {"colour", one.colour}});
    }
    return json;
}

ViewState viewFrom(const Json& json) {
    ViewState view{.source = choiceFrom<Source>(json, "source"),
                   .part = choiceFrom<ShownPart>(json, "part"),
                   .arrangement = choiceFrom<Arrangement>(json, "arrangement"),
                   .comparison = choiceFrom<Comparison>(json, "comparison"),
                   .crosshair =
                       json.at("crosshair").is_null() ? std::nullopt : std::optional(pointFrom(json.at("crosshair"))),
                   .overlay = choiceFrom<Source>(json, "overlay"),
                   .overlayOpacity = std::clamp(json.at("overlay_opacity").get<double>(), 0.0, 1.0),
                   .volumeOpacity = std::clamp(json.at("volume_opacity").get<double>(), 0.0, 1.0),
                   .smooth = json.value("smooth", true)};
    for (const auto& [name, index] : json.at("indices").items()) {
        view.indices[parseChoice<AxisKind>(name)] = index.get<std::size_t>();
    }
    for (std::size_t plane = 0; plane < view.viewpoints.size(); ++plane) {
        const Json& one = json.at("planes").at(plane);
        view.viewpoints[plane] = {std::clamp(one.at("zoom").get<double>(), 0.25, 64.0),
                                  {one.at("offset").at(0).get<double>(), one.at("offset").at(1).get<double>()},
                                  one.at("turns").get<int>(),
                                  one.at("mirrored").get<bool>()};
    }
    for (const auto& [key, one] : json.at("contrasts").items()) {
        view.contrasts[QString::fromStdString(key)] = {one.at("low").get<double>(), one.at("high").get<double>(),
                                                       choiceFrom<ColourMap>(one, "map"), one.at("log").get<bool>(),
                                                       one.at("fixed").get<bool>()};
    }
    for (const Json& one : json.at("regions")) {
        view.regions.push_back({stringFrom(one.at("name")), choiceFrom<Region::Shape>(one, "shape"),
                                pointFrom(one.at("from")), pointFrom(one.at("to")), pointFrom(one.at("normal")),
                                one.at("noise").get<bool>(), one.value("colour", view.regions.size())});
    }
    return view;
}

Json toJson(const ScanWork& scan, const PathChange& change) {
    Json json{{"input", change(scan.input)},
              {"options", toJson(scan.recipe, change)},
              {"results", Json::array()},
              {"view", toJson(scan.view)}};
    for (const auto& result : scan.results) {
        Json one{{"name", result->name.toStdString()},
                 {"kept", result->kept},
                 {"compared", result->compared},
                 {"overlaid", result->overlaid},
                 {"swept", result->swept},
                 {"method", result->method != nullptr ? result->method->name : ""},
                 {"warnings", result->warnings}};
        if (result->reference.empty()) {
            one["options"] = toJson(result->recipe, change);
        } else {
            one["reference"] = change(result->reference);
        }
        json["results"].push_back(one);
    }
    return json;
}

ScanWork scanFrom(const Json& json, const PathChange& change) {
    ScanWork scan{change(json.at("input").get<std::string>()), recipeFrom(json.at("options"), change)};
    scan.view = json.contains("view") ? viewFrom(json.at("view")) : ViewState();
    for (const Json& one : json.value("results", Json::array())) {
        const bool isReference = one.contains("reference");
        scan.results.push_back(std::make_shared<Result>(
            Result{isReference ? Recipe() : recipeFrom(one.at("options"), change),
                   isReference ? change(one.at("reference").get<std::string>()) : "",
                   stringFrom(one.value("name", Json(""))), one.value("kept", true), one.value("compared", false),
                   one.value("overlaid", false), one.value("swept", false)}));
        const auto* method = std::ranges::find(methods, one.value("method", ""), &Method::name);
        scan.results.back()->method = method != methods.end() ? *method : nullptr;
        scan.results.back()->warnings = one.value("warnings", std::size_t{0});
    }
    return scan;
}

std::filesystem::path folderOf(const std::string& path) {
    return std::filesystem::absolute(path).lexically_normal().parent_path();
}

} // namespace

std::string workspaceText(const std::string& path, const StoredWorkspace& workspace) {
    const PathChange shortened = [folder = folderOf(path)](const std::string& file) {
        const std::string within = std::filesystem::absolute(file).lexically_normal().lexically_relative(folder);
        return within.starts_with("../") ? std::filesystem::absolute(file).string() : "./" + within;
    };
    Json json{{"format", "volute workspace"},
              {"format_version", workspaceFormatVersion},
              {"layout", workspace.layout.toStdString()},
              {"shown", workspace.shown}};
    std::ranges::for_each(workspace.scans,
                          [&](const ScanWork& scan) { json["scans"].push_back(toJson(scan, shortened)); });
    try {
        return json.dump(1) + "\n";
    } catch (const Json::type_error&) {
        throw refusal(path + ": a workspace is UTF-8, and the name of one of its files is not",
                      "Rename that file, or close its scan.");
    }
}

StoredWorkspace loadWorkspace(const std::string& path) {
    const PathChange completed = [folder = folderOf(path)](const std::string& file) {
        return (folder / file).lexically_normal().string();
    };
    const std::string contents = decodeText(InputFile(path).readText(0, 64 * limits::textHeaderBytes));
    constexpr const char* remedy = "Open a file that “Save the workspace” wrote, or undo what was changed in it.";
    try {
        const Json json = Json::parse(contents);
        if (json.at("format") != "volute workspace" || json.at("scans").empty()) {
            throw refusal("is not a workspace with a scan in it", remedy);
        }
        if (json.at("format_version") != workspaceFormatVersion) {
            throw refusal(
                text("its format_version is not {}, the newest that this Volute reads", workspaceFormatVersion),
                "Use the Volute that wrote the file.");
        }
        StoredWorkspace workspace{.layout = stringFrom(json.value("layout", Json("")))};
        std::ranges::for_each(json.at("scans"),
                              [&](const Json& scan) { workspace.scans.push_back(scanFrom(scan, completed)); });
        workspace.shown = std::min(json.value("shown", std::size_t{0}), workspace.scans.size() - 1);
        return workspace;
    } catch (const Json::exception& error) {
        const std::string cause = error.what();
        throw refusal(text("{}: is not a sound workspace ({})", path, cause.substr(cause.find("] ") + 2)), remedy);
    } catch (const Error& error) {
        throw error.about(path);
    }
}

} // namespace volute::ui
