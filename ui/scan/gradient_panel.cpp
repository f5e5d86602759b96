#include "ui/scan/gradient_panel.hpp"

#include "core/io/raw/pulseq/sequence.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "ui/scan/runs.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QLineEdit>
#include <QSettings>

namespace volute::ui {

GradientPanel::Peaks GradientPanel::Peaks::of(const Trajectory& trajectory, const GradientScale& scale,
                                              const std::vector<std::string>& inputs) {
    Peaks peaks{gradientPeaks(trajectory, scale)};
    if (const auto sequence = std::ranges::find_if(inputs, pulseq::isSequence); sequence != inputs.end()) {
        const auto [gradient, slew] = pulseq::gradientPeaksOf(pulseq::readSequence(*sequence));
        peaks.whole = {{{1000 * gradient.value / scale.hertzPerTesla, gradient.place},
                        {slew.value / scale.hertzPerTesla, slew.place}}};
    }
    return peaks;
}

GradientPanel::GradientPanel(Document& document, QWidget* parent)
    : LazyPanel(parent), document_(document),
      quantities_{{{"gradientLimit", tr("mT/m"), 40}, {"slewLimit", tr("T/m/s"), 200}}} {
    QHBoxLayout* layout = row({});
    layout->setContentsMargins(4, 4, 4, 4);
    setLayout(layout);
    for (std::size_t index = 0; index < quantities_.size(); ++index) {
        Quantity& quantity = quantities_[index];
        quantity.limit = windowSettings().value(quantity.key, quantity.limit).toDouble();
        quantity.plot =
            new Plot(index == 0 ? "gradient" : "slew", tr("ms"),
                     (index == 0 ? tr("Gradient, each axis (%1)") : tr("Slew, each axis (%1)")).arg(quantity.unit));
        quantity.peak = richLabel(index == 0 ? "gradientPeak" : "slewPeak");
        quantity.peak->setToolTip(
            tr("The most on any one axis. Only a Pulseq file tells what is played between the readouts."));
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
        const auto worded = [&](double value, const QString& where) {
            const bool isOver = value > 1.001 * quantity.limit;
            return QString("<span style='color:%1'>%2%3 %4</span>")
                .arg((isOver ? colours::warning : colours::ink).name(), isOver ? "⚠ " : "",
                     QString::number(value, 'f', 1), where);
        };
        const auto [value, run] = peaks_->sampled[index];
        QString lines = QString("<a href='%1'>%2</a>")
                            .arg(prepared.trajectory.runStart[run])
                            .arg(worded(value, tr("while sampling")));
        if (const auto& whole = peaks_->whole) {
            lines += "<br>" + worded((*whole)[index].value, tr("in all, block %1").arg((*whole)[index].place + 1));
        }
        quantity.peak->setText(tr("Peak %1").arg(lines));
    }
}

void GradientPanel::refresh() {
    const std::shared_ptr<const PreparedScan> prepared = preparedScanOf(document_);
    const std::optional<Point> pixelMm = prepared ? prepared->encodedPixelMm() : std::nullopt;
    const double dwell = prepared ? prepared->trajectory.clocks[selectedRun(document_)].dwellSeconds : 0;
    QStringList missing;
    for (const auto& [name, isKnown] : {std::pair("fov", pixelMm.has_value()), {"dwell", dwell > 0}}) {
        const Option& option = recipeOption(name);
        missing << (isKnown
                        ? QStringList()
                        : QStringList{tr("“%1” in %2").arg(asText(option.label), asText(nameOf(option.place.first)))});
    }
    for (const Quantity& quantity : quantities_) {
        quantity.peak->clear();
        quantity.plot->setCurves({});
        quantity.plot->setPlaceholder(
            prepared ? tr("The file does not tell enough. Under Options, give %1.").arg(missing.join(tr(", and ")))
                     : QString());
    }
    if (!pixelMm || dwell <= 0) {
        return;
    }
    const GradientScale scale(*pixelMm, prepared->scan.study);
    if (std::exchange(measured_, prepared).lock() != prepared) {
        peaks_.reset();
        document_.worker().aside(
            this,
            [prepared, scale, input = document_.input(), recipe = usedPartOf(document_.recipe())] {
                return Peaks::of(prepared->trajectory, scale, inputFiles(input, recipe));
            },
            [this, prepared](const Peaks& peaks) {
                peaks_ = measured_.lock() == prepared ? peaks : peaks_;
                invalidate();
            });
    }
    const GradientWaveform waveform = gradientsOf(prepared->trajectory, selectedRun(document_), scale);
    showQuantity(0, waveform.gradient, dwell);
    showQuantity(1, waveform.slew, dwell);
}

} // namespace volute::ui
