#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/io/file/input_file.hpp"
#include "core/methods/network_advice.hpp"
#include "core/recipe/option.hpp"
#include "core/recipe/wording.hpp"
#include "core/report/report.hpp"

#include <nlohmann/json.hpp>

namespace volute {
namespace {

using Json = nlohmann::ordered_json;

template <class Number> Json firstOf(const std::array<Number, 3>& values, std::size_t count) {
    return std::vector(values.begin(), values.begin() + count);
}

Json toJson(const Recipe& recipe) {
    Json options = Json::object();
    for (const Option& option : recipeOptions()) {
        const std::string value = option.get(recipe);
        if (value.empty()) {
            options[option.name] = nullptr;
        } else {
            options[option.name] = option.isBare() ? Json::parse(value) : Json(value);
        }
    }
    return options;
}

Json toJson(const Location& place) {
    Json known = Json::object();
    for (const auto& [key, index] :
         {std::pair("readout", place.readout), std::pair("coil", place.coil), std::pair("sample", place.sample)}) {
        if (index) {
            known[key] = *index;
        }
    }
    return known;
}

Json fixesJson(const Remedy& remedy, const Recipe& recipe) {
    Json fixes = Json::array();
    for (const auto& [options, label] : fixesFor(remedy, recipe)) {
        fixes.push_back(
            {{"label", label}, {"options", std::map<std::string, std::string>(options.begin(), options.end())}});
    }
    return fixes;
}

Json toJson(const Finding& finding, const Recipe& recipe) {
    return {{"severity", severityName(finding.severity)},
            {"code", finding.code},
            {"count", finding.count},
            {"stage", finding.stage},
            {"first", toJson(finding.first)},
            {"message", withFlags(finding.message)},
            {"remedy", withFlags(finding.remedy.text)},
            {"fixes", fixesJson(finding.remedy, recipe)}};
}

Json toJson(const DeviceInfo& device) {
    return {{"backend", device.backend}, {"instruction_set", device.instructionSet}, {"threads", device.threads}};
}

Json toJson(const Report::ScanSummary& scan) {
    Json axes = Json::array();
    for (const auto& [kind, size, coordinates, unit, cyclic, times] : scan.axes.expanded().arranged()) {
        axes.push_back(
            {{"name", nameOf(kind)}, {"size", size}, {"coordinates", coordinates}, {"unit", unit}, {"cyclic", cyclic}});
    }
    return {{"format", scan.format},
            {"layout", scan.layout},
            {"coils", scan.coils},
            {"readouts", scan.readouts},
            {"samples", scan.samples},
            {"slices", scan.axes.sizeOf(AxisKind::Slice)},
            {"echoes", scan.axes.sizeOf(AxisKind::Echo)},
            {"frames", scan.axes.sizeOf(AxisKind::Frame)},
            {"axes", axes}};
}

Json toJson(const Report::TrajectorySummary& trajectory) {
    const bool hasThird = trajectory.thirdColumn.meaning != ThirdColumn::Auto;
    return {{"units", trajectory.units},
            {"evidence", withFlags(trajectory.evidence)},
            {"radians_per_unit", firstOf(trajectory.toRadians, trajectory.dimensions)},
            {"dimensions", trajectory.dimensions},
            {"third_column", hasThird ? Json(nameOf(trajectory.thirdColumn.meaning)) : Json()},
            {"third_column_evidence", hasThird ? Json(withFlags(trajectory.thirdColumn.evidence)) : Json()},
            {"encoded_matrix", firstOf(trajectory.encodedMatrix, trajectory.dimensions)},
            {"structure", nameOf(trajectory.structure)},
            {"out_of_range", trajectory.outOfRange},
            {"non_finite", trajectory.nonFinite}};
}

Json toJson(const Report::ImageSummary& image) {
    return {{"matrix", firstOf(image.matrix, dimensionsOf(image.matrix))},
            {"fov_mm", image.fovMm ? firstOf(*image.fovMm, (*image.fovMm)[2] > 0 ? 3 : 2) : Json()},
            {"has_geometry", image.hasGeometry},
            {"density", image.density.empty() ? Json() : Json(image.density)},
            {"quantity", image.quantity},
            {"unit", image.unit}};
}

Json toJson(const Gating& gating) {
    const auto signalJson = [](const std::optional<GatingSignal>& signal) {
        return signal ? Json{{"source", signal->source},
                             {"certainty", signal->certainty},
                             {"per_minute", signal->perMinute}}
                      : Json();
    };
    return {{"heart", signalJson(gating.heart)},
            {"breathing", signalJson(gating.breathing)},
            {"beats", gating.beats},
            {"irregular_beats", gating.irregularBeats}};
}

Json toJson(const Consistency& consistency) {
    const auto figure = [](double misfit) {
        return std::isnan(misfit) ? Json() : Json(std::round(misfit * 1000) / 1000);
    };
    return {{"misfit", figure(consistency.misfit)},
            {"images", mapped<std::vector<Json>>(consistency.images, figure)},
            {"coils", mapped<std::vector<Json>>(consistency.coils, figure)},
            {"readouts", mapped<std::vector<Json>>(consistency.readouts, figure)}};
}

Json toJson(const Report::CoilSummary& coils) { return {{"used", coils.used}, {"whitened", coils.whitened}}; }

Json toJson(const Report::SolverSummary& solver) {
    Json layers = Json::array();
    for (const LayerStatistics& layer : solver.layers) {
        layers.push_back({{"name", layer.name},
                          {"operator", layer.operation},
                          {"sites", layer.sites},
                          {"channels", layer.channels},
                          {"largest", layer.values.largest}});
    }
    const auto mean = [&](auto member) {
        const std::optional<double> value = meanOver(solver.networks, member);
        return value ? Json(*value) : Json();
    };
    const Json network{{"support_share", solver.supportShare},
                       {"strength", mean(&NetworkOutcome::strength)},
                       {"held_out_gain_db", mean(&NetworkOutcome::gainDb)},
                       {"noise", mean(&NetworkOutcome::noise)},
                       {"coverage", mean(&NetworkOutcome::coverage)},
                       {"reach", mean(&NetworkOutcome::reach)},
                       {"layers", layers}};
    return {{"maps", solver.maps.empty() ? Json() : Json(solver.maps)},
            {"lambda", solver.lambdas},
            {"solves", solver.solves},
            {"converged", solver.converged},
            {"stopped_early", solver.stoppedEarly},
            {"iterations", solver.iterations},
            {"residual", solver.residual},
            {"rank", solver.rank > 0 ? Json(solver.rank) : Json()},
            {"first_residuals", solver.firstResiduals},
            {"first_largest", solver.firstLargest},
            {"network", layers.empty() ? Json() : network}};
}

Json toJson(const Report::Replay& replay) {
    return {{"identical", replay.identical}, {"captured", replay.captured}, {"differences", replay.differences}};
}

Json toJson(const Delays& delays) { return delays.terms; }

Json toJson(const Error& error, const Recipe& recipe) {
    return {{"message", withFlags(error.what())},
            {"remedy", withFlags(error.remedy().text)},
            {"fixes", fixesJson(error.remedy(), recipe)}};
}

Json toJson(const ValueScan& values) {
    return {{"nans", values.nans},
            {"infinities", values.infinities},
            {"smallest", std::isfinite(values.smallest) ? Json(values.smallest) : Json()},
            {"largest", values.largest}};
}

template <class Plain> Json orNull(const std::optional<Plain>& value) { return value ? Json(*value) : Json(); }

/// The first stretches of bad values, each as its start and its length.
Json stretchesOf(const std::vector<bool>& mask) {
    constexpr std::size_t mostStretches = 100;
    Json stretches = Json::array();
    for (auto begin = std::ranges::find(mask, true); begin != mask.end() && stretches.size() < mostStretches;) {
        const auto end = std::find(begin, mask.end(), false);
        stretches.push_back({begin - mask.begin(), end - begin});
        begin = std::find(end, mask.end(), true);
    }
    return stretches;
}

Json toJson(const Incident& incident) {
    const BadValues& bad = incident.values;
    Json first =
        toJson(Location{bad.inFile.readout, bad.inFile.coil ? bad.inFile.coil : bad.coil(), bad.inFile.sample});
    if (!bad.found.allFinite()) {
        first["index"] = bad.found.firstBad;
    }
    if (const auto voxel = bad.voxel(); voxel && bad.layout.matrix) {
        first["voxel"] = firstOf(*voxel, dimensionsOf(*bad.layout.matrix));
    }
    return {{"stage", bad.stage},
            {"image", orNull(bad.image)},
            {"iteration", orNull(bad.iteration)},
            {"array", bad.layout.name},
            {"layer", bad.layer ? Json(bad.layer->first) : Json()},
            {"first", first},
            {"nans", bad.found.nans},
            {"infinities", bad.found.infinities},
            {"origin", incident.cause == Cause::Data ? "input" : "computed"},
            {"cause", nameOf(incident.cause)},
            {"repeats", orNull(incident.repeats)},
            {"repeats_on_cpu", orNull(incident.repeatsOnCpu)},
            {"mask_stretches", stretchesOf(bad.mask)},
            {"has_last_good_image", incident.lastGood != nullptr}};
}

Json toJson(const Footprint& bytes) {
    const auto whole = [](double amount) { return amount < 0x1p62 ? Json(std::llround(amount)) : Json(amount); };
    return {{"host", whole(bytes.host)}, {"device", whole(bytes.device)}};
}

Json memoryJson(const MemoryPlan& plan, const Report& report) {
    Json stages = Json::object();
    std::ranges::for_each(plan.stages, [&](const auto& stage) { stages[stage.first] = toJson(stage.second); });
    return {{"budget_bytes", toJson(plan.budget)},
            {"forecast_bytes", toJson(plan.peak)},
            {"measured_bytes", toJson(Footprint{static_cast<double>(peakResidentBytes()), report.peakDeviceBytes})},
            {"stage_bytes", stages},
            {"samples_held", plan.residence.samples},
            {"map_blocks", plan.mapBlocks},
            {"map_blocks_held", std::min(plan.mapBlocks, plan.residence.mapBlocks)}};
}

template <class Part> Json toJson(const std::optional<Part>& part) { return part ? toJson(*part) : Json(); }

Json inputJson(const std::string& path, const InputStamps& stamps) {
    Json input{{"path", path}, {"bytes", nullptr}, {"sha256", nullptr}};
    try {
        if (const auto same = stamps.pathIfUnchanged(path)) {
            const InputFile file(*same);
            input["sha256"] = file.sha256();
            input["bytes"] = file.size();
        }
    } catch (const Error&) {
        return input; // the job was refused for this very file, or it was an array of the caller's
    }
    return input;
}

/// Replaces the name wherever it is not part of a longer word, together with any :NAME of an array.
void withhold(std::string& message, const std::string& name) {
    constexpr std::string_view mark = "(withheld)";
    const auto inWord = [&](std::size_t at) {
        return at < message.size() && std::isalnum(static_cast<unsigned char>(message[at])) != 0;
    };
    for (std::size_t at = message.find(name); at != std::string::npos; at = message.find(name, at + 1)) {
        if ((at == 0 || !inWord(at - 1)) && !inWord(at + name.size())) {
            const std::size_t end = at + name.size();
            const bool hasArray = message.compare(end, 1, ":") == 0 && message.compare(end, 2, ": ") != 0;
            message.replace(at, (hasArray ? std::min(message.find(' ', end), message.size()) : end) - at, mark);
            at += mark.size() - 1;
        }
    }
}

void withhold(Json& part, const std::vector<std::string>& names) {
    if (part.is_string()) {
        std::ranges::for_each(names, [&](const std::string& name) { withhold(part.get_ref<std::string&>(), name); });
    } else if (part.is_structured()) {
        for (const auto& [key, value] : part.items()) {
            // Scripts go by these, which are Volute's own words.
            constexpr std::array fixed{"status", "code", "severity", "stage", "name", "format", "cause", "origin"};
            if (std::ranges::count(fixed, key) == 0) {
                withhold(value, names);
            }
        }
    }
}

/// The longest first, since one may be part of another.
std::vector<std::string> privateNamesOf(const Report& report) {
    std::vector<std::string> names = report.privateNames;
    std::ranges::copy(report.inputs, std::back_inserter(names));
    const Series& series = report.recipe.series;
    names.insert(names.end(), {series.description, series.studyUid, series.studyDescription});
    // These two name the groups in a file.
    names.push_back(report.scan ? report.scan->layout : "");
    if (const Finding* groups = report.findings.find("other-groups")) {
        names.push_back(groups->message);
    }
    for (const Option& option : recipeOptions()) {
        if (const std::string value = option.get(report.recipe); option.namesFile(value)) {
            names.push_back(value);
        }
    }
    std::erase(names, "");
    std::ranges::stable_sort(names, std::greater(), &std::string::size);
    return names;
}

} // namespace

std::string statusInReportFile(const std::string& path) {
    try {
        constexpr std::string_view key = R"("status": ")";
        const std::string lead = InputFile(path).readText(0, 120);
        const std::size_t at = lead.find(key);
        return lead.starts_with("{\n  \"format_version\": ") && at != std::string::npos
                   ? split(lead.substr(at + key.size()), "\"").front()
                   : "";
    } catch (const Error&) {
        return "";
    }
}

