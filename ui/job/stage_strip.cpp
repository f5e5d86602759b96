#include "ui/job/stage_strip.hpp"

#include "ui/job/wording.hpp"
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

/// The cell that an error belongs to.
std::string failedCell(const Report& report) {
    const auto repeated = std::ranges::find(report.incidents, true, &Incident::repeats);
    if (repeated != report.incidents.end()) {
        return repeated->values.stage;
    }
    if (report.memory && !report.memory->fits()) {
        return "memory";
    }
    const std::string stage =
        report.failedStage.empty() && !report.stages.empty() ? report.stages.back().name : report.failedStage;
    if (stage == nameOf(Stage::Device) || stage == nameOf(Stage::Export)) {
        return "method";
    }
    return stage.empty() ? "read" : stage;
}

struct CellLook {
    QString time;
    QString values;
    QStringList faults;
};

CellLook lookOf(const Report& report, const std::string& name) {
    CellLook look;
    const auto stage = std::ranges::find(report.stages, name, &Report::Stage::name);
    const auto incident =
        std::ranges::find_if(report.incidents, [&](const Incident& one) { return one.values.stage == name; });
    const bool bad = incident != report.incidents.end();
    if (stage != report.stages.end()) {
        look = {describeTime(stage->milliseconds), describeValues(stage->values, bad ? &*incident : nullptr)};
    } else if (name == "memory" && report.memory) {
        look = {asText(describeBytes(report.memory->peak.host)),
                QObject::tr("of %1").arg(asText(describeBytes(report.memory->budget.host)))};
    }
    if (bad) {
        look.faults << asHtml("Bad values " + incident->describe());
    }
    for (const Finding& finding : report.findings.all()) {
        if (finding.severity == Severity::Warning && finding.stage == name) {
            look.faults << titleOfFinding(finding.code).toHtmlEscaped();
        }
    }
    return look;
}

} // namespace

StageStrip::StageStrip(Document& document, QWidget* parent) : QWidget(parent), document_(document) {
    setObjectName("stages");
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    QHBoxLayout* layout = row({});
    layout->setSpacing(2);
    for (const char* name :
         {"read", "units", "screen", "correct", "range", "check", "coils", "memory", "density", "method"}) {
        QLabel* cell = richLabel(name);
        cell->setObjectName(QString("stage-") + name);
        cell->setWordWrap(false);
        cell->setMargin(1);
        cell->setIndent(4);
        cell->setAutoFillBackground(true);
        cell->setBackgroundRole(QPalette::Window);
        cell->setForegroundRole(QPalette::WindowText);
        cell->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Preferred);
        layout->addWidget(cell, 1);
        cells_.emplace_back(name, cell);
    }
    setLayout(layout);
    connect(&document, &Document::reportChanged, this, &StageStrip::refresh);
    refresh();
}

void StageStrip::refresh() {
    const Report none;
    const Report& report = document_.report() != nullptr ? *document_.report() : none;
    const bool isMissing = document_.isCurrent() && document_.outcome()->lack == Lack::Trajectory;
    const std::string failed = report.error ? failedCell(report) : "";
    for (const auto& [name, cell] : cells_) {
        CellLook look = lookOf(report, name);
        const bool ran = !look.time.isEmpty();
        look.time = ran || !document_.hasImage() ? look.time : tr("not needed");
        QColor ground = look.faults.empty() ? palette().color(QPalette::Base) : colours::warning;
        if (name == failed) {
            ground = isMissing ? colours::warning : colours::error;
            look.values = isMissing ? tr("needs a trajectory") : look.values;
        } else if (name == report.runningStage) {
            ground = palette().color(QPalette::Highlight);
            look.time = tr("running");
        }
        QPalette colouring = palette();
        colouring.setColor(QPalette::Window, ground);
        colouring.setColor(QPalette::WindowText,
                           ground == colours::warning
                               ? QColor(Qt::black)
                               : colours::ink.darker(ran || name == failed || name == report.runningStage ? 100 : 200));
        cell->setPalette(colouring);
        cell->setText(QString("<b>%1</b> %2<br><small>%3&nbsp;</small>").arg(asHtml(name), look.time, look.values));
        const QString meaning = name == "memory" ? tr("The job's forecast, and its budget")
                                                 : tr("Its time, and the range of the values that it made");
        cell->setToolTip(look.faults.empty() ? meaning : "<p>" + look.faults.join("<p>"));
    }
}

} // namespace volute::ui
