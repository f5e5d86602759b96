#include "ui/job/stage_strip.hpp"

#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

namespace volute::ui {
namespace {

QString describeValues(const ValueScan& values) {
    if (!values.allFinite()) {
        return QObject::tr("%1 NaN, %2 infinite").arg(values.nans).arg(values.infinities);
    }
    const QString largest = QString::number(values.largest, 'g', 3);
    return std::isfinite(values.smallest)
               ? QObject::tr("%1 to %2").arg(QString::number(values.smallest, 'g', 2), largest)
               : QObject::tr("up to %1").arg(largest);
}

QString describeTime(double milliseconds) {
    const int decimals = milliseconds < 10 ? 1 : 0;
    return milliseconds == 0 ? QObject::tr("kept") : QObject::tr("%1 ms").arg(milliseconds, 0, 'f', decimals);
}

/// The incident's values, unless the stage's own show the fault.
QString describeValues(const std::optional<ValueScan>& scanned, const Incident* incident) {
    if (scanned && (incident == nullptr || !scanned->allFinite())) {
        return describeValues(*scanned);
    }
    return incident != nullptr ? describeValues(incident->values.found) : QString();
}

} // namespace

StageStrip::StageStrip(Document& document, QWidget* parent) : QWidget(parent) {
    setObjectName("stages");
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    QHBoxLayout* layout = row({});
    layout->setSpacing(2);
    for (const char* name : {"read", "units", "screen", "correct", "range", "check", "coils", "density", "method"}) {
        QLabel* cell = richLabel(name);
        cell->setObjectName(QString("stage-") + name);
        cell->setWordWrap(false);
        cell->setMargin(3);
        cell->setIndent(4);
        cell->setAutoFillBackground(true);
        cell->setBackgroundRole(QPalette::Window);
        cell->setForegroundRole(QPalette::WindowText);
        cell->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        layout->addWidget(cell, 1);
        cells_.emplace_back(name, cell);
    }
    setLayout(layout);
    connect(&document, &Document::opened, this, [this] { showReport({}); });
    connect(&document, &Document::outcomeChanged, this, [this, &document] { showReport(document.outcome()->report); });
    showReport({});
}

void StageStrip::showReport(const Report& report) {
    bool marked = false;
    for (const auto& [name, cell] : cells_) {
        const auto stage = std::ranges::find(report.stages, name, &Report::Stage::name);
        const bool ran = stage != report.stages.end();
        const auto incident = std::ranges::find_if(
            report.incidents, [&stage = name](const Incident& one) { return one.values.stage == stage; });
        const bool bad = incident != report.incidents.end();
        const bool failedHere = std::ranges::any_of(report.incidents, [&stage = name](const Incident& one) {
            return one.values.stage == stage && one.repeats == true;
        });
        QString time = report.image && !report.error ? tr("not needed") : QString();
        QString values;
        if (ran) {
            time = describeTime(stage->milliseconds);
            values = describeValues(stage->values, bad ? &*incident : nullptr);
        }
        const bool first = bad && !std::exchange(marked, true);
        QPalette look = palette();
        const QColor calm = first ? colours::warning : look.color(QPalette::Base);
        look.setColor(QPalette::Window, failedHere ? colours::error : calm);
        look.setColor(QPalette::WindowText,
                      first && !failedHere ? QColor(Qt::black) : colours::ink.darker(ran ? 100 : 200));
        cell->setPalette(look);
        cell->setText(QString("<b>%1</b> %2<br><small>%3&nbsp;</small>").arg(asHtml(name), time, values));
        cell->setToolTip(bad ? "<p>" + asHtml("Bad values " + incident->describe())
                             : tr("Its time, and the range of the values that it made"));
    }
}

} // namespace volute::ui
