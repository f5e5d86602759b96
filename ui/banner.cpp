#include "ui/banner.hpp"

#include "core/pipeline/report.hpp"

namespace volute::ui {

QString asHtml(const std::string& plain) { return QString::fromStdString(printable(plain)).toHtmlEscaped(); }

Banner::Banner(QWidget* parent) : QLabel(parent) {
    setObjectName("banner");
    setTextFormat(Qt::RichText);
    setTextInteractionFlags(Qt::TextSelectableByMouse);
    setWordWrap(true);
    setAutoFillBackground(true);
    setMargin(9);
    // A long path cannot be wrapped, and must not widen the window.
    setMinimumWidth(200);
}

void Banner::paint(const QColor& background, const QColor& foreground, const QString& html) {
    QPalette colours = palette();
    colours.setColor(QPalette::Window, background);
    colours.setColor(QPalette::WindowText, foreground);
    setPalette(colours);
    setText(html);
}

void Banner::showPlain(const QString& message) { paint({0x34, 0x3a, 0x42}, Qt::white, message.toHtmlEscaped()); }

void Banner::showReport(const Report& report) {
    constexpr std::size_t mostLines = 3;
    if (report.error) {
        paint(errorColour, Qt::white,
              QString("<b>✖ %1</b><br>%2").arg(asHtml(report.error->what()), asHtml(report.error->remedy())));
        return;
    }
    const std::size_t warnings = report.findings.warningCount();
    if (warnings == 0) {
        paint({0x25, 0x4a, 0x36}, Qt::white, tr("✔ Reconstructed with no warnings."));
        return;
    }
    QString html = QString("<b>⚠ %1</b>").arg(asHtml(counted(warnings, "warning")));
    std::size_t lines = 0;
    for (const Finding& finding : report.findings.all()) {
        if (finding.severity == Severity::Warning && lines++ < mostLines) {
            html += "<br>" + asHtml(finding.message);
        }
    }
    paint(warningColour, Qt::black,
          warnings > mostLines ? html + tr("<br>The others are in the list of findings.") : html);
}

} // namespace volute::ui
