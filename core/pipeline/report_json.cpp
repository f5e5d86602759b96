#include "core/base/text.hpp"
#include "core/base/version.hpp"
#include "core/io/input_file.hpp"
#include "core/pipeline/report.hpp"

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

Json toJson(const Finding& finding) {
    Json first = Json::object();
    for (const auto& [key, index] : {std::pair("readout", finding.first.readout), std::pair("coil", finding.first.coil),
                                     std::pair("sample", finding.first.sample)}) {
        if (index) {
            first[key] = *index;
        }
    }
    return {{"severity", severityName(finding.severity)},
            {"code", finding.code},
            {"count", finding.count},
            {"stage", finding.stage},
            {"first", first},
            {"message", finding.message},
            {"remedy", finding.remedy}};
}

Json toJson(const DeviceInfo& device) {
    return {{"backend", device.backend}, {"instruction_set", device.instructionSet}, {"threads", device.threads}};
}

Json toJson(const Report::ScanSummary& scan) {
    return {{"format", scan.format},   {"layout", scan.layout}, {"coils", scan.coils},   {"readouts", scan.readouts},
            {"samples", scan.samples}, {"slices", scan.slices}, {"echoes", scan.echoes}, {"frames", scan.frames}};
}

Json toJson(const Report::TrajectorySummary& trajectory) {
    const bool hasThird = trajectory.thirdColumn.meaning != ThirdColumn::Auto;
    return {{"units", trajectory.units},
            {"evidence", trajectory.evidence},
            {"radians_per_unit", firstOf(trajectory.toRadians, trajectory.dimensions)},
            {"dimensions", trajectory.dimensions},
            {"third_column", hasThird ? Json(nameOf(trajectory.thirdColumn.meaning)) : Json()},
            {"third_column_evidence", hasThird ? Json(trajectory.thirdColumn.evidence) : Json()},
            {"encoded_matrix", firstOf(trajectory.encodedMatrix, trajectory.dimensions)},
            {"out_of_range", trajectory.outOfRange},
            {"non_finite", trajectory.nonFinite}};
}

Json toJson(const Report::ImageSummary& image) {
    return {{"matrix", firstOf(image.matrix, dimensionsOf(image.matrix))},
            {"fov_mm", image.fovMm ? firstOf(*image.fovMm, (*image.fovMm)[2] > 0 ? 3 : 2) : Json()},
            {"has_geometry", image.hasGeometry},
            {"density", image.density.empty() ? Json() : Json(image.density)}};
}

Json toJson(const Report::CoilSummary& coils) { return {{"used", coils.used}, {"whitened", coils.whitened}}; }

Json toJson(const Report::SolverSummary& solver) {
    return {{"maps", solver.maps.empty() ? Json() : Json(solver.maps)},
            {"lambda", solver.lambdas},
            {"solves", solver.solves},
            {"converged", solver.converged},
            {"stopped_early", solver.stoppedEarly},
            {"iterations", solver.iterations},
            {"residual", solver.residual},
            {"first_residuals", solver.firstResiduals}};
}

Json toJson(const Delays& delays) { return delays.terms; }

Json toJson(const Error& error) { return {{"message", error.what()}, {"remedy", error.remedy()}}; }

template <class Part> Json toJson(const std::optional<Part>& part) { return part ? toJson(*part) : Json(); }

Json inputJson(const std::string& path) {
    try {
        const InputFile file(path);
        return {{"path", path}, {"bytes", file.size()}, {"sha256", file.sha256()}};
    } catch (const Error&) {
        // The report of a job that was refused for this very file.
        return {{"path", path}, {"bytes", nullptr}, {"sha256", nullptr}};
    }
}

} // namespace

bool isReportFile(const std::string& path) {
    try {
        const std::string lead = InputFile(path).readText(0, 100);
        return lead.starts_with("{\n  \"format_version\": ") && lead.find("\"status\": ") != std::string::npos;
    } catch (const Error&) {
        return false;
    }
}

std::string reportJson(const Report& report) {
    const char* status = "done";
    if (report.error) {
        status = report.error->kind() == Error::Kind::Refused ? "refused" : "failed";
    }
    Json json{{"format_version", reportFormatVersion},
              {"version", version},
              {"status", status},
              {"error", toJson(report.error)},
              {"recipe", toJson(report.recipe)},
              {"device", toJson(report.device)},
              {"inputs", Json::array()},
              {"scan", toJson(report.scan)},
              {"trajectory", toJson(report.trajectory)},
              {"image", toJson(report.image)},
              {"delays", toJson(report.delays)},
              {"coils", toJson(report.coils)},
              {"solver", toJson(report.solver)},
              {"stages", Json::array()},
              {"peak_memory_bytes", report.peakBytes},
              {"findings", Json::array()}};
    for (const std::string& path : report.inputs) {
        json["inputs"].push_back(inputJson(path));
    }
    for (const Report::StageTime& stage : report.stages) {
        json["stages"].push_back({{"name", stage.name}, {"ms", std::round(stage.milliseconds * 100) / 100}});
    }
    for (const Finding& finding : report.findings.all()) {
        json["findings"].push_back(toJson(finding));
    }
    return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace volute
