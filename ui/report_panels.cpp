#include "ui/report_panels.hpp"

#include "core/pipeline/report.hpp"
#include "ui/banner.hpp"

namespace volute::ui {
namespace {

QString row(const QString& label, const QString& html) {
    return QString("<tr><td style='white-space:nowrap; padding:2px 12px 2px 2px; color:#9aa3ad'>%1</td><td "
                   "style='padding:2px'>%2</td></tr>")
        .arg(label, html);
}

QString findingRow(const Finding& finding) {
    QString html = asHtml(finding.message);
    if (const std::string place = describe(finding.first); !place.empty()) {
        html += " <b>" + asHtml("First at " + place + ".") + "</b>";
    }
    if (!finding.remedy.empty()) {
        html += " <span style='color:#9aa3ad'>" + asHtml(finding.remedy) + "</span>";
    }
    const QString code = asHtml(finding.code);
    return row(finding.severity == Severity::Warning
                   ? QString("<b style='color:%1'>⚠ %2</b>").arg(Banner::warningColour.name(), code)
                   : code,
               html);
}

} // namespace

void FindingsPanel::showReport(const Report& report) {
    QString rows;
    for (const Severity severity : {Severity::Warning, Severity::Note}) {
        for (const Finding& finding : report.findings.all()) {
            rows += finding.severity == severity ? findingRow(finding) : "";
        }
    }
    setHtml("<table>" + rows + "</table>");
}

void ScanPanel::showReport(const Report& report) {
    QString rows;
    for (const auto& [label, value] : summarise(report)) {
        rows += row(asHtml(label), asHtml(value));
    }
    setHtml("<table>" + rows + "</table>");
}

} // namespace volute::ui
