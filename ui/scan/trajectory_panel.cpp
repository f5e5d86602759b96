#include "ui/scan/trajectory_panel.hpp"

#include "ui/scan/trajectory_view.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QSlider>

namespace volute::ui {
namespace {

QString rampLegend(const QString& low, const QString& high, const QString& meaning) {
    QString ramp;
    for (const double part : {0.0, 0.25, 0.5, 0.75, 1.0}) {
        ramp += QString("<span style='color:%1'>■</span>").arg(rampColour(part).name());
    }
    return QString("%1&nbsp;%2&nbsp;%3&nbsp;%4&nbsp;&nbsp; ").arg(meaning, low, ramp, high);
}

/// The root sum of squares over the coils, in the file's units.
Array<float> signalAt(const PreparedScan& prepared, std::span<const std::size_t> positions) {
    const SampleStore& samples = prepared.samples;
    ThreadPool alone(1);
    const Array<Complex> rows = samples.coils() == 0 ? Array<Complex>() : samples.scaledRows(positions, alone);
    Array<double> squares(positions.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
        squares[i / samples.coils()] += squaredMagnitude(rows[i]);
    }
    return mapped<Array<float>>(
        squares, [&](double sum) { return static_cast<float>(std::ldexp(std::sqrt(sum), samples.exponent)); });
}

} // namespace

TrajectoryPanel::TrajectoryPanel(Document& document, QWidget* parent)
    : QWidget(parent), document_(document), view_(new TrajectoryView),
      stage_(comboBox("trajectoryStage", tr("In radians per pixel, or as the file has it"),
                      {tr("Normalised"), tr("As stored")})),
      colouring_(comboBox(
          "colouring", tr("What the colour shows"),
          {tr("One colour"), tr("By readout"), tr("By time"), tr("By weight"), tr("By signal"), tr("Nyquist map")})),
      runs_(new QSlider(Qt::Horizontal)), runName_(new QLabel), legend_(richLabel("trajectoryLegend")) {
    runs_->setObjectName("runs");
    runs_->setToolTip(tr("Scrub through the readouts"));
    runName_->setMinimumWidth(runName_->fontMetrics().horizontalAdvance(tr("Readout %1").arg(10000)));
    QVBoxLayout* layout = column({view_, legend_});
    layout->insertLayout(0, row({stage_, colouring_}));
    layout->insertLayout(2, row({runName_, runs_}));
    layout->setStretch(1, 1);
    setLayout(layout);
    settled_.setSingleShot(true);
    settled_.setInterval(120);

    connect(&document, &Document::inspectionChanged, this, &TrajectoryPanel::showSketch);
    connect(&document, &Document::selectionChanged, this, &TrajectoryPanel::showSelection);
    connect(&document, &Document::outcomeChanged, this, [this] {
        // These come from the worker, which a new job makes drop what it was asked.
        if (static_cast<Colouring>(colouring_->currentIndex()) >= Colouring::Weight) {
            showColours();
        }
    });
    connect(stage_, &QComboBox::currentIndexChanged, this, &TrajectoryPanel::showSketch);
    connect(colouring_, &QComboBox::currentIndexChanged, this, &TrajectoryPanel::showColours);
    connect(view_, &VtkWidget::viewChanged, &settled_, qOverload<>(&QTimer::start));
    connect(&settled_, &QTimer::timeout, this, &TrajectoryPanel::showMarkers);
    connect(view_, &VtkWidget::clicked, this, [this](const QPointF& place) {
        if (const std::optional<std::size_t> position = view_->positionNear(place)) {
            document_.select(Document::Selection{*position, std::nullopt, true});
        }
    });
    connect(runs_, &QSlider::valueChanged, this, [this](int run) {
        document_.select(
            Document::Selection{inspection_->prepared->trajectory.runStart[static_cast<std::size_t>(run)]});
    });
    showSketch();
}

QWidget* TrajectoryPanel::canvas() const { return view_; }

const TrajectorySketch& TrajectoryPanel::sketch() const {
    return stage_->currentIndex() == 0 ? inspection_->normalised : inspection_->stored;
}

void TrajectoryPanel::showSketch() {
    view_->setSketch(nullptr);
    inspection_ = document_.inspection();
    runs_->setEnabled(inspection_ != nullptr);
    if (inspection_) {
        view_->setSketch(&sketch());
        const QSignalBlocker blocker(runs_);
        runs_->setRange(0, static_cast<int>(sketch().runs) - 1);
        runs_->setValue(0);
    }
    showColours();
    showMarkers();
    showSelection();
}

void TrajectoryPanel::setLegend(const QString& colouring) {
    const TrajectorySketch& drawn = sketch();
    QString legend = colouring + legendEntry(colours::boundary, "□", tr("±π"));
    const std::array names{tr("%1 out of range"), tr("%1 with a spike"), tr("%1 not finite")};
    for (std::size_t offence = 0; offence < names.size(); ++offence) {
        if (const std::size_t count = drawn.offenders[offence].size(); count > 0) {
            legend += legendEntry(TrajectoryView::colourOf(static_cast<TrajectorySketch::Offence>(offence)), "■",
                                  names[offence].arg(count));
        }
    }
    if (const auto& outcome = document_.outcome(); &drawn == &inspection_->stored && outcome) {
        if (const auto& trajectory = outcome->report.trajectory) {
            legend += tr("Multiplied by %1 to give radians.").arg(trajectory->toRadians[0], 0, 'g', 4);
        }
    }
    legend_->setText(legend);
}

void TrajectoryPanel::showColours() {
    const unsigned request = ++colourings_;
    if (!inspection_) {
        legend_->setText(tr("No trajectory"));
        return;
    }
    const TrajectorySketch& drawn = sketch();
    const auto colouring = static_cast<Colouring>(colouring_->currentIndex());
    view_->setNyquistMap(nullptr);
    std::vector<float> shades;
    if (colouring == Colouring::Readout || colouring == Colouring::Time) {
        const std::vector<std::size_t>& starts = inspection_->prepared->trajectory.runStart;
        for (const std::size_t position : drawn.positions) {
            const auto run = std::prev(std::ranges::upper_bound(starts, position));
            shades.push_back(colouring == Colouring::Readout
                                 ? static_cast<float>(run - starts.begin()) / static_cast<float>(drawn.runs)
                                 : static_cast<float>(position - run[0]) / static_cast<float>(run[1] - run[0]));
        }
        setLegend(rampLegend(tr("first"), tr("last"), colouring == Colouring::Readout ? tr("Readout") : tr("Sample")));
    } else {
        setLegend(legendEntry(colours::accent, "―",
                              drawn.runsShown == drawn.runs
                                  ? tr("all %1 readouts").arg(drawn.runs)
                                  : tr("%1 of %2 readouts").arg(drawn.runsShown).arg(drawn.runs)));
    }
    view_->setShades(shades);
    if (colouring == Colouring::Nyquist) {
        showNyquist();
    } else if (colouring >= Colouring::Weight && document_.isCurrent() && document_.outcome()->picture) {
        const bool weights = colouring == Colouring::Weight;
        document_.worker().ask(
            this,
            [weights, inspection = inspection_](Session& session, Observer& observer) {
                const std::vector<std::size_t>& positions = inspection->normalised.positions;
                if (session.prepared() != inspection->prepared) {
                    throw Cancelled();
                }
                return weights ? session.weightsAt(positions, observer) : signalAt(*inspection->prepared, positions);
            },
            [this, request, weights](const Array<float>& values) {
                if (request == colourings_) {
                    shadeBy(values, weights ? tr("Weight") : tr("Signal"));
                }
            });
    }
}

void TrajectoryPanel::shadeBy(const Array<float>& values, const QString& meaning) {
    float high = std::numeric_limits<float>::min();
    float low = std::numeric_limits<float>::max();
    for (const float value : values) {
        high = std::isfinite(value) ? std::max(high, value) : high;
        low = std::fmin(low, value);
    }
    low = std::clamp(low, high / 1e4F, high / 2);
    auto shades =
        mapped<std::vector<float>>(values, [&](float value) { return std::log(value / low) / std::log(high / low); });
    view_->setShades(shades);
    setLegend(rampLegend(QString::number(low, 'g', 2), QString::number(high, 'g', 2), meaning));
}

void TrajectoryPanel::showNyquist() {
    if (stage_->currentIndex() != 0) {
        stage_->setCurrentIndex(0);
        return;
    }
    // Of the selected readout's image, since other frames and slices do not fill its gaps.
    const PreparedScan& prepared = *inspection_->prepared;
    const std::size_t position = document_.selection().value_or(Document::Selection{}).position;
    const std::size_t bin = prepared.binning.binOfReadouts(prepared.scan)[prepared.scan.readoutIndexAt(position)];
    document_.worker().ask(
        this,
        [prepared = inspection_->prepared, image = bin == Binning::none ? 0 : bin](Session& /*session*/,
                                                                                   Observer& observer) {
            return mapNyquist(prepared->scan, prepared->trajectory, prepared->binning.bins[image].readouts, observer);
        },
        [this, request = colourings_](const NyquistMap& map) {
            if (request == colourings_) {
                view_->setNyquistMap(&map);
                setLegend(legendEntry(rampColour(0), "■", tr("meets Nyquist")) +
                          legendEntry(rampColour(0.8), "■",
                                      (sketch().is3d ? tr("%1% of kz = 0 falls short") : tr("%1% falls short"))
                                          .arg(qRound(100 * map.shortShare))));
            }
        });
}

void TrajectoryPanel::showMarkers() {
    constexpr std::size_t fewMarkers = 5000;
    const unsigned request = ++thinnings_;
    for (std::size_t index = 0; inspection_ && index < TrajectorySketch::Offences; ++index) {
        const auto offence = static_cast<TrajectorySketch::Offence>(index);
        if (const Array<std::uint32_t>& all = sketch().offenders[index]; all.size() <= fewMarkers) {
            view_->setMarkers(offence, {all.begin(), all.end()});
            continue;
        }
        document_.worker().aside(
            this,
            [held = inspection_, drawn = &sketch(), offence, projection = view_->projection()] {
                return oneInEachCell(*drawn, drawn->offenders[offence], projection);
            },
            [this, request, offence](std::vector<std::size_t> positions) {
                if (request == thinnings_) {
                    view_->setMarkers(offence, std::move(positions));
                }
            });
    }
}

void TrajectoryPanel::showSelection() {
    const auto& selection = document_.selection();
    if (!inspection_ || !selection) {
        runName_->setText(tr("Readout"));
        return;
    }
    const std::vector<std::size_t>& starts = inspection_->prepared->trajectory.runStart;
    const auto run = std::prev(std::ranges::upper_bound(starts, selection->position));
    const QSignalBlocker blocker(runs_);
    runs_->setValue(static_cast<int>(run - starts.begin()));
    const Scan& scan = inspection_->prepared->scan;
    runName_->setText(scan.readouts.size() == sketch().runs ? tr("Readout %1").arg(scan.readoutAt(*run).fileIndex)
                                                            : tr("Stretch %1").arg(runs_->value()));
    view_->highlight(run[0], run[1], selection->exact ? std::optional(selection->position) : std::nullopt);
}

} // namespace volute::ui
