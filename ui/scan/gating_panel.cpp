#include "ui/scan/gating_panel.hpp"

#include "ui/scan/runs.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QCheckBox>
#include <QFormLayout>
#include <QSpinBox>

namespace volute::ui {
namespace {

double inHundredths(double part) { return std::round(100 * part) / 100; }

/// All readouts as one curve, and over it those of the image on show.
std::vector<Plot::Curve> withShownBin(const Document& document, const std::vector<std::size_t>& readouts,
                                      Plot::Style style, const std::function<QPointF(std::size_t)>& pointOf) {
    constexpr std::size_t mostDrawn = 20'000;
    std::vector<Plot::Curve> curves{{{}, colours::accent, QObject::tr("all readouts"), style, false},
                                    {{}, colours::selection, QObject::tr("this image"), Plot::Style::Dots}};
    const Bin& shown = binOnShow(document);
    for (std::size_t index = 0; index < readouts.size(); index += divideUp(readouts.size(), mostDrawn)) {
        if (const QPointF point = pointOf(readouts[index]); std::isfinite(point.x() + point.y())) {
            curves[0].points.push_back(point);
            curves[1].points.insert(curves[1].points.end(),
                                    std::ranges::binary_search(shown.readouts, readouts[index]) ? 1 : 0, point);
        }
    }
    return curves;
}

} // namespace

GatingPanel::GatingPanel(Document& document, QWidget* parent)
    : LazyPanel(parent), document_(document),
      heartBins_(spinBox("heartBins", tr("Phases of the heartbeat. One alone is the resting phase."), 0,
                         GatingChoice::mostBins)),
      breathingBins_(
          spinBox("breathingBins", tr("Depths of breath. One alone is the exhaled state."), 0, GatingChoice::mostBins)),
      soft_(new QCheckBox(tr("Soft edges"))), invert_(new QCheckBox(tr("Invert the breathing"))),
      heart_(new Plot("heartSignal", tr("part of the beat"), {})),
      breathing_(new Plot("breathingSignal", tr("s"), {})) {
    soft_->setObjectName("softBins");
    soft_->setToolTip(tr("A bin also takes the readouts near it, with less weight."));
    invert_->setObjectName("invertBreathing");
    heartBins_->setSpecialValueText(tr("off"));
    breathingBins_->setSpecialValueText(tr("off"));
    heart_->setToolTip(tr("Drag an edge to move the bins through the beat."));
    breathing_->setToolTip(tr("Drag an edge. What lies outside the outer two is left out."));
    auto* controls = new QFormLayout;
    controls->setVerticalSpacing(2);
    controls->addRow(tr("Heart bins"), heartBins_);
    controls->addRow(tr("Breathing bins"), breathingBins_);
    controls->addRow(soft_);
    controls->addRow(invert_);
    QHBoxLayout* layout = row({heart_, breathing_});
    layout->insertLayout(0, controls);
    layout->setContentsMargins(4, 2, 2, 2);
    layout->setStretch(1, 1);
    layout->setStretch(2, 1);
    setLayout(layout);

    connect(heartBins_, &QSpinBox::valueChanged, this, [this](int bins) {
        edit([bins](GatingChoice& choice) {
            choice.beat.resize(choice.heart > 1 && bins > 1 ? choice.beat.size() : 0);
            choice.heart = static_cast<std::size_t>(bins);
        });
    });
    connect(breathingBins_, &QSpinBox::valueChanged, this, [this](int bins) {
        edit([bins](GatingChoice& choice) {
            choice.depths.clear();
            choice.breathing = static_cast<std::size_t>(bins);
        });
    });
    connect(soft_, &QCheckBox::clicked, this,
            [this](bool on) { edit([on](GatingChoice& choice) { choice.soft = on; }); });
    connect(invert_, &QCheckBox::clicked, this,
            [this](bool on) { edit([on](GatingChoice& choice) { choice.inverts = on; }); });
    for (const auto& [plot, move] :
         {std::pair(heart_, &GatingPanel::moveHeartEdge), {breathing_, &GatingPanel::moveBreathingEdge}}) {
        connect(plot, &Plot::guideMoved, this, [this, moveEdge = move](std::size_t edge, double to, bool isFinal) {
            if (isFinal) {
                (this->*moveEdge)(edge, to);
            }
        });
    }
    for (const auto changed : {&Document::recipeChanged, &Document::inspectionChanged, &Document::outcomeChanged,
                               &Document::shownImageChanged}) {
        connect(&document, changed, this, &LazyPanel::invalidate);
    }
}

void GatingPanel::edit(const std::function<void(GatingChoice&)>& change) {
    GatingChoice choice = document_.recipe().gating;
    change(choice);
    document_.set({{"gating", choice.isOn() ? formatGating(choice) : ""}});
    invalidate();
}

void GatingPanel::moveHeartEdge(std::size_t edge, double phase) {
    edit([&](GatingChoice& choice) {
        std::vector<double> edges = choice.heartEdges();
        const auto inBeat = [](double part) {
            return std::fmod(std::round(100 * (part - std::floor(part))), 100) / 100;
        };
        if (choice.heart > 1) {
            choice.beat = {inBeat(edges.front() + phase - edges.at(edge))};
            choice.beat.resize(choice.beat.front() > 0 ? 1 : 0);
        } else if (inBeat(phase) != inBeat(edges.at(1 - edge))) {
            edges.at(edge) = phase;
            choice.beat = {inBeat(edges[0]), inBeat(edges[1])};
        }
    });
}

void GatingPanel::moveBreathingEdge(std::size_t edge, double depth) {
    edit([&](GatingChoice& choice) {
        std::vector<double> edges = choice.breathingEdges();
        std::ranges::for_each(edges, [](double& part) { part = std::round(1000 * part) / 1000; });
        const double share = static_cast<double>(std::ranges::lower_bound(depths_, depth) - depths_.begin()) /
                             static_cast<double>(depths_.size());
        const double least = edge == 0 ? 0 : inHundredths(edges[edge - 1] + 0.02);
        const double most = edge + 1 == edges.size() ? 1 : inHundredths(edges[edge + 1] - 0.02);
        if (least <= most) {
            edges[edge] = std::clamp(inHundredths(share), least, most);
            choice.depths = edges;
        }
    });
}

void GatingPanel::showHeart(const PreparedScan& prepared, const GatingSignal& signal,
                            const std::vector<std::size_t>& readouts) {
    const GatingChoice& choice = document_.recipe().gating;
    std::vector<double> edges = choice.heartEdges();
    edges.resize(choice.heart > 1 ? choice.heart : 2);
    const auto pointOf = [&](std::size_t readout) {
        return QPointF(signal.values[readout],
                       signal.trace.empty() ? prepared.clock.seconds[readout] : signal.trace[readout]);
    };
    heart_->setTitles(tr("part of the beat"),
                      (signal.trace.empty() ? tr("Time (s) by %1, %2 a minute") : tr("Heartbeat in %1, %2 a minute"))
                          .arg(asText(signal.source))
                          .arg(qRound(signal.perMinute)));
    heart_->setCurves(withShownBin(document_, readouts, Plot::Style::Dots, pointOf),
                      mapped<std::vector<Plot::Guide>>(edges, [&](double edge) {
                          return Plot::Guide{
                              edge - std::floor(edge), Qt::Vertical,
                              edge == edges.front() || choice.heart == 1 ? colours::warning : colours::nominal, true};
                      }));
}

void GatingPanel::showBreathing(const PreparedScan& prepared, const GatingSignal& signal,
                                const std::vector<std::size_t>& readouts) {
    depths_ = mapped<std::vector<double>>(readouts, [&](std::size_t readout) { return signal.values[readout]; });
    std::ranges::sort(depths_);
    const auto pointOf = [&](std::size_t readout) {
        return QPointF(prepared.clock.seconds[readout], signal.values[readout]);
    };
    breathing_->setTitles(
        tr("s"), tr("Depth of breath in %1, %2 a minute").arg(asText(signal.source)).arg(qRound(signal.perMinute)));
    breathing_->setCurves(
        withShownBin(document_, readouts, Plot::Style::Thin, pointOf),
        mapped<std::vector<Plot::Guide>>(document_.recipe().gating.breathingEdges(), [this](double share) {
            return Plot::Guide{depths_[std::min(static_cast<std::size_t>(share * static_cast<double>(depths_.size())),
                                                depths_.size() - 1)],
                               Qt::Horizontal, colours::warning, true};
        }));
}

void GatingPanel::refresh() {
    const GatingChoice& choice = document_.recipe().gating;
    for (const auto& [box, bins] : {std::pair(heartBins_, choice.heart), {breathingBins_, choice.breathing}}) {
        // A film must not overwrite what is being typed.
        if (const QSignalBlocker blocker(box); std::cmp_not_equal(box->value(), bins)) {
            box->setValue(static_cast<int>(bins));
        }
    }
    soft_->setChecked(choice.soft);
    soft_->setEnabled(choice.isOn());
    invert_->setChecked(choice.inverts);
    invert_->setEnabled(choice.breathing > 0);
    heart_->setVisible(choice.heart > 0 || choice.breathing == 0);
    breathing_->setVisible(choice.breathing > 0);
    heart_->setPlaceholder(choice.isOn()
                               ? QString()
                               : tr("Choose a number of bins to sort the readouts by the heartbeat or the breathing."));
    const PreparedScan* prepared = preparedScanOf(document_).get();
    if (prepared == nullptr || !prepared->gating || !choice.isOn()) {
        heart_->setCurves({});
        breathing_->setCurves({});
        return;
    }
    const std::vector<Readout>& all = prepared->scan.readouts;
    const Readout& shown = all[binOnShow(document_).readouts.empty() ? 0 : binOnShow(document_).readouts.front()];
    std::vector<std::size_t> readouts;
    for (std::size_t index = 0; index < all.size(); ++index) {
        readouts.insert(readouts.end(), all[index].slice == shown.slice && all[index].set == shown.set ? 1 : 0, index);
    }
    std::ranges::stable_sort(readouts, {}, [&](std::size_t index) {
        return index < prepared->clock.seconds.size() ? prepared->clock.seconds[index] : 0;
    });
    if (const auto& signal = prepared->gating->heart; signal && choice.heart > 0) {
        showHeart(*prepared, *signal, readouts);
    }
    if (const auto& signal = prepared->gating->breathing; signal && choice.breathing > 0) {
        showBreathing(*prepared, *signal, readouts);
    }
}

} // namespace volute::ui
