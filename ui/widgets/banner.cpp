#include "ui/widgets/banner.hpp"

#include "core/report/report.hpp"
#include "ui/widgets/theme.hpp"

namespace volute::ui {
namespace {

/// The list of findings has the whole of it.
QString shortened(const std::string& message, qsizetype longest) {
    const QString whole = asText(message);
    return (whole.size() > longest
                ? whole.left(whole.lastIndexOf(' ', longest) > longest / 2 ? whole.lastIndexOf(' ', longest)
                                                                           : longest) +
                      "…"
                : whole)
        .toHtmlEscaped();
}

} // namespace

Banner::Banner(QWidget* parent) : QLabel(parent) {
    setObjectName("banner");
    setTextFormat(Qt::RichText);
    setWordWrap(true);
    setAutoFillBackground(true);
    setMargin(7);
    setCursor(Qt::PointingHandCursor);
    setToolTip(tr("Click to go to the finding"));
    // A long path cannot be wrapped, and must not widen the window.
    setMinimumWidth(200);
}

void Banner::paint(const QColor& background, const QColor& foreground, const QString& html) {
    QPalette look = palette();
    look.setColor(QPalette::Window, background);
    look.setColor(QPalette::WindowText, foreground);
    setPalette(look);
    setText(html);
}

void Banner::mouseReleaseEvent(QMouseEvent* /*event*/) { emit clicked(); }

void Banner::showPlain(const QString& message) { paint(colours::grid, Qt::white, message.toHtmlEscaped()); }

void Banner::showError(const Error& error) {
    paint(colours::error, Qt::white,
          QString("<b>✖ %1</b><br>%2").arg(shortened(error.what(), 260), shortened(error.remedy().text, 200)));
}

void Banner::showReport(const Report& report) {
    if (report.error) {
        showError(*report.error);
        return;
    }
    const auto first = std::ranges::find(report.findings.all(), Severity::Warning, &Finding::severity);
    if (first == report.findings.all().end()) {
        paint({0x25, 0x4a, 0x36}, Qt::white, tr("✔ Reconstructed with no warnings."));
        return;
    }
    paint(colours::warning, Qt::black,
          tr("<b>⚠ %1.</b> %2 <u>Show me</u>")
              .arg(asHtml(counted(report.findings.warningCount(), "warning")),
                   shortened(first->message, std::max(60, width() / fontMetrics().averageCharWidth() - 45))));
}

} // namespace volute::ui
