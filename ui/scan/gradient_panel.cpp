#include "ui/scan/gradient_panel.hpp"

#include "ui/scan/runs.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QLineEdit>
#include <QSettings>

namespace volute::ui {

GradientPanel::GradientPanel(Document& document, QWidget* parent)
    : LazyPanel(parent), document_(document),
      quantities_{{{"gradientLimit", tr("mT/m"), 40}, {"slewLimit", tr("T/m/s"), 200}}} {
    QHBoxLayout* layout = row({});
    layout->setContentsMargins(4, 4, 4, 4);
    setLayout(layout);
    for (std::size_t index = 0; index < quantities_.size(); ++index) {
        Quantity& quantity = quantities_[index];
        quantity.limit = windowSettings().value(quantity.key, quantity.limit).toDouble();
        quantity.plot = new Plot(index == 0 ? "gradient" : "slew", tr("ms"),
                                 (index == 0 ? tr("Gradient (%1)") : tr("Slew (%1)")).arg(quantity.unit));
        quantity.peak = richLabel(index == 0 ? "gradientPeak" : "slewPeak");
        quantity.peak->setToolTip(
            tr("The most on any one axis while samples are taken. The gradients between readouts are not in it."));
        QLineEdit* limit = numberField(quantity.key, tr("Your system's limit on each axis, in %1").arg(quantity.unit),
                                       [this, &quantity](double value) {
                                           windowSettings().setValue(quantity.key, quantity.limit = std::abs(value));
                                           invalidate();
                                       });
        limit->setFixedWidth(50);
        showNumber(limit, quantity.limit);
        QHBoxLayout* top = row({quantity.peak, new QLabel(tr("Limit")), limit});
        top->setStretch(0, 1);
        QVBoxLayout* side = column({quantity.plot}, 0);
        side->insertLayout(0, top);
        layout->addLayout(side, 1);
        connect(quantity.peak, &QLabel::linkActivated, this,
                [this](const QString& position) { document_.select(Document::Selection{position.toULongLong()}); });
    }
    connect(&document, &Document::selectionChanged, this, &LazyPanel::invalidate);
}

void GradientPanel::showQuantity(std::size_t index, const std::vector<Point>& values, double dwellSeconds) {
    const Quantity& quantity = quantities_[index];
    const PreparedScan& prepared = *document_.inspection()->prepared;
    std::vector<Plot::Curve> curves;
    for (std::size_t axis = 0; axis < prepared.trajectory.dimensions(); ++axis) {
        Plot::Curve& curve =
            curves.emplace_back(Plot::Curve{.colour = seriesColour(axis), .name = QString("xyz"[axis])});
        for (std::size_t sample = 0; sample < values.size(); ++sample) {
            curve.points.emplace_back(1000 * dwellSeconds * static_cast<double>(sample), values[sample][axis]);
        }
    }
    quantity.plot->setCurves(std::move(curves), {{quantity.limit, Qt::Horizontal, colours::spike},
                                                 {-quantity.limit, Qt::Horizontal, colours::spike}});
    if (peaks_) {
        const auto [value, run] = (*peaks_)[index];
        const bool isOver = value > 1.001 * quantity.limit;
        quantity.peak->setText(tr("<a href='%1' style='color:%2'>%3</a>")
                                   .arg(prepared.trajectory.runStart[run])
                                   .arg((isOver ? colours::warning : colours::ink).name(),
                                        (isOver ? tr("Too high: %1 in %2") : tr("At most %1, in %2"))
                                            .arg(QString::number(value, 'f', 1), nameOfRun(prepared, run).toLower())));
    }
}

void GradientPanel::refresh() {
    const std::shared_ptr<const PreparedScan> prepared =
        document_.inspection() ? document_.inspection()->prepared : nullptr;
    const std::optional<Point> pixelMm = prepared ? prepared->encodedPixelMm() : std::nullopt;
    const double dwell = prepared ? prepared->trajectory.clocks[selectedRun(document_)].dwellSeconds : 0;
    for (const Quantity& quantity : quantities_) {
        quantity.peak->clear();
        quantity.plot->setCurves({});
        quantity.plot->setPlaceholder(
            asText(pixelMm ? text("The file does not say how long a sample takes. Give [[dwell]] under Options.")
                           : text("The size of the field of view is not known. Give [[fov]] under Options."))
                .left(prepared ? -1 : 0));
    }
    if (!pixelMm || dwell <= 0) {
        return;
    }
    const GradientScale scale(*pixelMm, prepared->scan.study);
    if (std::exchange(measured_, prepared).lock() != prepared) {
        peaks_.reset();
        document_.worker().aside(
            this, [prepared, scale] { return gradientPeaks(prepared->trajectory, scale); },
            [this, prepared](const std::array<GradientPeak, 2>& peaks) {
                peaks_ = measured_.lock() == prepared ? peaks : peaks_;
                invalidate();
            });
    }
    const GradientWaveform waveform = gradientsOf(prepared->trajectory, selectedRun(document_), scale);
    showQuantity(0, waveform.gradient, dwell);
    showQuantity(1, waveform.slew, dwell);
}

} // namespace volute::ui
