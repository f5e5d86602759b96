#include "ui/scan/trajectory_panel.hpp"

#include "core/compute/cpu/cpu_backend.hpp"
#include "core/pipeline/stages/gridded_images.hpp"
#include "ui/scan/runs.hpp"
#include "ui/scan/trajectory_view.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QCheckBox>
#include <QSlider>
#include <QSpinBox>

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
    : LazyPanel(parent), document_(document), view_(new TrajectoryView),
      stage_(comboBox("trajectoryStage", tr("As it is used, as the file has it, or over the one that was planned"),
                      {tr("Normalised"), tr("As stored"), tr("With nominal")})),
      colouring_(comboBox(
          "colouring", tr("What the colour shows"),
          {tr("One colour"), tr("By readout"), tr("By time"), tr("By weight"), tr("By signal"), tr("Nyquist map")})),
      unit_(comboBox("trajectoryUnit", tr("The unit of the axes"), {tr("1/m"), tr("1/FOV"), tr("rad/pixel")})),
      first_(spinBox("firstReadout", tr("The first readout that is drawn"), 0, 0)),
      last_(spinBox("lastReadout", tr("The last readout that is drawn"), 0, 0)),
      thisImage_(new QCheckBox(tr("This frame"))), runs_(new QSlider(Qt::Horizontal)), runName_(new QLabel),
      legend_(richLabel("trajectoryLegend")) {
    runs_->setObjectName("runs");
    runs_->setToolTip(tr("Scrub through the readouts"));
    thisImage_->setObjectName("thisFrame");
    thisImage_->setToolTip(tr("Only the readouts of the slice, echo and frame on show"));
    runName_->setMinimumWidth(runName_->fontMetrics().horizontalAdvance(tr("Readout %1").arg(10000)));
    QHBoxLayout* range = row({new QLabel(tr("Draw")), first_, new QLabel(tr("to")), last_, thisImage_});
    range->addStretch();
    QVBoxLayout* layout = column({view_, legend_});
    layout->insertLayout(0, row({stage_, colouring_, unit_}));
    layout->insertLayout(2, row({runName_, runs_}));
    layout->insertLayout(3, range);
    layout->setStretch(1, 1);
    setLayout(layout);
    settled_.setSingleShot(true);
    settled_.setInterval(120);

    connect(&document, &Document::opened, view_, &TrajectoryView::resetView);
    connect(&document, &Document::inspectionChanged, this, &TrajectoryPanel::fitControls);
    connect(&document, &Document::selectionChanged, this, &TrajectoryPanel::showSelection);
    connect(&document, &Document::outcomeChanged, this, [this] {
        // These come from the worker, which a new job makes drop what it was asked.
        if (static_cast<Colouring>(colouring_->currentIndex()) >= Colouring::Weight) {
            invalidate();
        }
    });
    connect(&document, &Document::shownImageChanged, this, [this] {
        if (thisImage_->isChecked() || static_cast<Colouring>(colouring_->currentIndex()) == Colouring::Nyquist) {
            invalidate();
        }
    });
    connect(stage_, &QComboBox::currentIndexChanged, this, &LazyPanel::invalidate);
    connect(thisImage_, &QCheckBox::toggled, this, &LazyPanel::invalidate);
    connect(first_, &QSpinBox::valueChanged, this,
            [this](int first) { last_->setValue(std::max(first, last_->value())); });
    connect(last_, &QSpinBox::valueChanged, this,
            [this](int last) { first_->setValue(std::min(last, first_->value())); });
    for (const QSpinBox* end : {first_, last_}) {
        connect(end, &QSpinBox::valueChanged, this, &LazyPanel::invalidate);
    }
    connect(unit_, &QComboBox::currentIndexChanged, this, &TrajectoryPanel::showUnit);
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
            Document::Selection{document_.inspection()->prepared->trajectory.runStart[static_cast<std::size_t>(run)]});
    });
    fitControls();
}

TrajectoryPanel::Version TrajectoryPanel::version() const { return static_cast<Version>(stage_->currentIndex()); }

