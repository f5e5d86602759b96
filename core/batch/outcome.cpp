#include "core/batch/outcome.hpp"

#include "core/base/text.hpp"
#include "core/io/file/input_file.hpp"
#include "core/io/file/text_file.hpp"

#include <nlohmann/json.hpp>

namespace volute::batch {
namespace {

Outcome outcomeIn(const Entry& scan, const nlohmann::json& report) {
    const auto word = [](const nlohmann::json& value) { return value.is_null() ? "" : value.get<std::string>(); };
    Outcome outcome{scan, word(report.at("status"))};
    for (const auto& finding : report.at("findings")) {
        if (finding.at("severity") == "warning") {
            outcome.warnings.push_back(word(finding.at("code")));
        }
    }
    for (const auto& stage : report.at("stages")) {
        outcome.seconds += stage.at("ms").get<double>() / 1000;
    }
    for (const auto& input : report.at("inputs")) {
        outcome.inputs.insert(word(input.at("sha256")));
    }
    if (const auto bytes = report.value("output_bytes", nlohmann::json()); !bytes.is_null()) {
        outcome.outputBytes = bytes.get<std::size_t>();
    }
    if (const auto& device = report.at("device"); !device.is_null()) {
        outcome.machine = text("Volute {} on {} {}", word(report.at("version")), word(device.at("backend")),
                               word(device.at("instruction_set")));
        outcome.version = word(report.at("version"));
        outcome.backend = word(device.at("backend"));
        for (const char* key : {"/scan/samples", "/scan/coils", "/image/matrix", "/coils"}) {
            const nlohmann::json::json_pointer place(key);
            outcome.shape += report.contains(place) ? report.at(place).dump() + " " : " ";
        }
    }
    if (const auto& error = report.at("error"); !error.is_null()) {
        outcome.error = word(error.at("message"));
    }
    return outcome;
}

/// A spreadsheet would run a cell that begins like a formula, so that gets an apostrophe.
std::string cell(const std::string& raw) {
    std::string quoted = raw.find_first_of("=+-@\t\r") == 0 ? "\"'" : "\"";
    for (const char c : decodeText(raw)) {
        quoted.append(c == '"' ? 2 : 1, c);
    }
    return quoted + '"';
}

} // namespace

std::set<std::string> mixedMachines(const std::vector<Outcome>& outcomes) {
    std::set<std::string> machines;
    std::set<std::string> versions;
    std::map<std::string, std::set<std::string>> machinesFor;
    for (const Outcome& outcome : outcomes) {
        if (outcome.isDone()) {
            machines.insert(outcome.machine);
            versions.insert(outcome.version);
            machinesFor[outcome.backend].insert(outcome.machine);
            machinesFor[outcome.shape].insert(outcome.machine);
        }
    }
    const bool mixed =
        versions.size() > 1 || std::ranges::any_of(machinesFor, [](const auto& own) { return own.second.size() > 1; });
    return mixed ? machines : std::set<std::string>();
}

Outcome readOutcome(const Entry& scan, const std::string& reportPath) {
    try {
        const InputFile file(reportPath);
        return outcomeIn(scan, nlohmann::json::parse(file.readText(0, file.size())));
    } catch (const Error&) {
        return {scan};
    } catch (const nlohmann::json::exception&) {
        return {scan};
    }
}

std::string summaryCsv(const std::vector<Outcome>& outcomes) {
    std::string csv = "name,input,status,warnings,warning_codes,seconds,machine,error\n";
    for (const Outcome& outcome : outcomes) {
        csv += text("{},{},{},{},{},{},{},{}\n", cell(outcome.scan.name), cell(outcome.scan.input),
                    cell(outcome.status), outcome.warnings.size(), cell(join(outcome.warnings, " ")), outcome.seconds,
                    cell(outcome.machine), cell(outcome.error));
    }
    return csv;
}

std::string summaryTable(const std::vector<Outcome>& outcomes) {
    std::vector<std::array<std::string, 4>> rows{{"Scan", "Status", "Seconds", "Warnings or error"}};
    for (const Outcome& outcome : outcomes) {
        rows.push_back({printable(outcome.scan.name), printable(outcome.status),
                        toText(std::round(outcome.seconds * 10) / 10),
                        printable(outcome.error.empty() ? join(outcome.warnings, " ") : outcome.error)});
    }
    std::array<std::size_t, 3> widths{};
    for (const auto& row : rows) {
        std::ranges::transform(widths, row, widths.begin(), [](std::size_t width, const std::string& cell) {
            return std::max(width, cell.size() + 2);
        });
    }
    std::string table;
    for (auto& row : rows) {
        for (std::size_t column = 0; column < widths.size(); ++column) {
            row[column].resize(widths[column], ' ');
        }
        const std::string line = join(row, "");
        table += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
    }
    return table;
}

} // namespace volute::batch
