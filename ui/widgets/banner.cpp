#include "ui/widgets/banner.hpp"

#include "ui/widgets/theme.hpp"
#include <QTextDocument>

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

Banner::Banner(const char* name, QWidget* parent) : QLabel(parent) {
    setObjectName(name);
    setTextFormat(Qt::RichText);
    setAutoFillBackground(true);
    setMargin(5);
    setCursor(Qt::PointingHandCursor);
    // A long path cannot be wrapped, and must not widen the window.
    setMinimumWidth(200);
}

void Banner::paint(const QColor& ground, bool wraps) {
    QPalette look = palette();
    look.setColor(QPalette::Window, ground);
    look.setColor(QPalette::WindowText, ground == colours::warning ? Qt::black : Qt::white);
    setPalette(look);
    setWordWrap(wraps);
}

void Banner::mouseReleaseEvent(QMouseEvent* /*event*/) { emit clicked(); }

void Banner::resizeEvent(QResizeEvent* /*event*/) {
    if (!wordWrap()) {
        fitLine();
    }
}

void Banner::fitLine() {
    const auto& [start, plain, end] = line_;
    QTextDocument fixed;
    fixed.setDefaultFont(font());
    fixed.setHtml(start + " " + end);
    setText(QStringList{
        start,
        fontMetrics().elidedText(plain, Qt::ElideRight, width() - 20 - qRound(fixed.idealWidth())).toHtmlEscaped(), end}
                .join(' '));
}

void Banner::showLine(const QColor& ground, const QString& start, const QString& plain, const QString& end) {
    paint(ground, false);
    line_ = {start, plain, end};
    fitLine();
}

void Banner::showError(const Error& error, const QString& link) {
    paint(colours::error, true);
    setText(QString("<b>✖ %1</b><br>%2 <u>%3</u>")
                .arg(shortened(error.what(), 260), shortened(error.remedy().text, 200), link));
}

} // namespace volute::ui
