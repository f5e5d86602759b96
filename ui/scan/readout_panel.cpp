#include "ui/scan/readout_panel.hpp"

#include "core/analysis/plane.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QPushButton>

namespace volute::ui {

std::pair<std::string, std::string> leavingOut(std::size_t readout, const Recipe& recipe) {
    std::vector<IndexRange> excluded = recipe.selection.excluded;
    excluded.push_back({readout, readout + 1});
    return {"exclude-readouts", formatRanges(excluded)};
}

ReadoutPanel::ReadoutPanel(Document& document, QWidget* parent)
    : QWidget(parent), document_(document), name_(richLabel("readoutName")),
      leaveOut_(new QPushButton(tr("Leave out"))), path_(new Plot(tr("sample"), tr("k in radians"))),
      signal_(new Plot(tr("sample"), tr("Magnitude"), Plot::Scale::Logarithmic)) {
    leaveOut_->setObjectName("leaveOut");
    leaveOut_->setToolTip(tr("Reconstruct without this readout. Undo brings it back."));
    path_->setObjectName("readoutPath");
    signal_->setObjectName("readoutSignal");
    path_->setPlaceholder(tr("k(t)"));
    signal_->setPlaceholder(tr("Each coil's signal"));
    QHBoxLayout* top = row({name_, leaveOut_});
    top->setStretch(0, 1);
    QVBoxLayout* layout = column({});
    layout->addLayout(top);
    layout->addLayout(row({path_, signal_}), 1);
    setLayout(layout);
    connect(&document, &Document::selectionChanged, this, &ReadoutPanel::showSelection);
    connect(&document.worker(), &Worker::failed, this, [this] { reading_ = false; });
    connect(leaveOut_, &QPushButton::clicked, this, [this] {
        if (const auto& selection = document_.selection()) {
            document_.set({leavingOut(document_.inspection()->prepared->scan.readoutAt(selection->position).fileIndex,
                                      document_.recipe())});
        }
    });
    showSelection();
}

void ReadoutPanel::showSelection() {
    const std::optional<Document::Selection> selection = document_.selection();
    movedOn_ = reading_;
    leaveOut_->setEnabled(selection && document_.inspection()->prepared->scan.readouts.size() > 1);
    if (!selection) {
        name_->setText(tr("Click a readout in the trajectory, or move its slider."));
        path_->setCurves({});
        signal_->setCurves({});
        return;
    }
    const std::shared_ptr<const PreparedScan> prepared = document_.inspection()->prepared;
    const Trajectory& trajectory = prepared->trajectory;
    const auto run = std::prev(std::ranges::upper_bound(trajectory.runStart, selection->position));
    const std::size_t firstSample = prepared->scan.locate(run[0]).sample.value_or(0);
    Location place = prepared->scan.locate(selection->position);
    place.coil = selection->coil;
    place.sample = selection->exact ? place.sample : std::nullopt;
    name_->setText("<b>R" + asHtml(describe(place)).mid(1) + "</b>");
    const std::optional<double> marked = place.sample;

    std::vector<Plot::Curve> curves;
    for (std::size_t axis = 0; axis < prepared->trajectory.dimensions(); ++axis) {
        Plot::Curve& curve =
            curves.emplace_back(Plot::Curve{.colour = seriesColour(axis), .name = QString("k") + "xyz"[axis]});
        for (std::size_t position = run[0]; position < run[1]; ++position) {
            curve.points.emplace_back(static_cast<double>(firstSample + position - run[0]),
                                      trajectory.points[position][axis]);
        }
    }
    path_->setCurves(std::move(curves), marked);
    if (std::exchange(reading_, true)) {
        return;
    }
    document_.worker().aside(
        this, [prepared, begin = run[0], end = run[1]] { return samplesOfRun(prepared->scan, begin, end); },
        [this, firstSample, chosen = *selection, marked](const Array<Complex>& values) {
            reading_ = false;
            movedOn_ ? showSelection() : showSignal(values, firstSample, chosen, marked);
        });
}

void ReadoutPanel::showSignal(const Array<Complex>& values, std::size_t firstSample,
                              const Document::Selection& selection, std::optional<double> marked) {
    const std::size_t coils = document_.inspection()->prepared->scan.coils;
    const std::size_t samples = values.size() / coils;
    std::vector<Plot::Curve> curves;
    for (std::size_t coil = 0; coil < coils; ++coil) {
        const bool chosen = selection.coil == coil;
        Plot::Curve& curve =
            curves.emplace_back(Plot::Curve{.colour = seriesColour(coil).darker(selection.coil && !chosen ? 220 : 100),
                                            .name = chosen ? tr("coil %1").arg(coil) : QString(),
                                            .bold = chosen});
        for (std::size_t i = 0; i < samples; ++i) {
            curve.points.emplace_back(static_cast<double>(firstSample + i),
                                      partOf(values[coil * samples + i], ShownPart::Magnitude));
        }
    }
    signal_->setCurves(std::move(curves), marked);
}

} // namespace volute::ui