void TrajectoryPanel::fitControls() {
    showSketch(nullptr, nullptr);
    invalidate();
    setEnabled(document_.inspection() != nullptr);
    if (!document_.inspection()) {
        return;
    }
    const PreparedScan& prepared = *document_.inspection()->prepared;
    const QSignalBlocker blocker(runs_);
    runs_->setRange(0, static_cast<int>(prepared.trajectory.runs()) - 1);
    runs_->setValue(0);
    unit_->setItemText(0, prepared.encodedPixelMm() ? tr("1/m") : tr("1/FOV (no mm)"));
    const auto least = static_cast<int>(numberOfRun(prepared, 0));
    const auto most = static_cast<int>(numberOfRun(prepared, prepared.trajectory.runs() - 1));
    if (first_->minimum() != least || first_->maximum() != most) {
        first_->setRange(least, most);
        last_->setRange(least, most);
        first_->setValue(least);
        last_->setValue(most);
    }
    thisImage_->setVisible(prepared.binning.bins.size() > 1);
}

std::vector<std::size_t> TrajectoryPanel::chosenRuns(const PreparedScan& prepared) const {
    std::vector<std::size_t> runs;
    const std::vector<std::size_t>& readouts = binOnShow(document_).readouts;
    for (std::size_t run = 0; run < prepared.trajectory.runs(); ++run) {
        const std::size_t number = numberOfRun(prepared, run);
        const bool isInImage =
            !thisImage_->isChecked() ||
            std::ranges::binary_search(readouts, prepared.scan.readoutIndexAt(prepared.trajectory.runStart[run]));
        if (isInImage && std::cmp_greater_equal(number, first_->value()) &&
            std::cmp_less_equal(number, last_->value())) {
            runs.push_back(run);
        }
    }
    return runs;
}

void TrajectoryPanel::refresh() {
    const std::shared_ptr<const Inspection> inspection = document_.inspection();
    sketchesAgain_ = sketching_;
    if (!inspection || std::exchange(sketching_, true)) {
        return;
    }
    document_.worker().aside(
        this,
        [prepared = inspection->prepared, runs = chosenRuns(*inspection->prepared), shown = version()] {
            TrajectorySketch made = sketchTrajectory(
                prepared->trajectory,
                shown == Version::Stored ? prepared->stored->trajectory : prepared->trajectory.points, runs);
            made.behind = shown == Version::WithNominal ? prepared->nominal : made.behind;
            return std::make_shared<const TrajectorySketch>(std::move(made));
        },
        [this, inspection](std::shared_ptr<const TrajectorySketch> made) {
            sketching_ = false;
            if (inspection == document_.inspection()) {
                showSketch(inspection, std::move(made));
            }
            if (sketchesAgain_) {
                invalidate();
            }
        });
}

void TrajectoryPanel::showSketch(const std::shared_ptr<const Inspection>& inspection,
                                 std::shared_ptr<const TrajectorySketch> sketch) {
    view_->setSketch(sketch.get());
    sketch_ = std::move(sketch);
    inspection_ = inspection;
    showUnit();
    showColours();
    showMarkers();
    showSelection();
}

void TrajectoryPanel::showUnit() {
    unit_->setEnabled(version() != Version::Stored);
    if (!inspection_) {
        return;
    }
    const std::optional<Point> pixelMm = inspection_->prepared->encodedPixelMm();
    if (version() == Version::Stored || unit_->currentIndex() == 2) {
        view_->setUnit(version() == Version::Stored ? tr("as stored") : tr("rad/pixel"), {1, 1, 1});
    } else if (unit_->currentIndex() == 0 && pixelMm) {
        const auto perMetre = [&](std::size_t axis) { return 1000 / (2 * pi * (*pixelMm)[axis]); };
        view_->setUnit(tr("cycles/m"), {perMetre(0), perMetre(1), perMetre(2)});
    } else {
        view_->setUnit(tr("cycles/FOV"), inspection_->prepared->trajectory.cellsPerRadian());
    }
}

void TrajectoryPanel::setLegend(const QString& colouring) {
    QString legend = colouring + legendEntry(colours::boundary, "□", tr("±π"));
    const std::array names{tr("%1 out of range"), tr("%1 with a spike"), tr("%1 not finite")};
    for (std::size_t offence = 0; offence < names.size(); ++offence) {
        if (const std::size_t count = inspection_->offenders[offence].size(); count > 0) {
            legend +=
                legendEntry(TrajectoryView::colourOf(static_cast<Offence>(offence)), "■", names[offence].arg(count));
        }
    }
    if (version() == Version::Stored) {
        legend += tr("Multiplied by %1 to give radians.").arg(shortNumber(inspection_->prepared->units.toRadians[0]));
    } else if (version() == Version::WithNominal) {
        legend += sketch().behind.empty() ? tr("No delay or gradient response has moved it.")
                                          : legendEntry(colours::nominal, "―", tr("nominal"));
    }
    legend_->setText(legend);
}

