#include "core/base/finding.hpp"

#include "core/base/text.hpp"

#include <algorithm>

namespace volute {

void Findings::note(std::string code, std::string message, Remedy remedy, std::size_t count, Location first) {
    findings_.push_back({Severity::Note, std::move(code), std::move(message), std::move(remedy), count, first, {}});
}

void Findings::warn(std::string code, std::string message, Remedy remedy, std::size_t count, Location first) {
    findings_.push_back({Severity::Warning, std::move(code), std::move(message), std::move(remedy), count, first, {}});
}

void Findings::merge(const Findings& other, const std::string& stage) {
    for (const Finding& finding : other.findings_) {
        const auto twin = std::ranges::find_if(findings_, [&](const Finding& known) {
            return known.code == finding.code && known.message == finding.message;
        });
        if (twin != findings_.end()) {
            twin->count += finding.count;
        } else {
            findings_.push_back(finding);
            findings_.back().stage = stage;
        }
    }
}

const Finding* Findings::find(const std::string& code) const {
    const auto found = std::ranges::find(findings_, code, &Finding::code);
    return found == findings_.end() ? nullptr : &*found;
}

std::size_t Findings::warningCount() const {
    return static_cast<std::size_t>(std::ranges::count(findings_, Severity::Warning, &Finding::severity));
}

std::string describe(const Location& location) {
    std::vector<std::string> parts;
    const auto add = [&](const char* name, const std::optional<std::size_t>& index) {
        if (index) {
            parts.push_back(text("{} {}", name, *index));
        }
    };
    add("readout", location.readout);
    add("coil", location.coil);
    add("sample", location.sample);
    return join(parts, ", ");
}

std::string severityName(Severity severity) { return severity == Severity::Warning ? "warning" : "note"; }

} // namespace volute
