#include "ui/scan/scan_panel.hpp"

#include "ui/widgets/theme.hpp"

#include <QScrollBar>

namespace volute::ui {
namespace {

QString heading(const QString& title) {
    return "<tr><td colspan=2 style='padding-top:8px'><b>" + title + "</b></td></tr>";
}

QString entry(const QString& label, const std::string& value) {
    return value.empty()
               ? QString()
               : QString("<tr><td style='padding:1px 8px 1px 0; color:%1'>%2</td><td style='padding:1px'>%3</td></tr>")
                     .arg(colours::faint.name(), label, asHtml(value));
}

QString headerRows(const Study& study) {
    const Study::Technique& technique = study.technique;
    QString rows;
    for (const auto& [label, value] :
         std::initializer_list<std::pair<QString, std::string>>{{QObject::tr("Patient"), study.patientName},
                                                                {QObject::tr("Patient ID"), study.patientId},
                                                                {QObject::tr("Date"), study.date},
                                                                {QObject::tr("Protocol"), study.protocol},
                                                                {QObject::tr("Institution"), study.institution},
                                                                {QObject::tr("Vendor"), technique.vendor},
                                                                {QObject::tr("Model"), technique.model},
                                                                {QObject::tr("Field (T)"), technique.fieldTesla},
                                                                {QObject::tr("Frequency (Hz)"), technique.frequencyHz},
                                                                {QObject::tr("Position"), technique.patientPosition},
                                                                {QObject::tr("TR (ms)"), technique.repetitionMs},
                                                                {QObject::tr("TE (ms)"), join(technique.echoMs, ", ")},
                                                                {QObject::tr("Flip (°)"), technique.flipDegrees}}) {
        rows += entry(label, value);
    }
    return rows.isEmpty() ? rows : heading(QObject::tr("Header")) + rows;
}

QString readoutRows(const Report& report, const PreparedScan& prepared) {
    const Finding* empty = report.findings.find("empty-readout");
    const std::vector<std::size_t> images = prepared.binning.binOfReadouts(prepared.scan);
    const std::size_t placed = images.size() - static_cast<std::size_t>(std::ranges::count(images, Binning::none));
    const std::size_t used = placed - std::min(placed - 1, empty != nullptr ? empty->count : 0);
    QString rows = heading(QObject::tr("Readouts")) +
                   entry(QObject::tr("Used"),
                         text("{} of the file's {}", used, std::max(prepared.scan.readoutsInFile, images.size())));
    for (const Finding& finding : report.findings.all()) {
        if (finding.code.starts_with("readouts-") || finding.code.starts_with("mixed-") ||
            finding.code == "frames-regrouped" || finding.code == "empty-readout" ||
            finding.code == "samples-discarded") {
            rows += entry(QObject::tr("Why"), finding.message);
        }
    }
    return rows + entry(QObject::tr("Left out"), formatRanges(report.recipe.selection.excluded));
}

} // namespace

ScanPanel::ScanPanel(Document& document, QWidget* parent) : QTextBrowser(parent), document_(document) {
    setObjectName("scan");
    setFrameShape(QFrame::NoFrame);
    for (const auto changed : {&Document::reportChanged, &Document::inspectionChanged}) {
        connect(&document, changed, this, &ScanPanel::refresh);
    }
}

void ScanPanel::refresh() {
    if (document_.isBusy() && document_.report() == nullptr && document_.inspection()) {
        return; // so that it keeps its place while an option changes
    }
    QString rows;
    if (const Report* report = document_.report()) {
        for (const auto& [label, value] : summarise(*report)) {
            rows += entry(asHtml(label), value);
        }
        if (const auto& inspection = document_.inspection()) {
            rows += readoutRows(*report, *inspection->prepared) + headerRows(inspection->prepared->scan.study);
        }
    }
    const int scrolled = verticalScrollBar()->value();
    setHtml("<table>" + rows + "</table>");
    verticalScrollBar()->setValue(scrolled);
}

} // namespace volute::ui