void requireReportWritable(const std::string& path, Overwrite overwrite) {
    requireWritable(path, statusInReportFile(path).empty() ? overwrite : Overwrite::Yes);
}

bool stageReport(const std::string& path, const Report& report, Outputs& outputs) {
    if (report.error && report.error->kind() == Error::Kind::Refused && statusInReportFile(path) == "done") {
        return false;
    }
    outputs.file(path, Overwrite::Yes).write(reportJson(report));
    return true;
}

std::string reportJson(const Report& report) {
    const char* status = report.dryRun ? "planned" : "done";
    if (report.error) {
        status = report.error->kind() == Error::Kind::Refused ? "refused" : "failed";
    }
    Json json{{"format_version", reportFormatVersion},
              {"version", version},
              {"status", status},
              {"error", report.error ? toJson(*report.error, report.recipe) : Json()},
              {"recipe", toJson(report.recipe)},
              {"device", toJson(report.device)},
              {"inputs", Json::array()},
              {"output_bytes", orNull(report.outputBytes)},
              {"scan", toJson(report.scan)},
              {"trajectory", toJson(report.trajectory)},
              {"image", toJson(report.image)},
              {"delays", toJson(report.delays)},
              {"gating", toJson(report.gating)},
              {"consistency", toJson(report.consistency)},
              {"coils", toJson(report.coils)},
              {"solver", toJson(report.solver)},
              {"stages", Json::array()},
              {"peak_memory_bytes", report.peakBytes},
              {"memory", report.memory ? memoryJson(*report.memory, report) : Json()},
              {"replay", toJson(report.replay)},
              {"bad_values", Json::array()},
              {"findings", Json::array()}};
    for (const std::string& path : report.inputs) {
        json["inputs"].push_back(inputJson(path, report.stamps));
    }
    for (const Report::Stage& stage : report.stages) {
        json["stages"].push_back({{"name", stage.name},
                                  {"ms", std::round(stage.milliseconds * 100) / 100},
                                  {"values", toJson(stage.values)}});
    }
    for (const Incident& incident : report.incidents) {
        json["bad_values"].push_back(toJson(incident));
    }
    for (const Finding& finding : report.findings.all()) {
        json["findings"].push_back(toJson(finding, report.recipe));
    }
    if (report.recipe.anonymise) {
        withhold(json, privateNamesOf(report));
    }
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace volute