void TrajectoryPanel::showColours() {
    ++colourings_;
    if (!inspection_) {
        legend_->setText(document_.inspection() || document_.isBusy() ? QString(" ") : tr("No trajectory"));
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
                                 ? static_cast<float>(position - drawn.positions.front()) /
                                       static_cast<float>(drawn.positions.back() - drawn.positions.front() + 1)
                                 : static_cast<float>(position - run[0]) / static_cast<float>(run[1] - run[0]));
        }
        setLegend(rampLegend(tr("first"), tr("last"), colouring == Colouring::Readout ? tr("Readout") : tr("Sample")));
    } else {
        const QString some = drawn.restRepeats ? tr("%1 readouts, which the rest of the %2 repeat")
                                               : tr("%1 of %2 readouts, spread evenly");
        setLegend(legendEntry(colours::accent, "―",
                              drawn.runsShown == drawn.runs ? asText(counted(drawn.runs, "readout"))
                                                            : some.arg(drawn.runsShown).arg(drawn.runs)));
    }
    view_->setShades(shades);
    if (colouring == Colouring::Nyquist) {
        showNyquist();
    } else if (colouring >= Colouring::Weight && document_.isCurrent() && !document_.outcome()->report.error) {
        showValues(colouring == Colouring::Weight);
    }
}

void TrajectoryPanel::showValues(bool weights) {
    document_.worker().ask(
        this,
        [weights, prepared = inspection_->prepared, drawn = sketch_, recipe = document_.recipe()](Session& /*session*/,
                                                                                                  Observer& observer) {
            return weights ? densityWeightsAt(*prepared, recipe, *makeCpuBackend(recipe.threads), drawn->positions,
                                              observer)
                           : signalAt(*prepared, drawn->positions);
        },
        [this, request = colourings_, weights](const Array<float>& values) {
            if (request == colourings_) {
                shadeBy(values, weights ? tr("Weight") : tr("Signal"));
            }
        });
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
    if (version() == Version::Stored) {
        stage_->setCurrentIndex(0);
        return;
    }
    // Of the image on show, since other frames and slices do not fill its gaps.
    document_.worker().ask(
        this,
        [prepared = inspection_->prepared, readouts = binOnShow(document_).readouts](Session& /*session*/,
                                                                                     Observer& observer) {
            return mapNyquist(prepared->scan, prepared->trajectory, readouts, observer);
        },
        [this, request = colourings_](const NyquistMap& map) {
            if (request == colourings_) {
                view_->setNyquistMap(&map);
                setLegend(legendEntry(TrajectoryView::colourOfGap(0), "■", tr("meets Nyquist")) +
                          legendEntry(TrajectoryView::colourOfGap(1.5), "■",
                                      (sketch().is3d ? tr("%1% of kz = 0 falls short") : tr("%1% falls short"))
                                          .arg(qRound(100 * map.shortShare))));
            }
        });
}

void TrajectoryPanel::showMarkers() {
    constexpr std::size_t fewMarkers = 300;
    const unsigned request = ++thinnings_;
    for (std::size_t index = 0; inspection_ && index < Offences; ++index) {
        const auto offence = static_cast<Offence>(index);
        if (const Array<std::uint32_t>& all = inspection_->offenders[index]; all.size() <= fewMarkers) {
            view_->setMarkers(offence, {all.begin(), all.end()});
            continue;
        }
        document_.worker().aside(
            this,
            [held = inspection_, drawn = sketch_, offence, projection = view_->projection()] {
                return oneInEachCell(*drawn, held->offenders[offence], projection);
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
    runName_->setText(nameOfRun(*inspection_->prepared, static_cast<std::size_t>(runs_->value())));
    if (selection->exact) {
        view_->bringIntoView(selection->position);
    }
    view_->highlight(run[0], run[1], selection->exact ? std::optional(selection->position) : std::nullopt);
}

} // namespace volute::ui
