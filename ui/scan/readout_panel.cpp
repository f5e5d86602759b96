#include "ui/scan/readout_panel.hpp"

#include "ui/scan/runs.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QPushButton>

namespace volute::ui {
namespace {

std::vector<Plot::Guide> guideAt(std::optional<double> sample) {
    return sample ? std::vector<Plot::Guide>{{*sample, Qt::Vertical, colours::selection}} : std::vector<Plot::Guide>();
}

/// As the file counts it.
double firstSampleOf(const PreparedScan& prepared, std::size_t run) {
    return static_cast<double>(prepared.scan.locate(prepared.trajectory.runStart[run]).sample.value_or(0));
}

} // namespace

ReadoutPanel::ReadoutPanel(Document& document, QWidget* parent)
    : LazyPanel(parent), document_(document), name_(richLabel("readoutName")),
      leaveOut_(pushButton("leaveOut", tr("Leave out"), tr("Reconstruct without this readout. Undo brings it back."))),
      path_(new Plot("readoutPath", tr("sample"), tr("k (rad/pixel)"))),
      shift_(new Plot("readoutShift", tr("sample"), tr("Minus nominal (1/FOV)"))),
      signal_(new Plot("readoutSignal", tr("sample"), tr("Magnitude"), Plot::Scale::Logarithmic)) {
    QHBoxLayout* top = row({name_, leaveOut_});
    top->setStretch(0, 1);
    QVBoxLayout* layout = column({});
    layout->addLayout(top);
    layout->addLayout(row({path_, shift_, signal_}), 1);
    setLayout(layout);
    shift_->hide();
    connect(&document, &Document::selectionChanged, this, &LazyPanel::invalidate);
    connect(&document.worker(), &Worker::failed, this, [this] { reading_ = false; });
    connect(leaveOut_, &QPushButton::clicked, this, [this] {
        if (const auto& inspection = document_.inspection()) {
            const PreparedScan& prepared = *inspection->prepared;
            document_.set(
                {leavingOut(prepared.scan.readoutAt(prepared.trajectory.runStart[selectedRun(document_)]).fileIndex,
                            document_.recipe())});
        }
    });
}

void ReadoutPanel::refresh() {
    movedOn_ = reading_;
    leaveOut_->setEnabled(document_.inspection() && document_.inspection()->prepared->scan.readouts.size() > 1);
    if (!document_.inspection()) {
        name_->clear();
        std::ranges::for_each(std::array{path_, shift_, signal_}, [](Plot* plot) { plot->setCurves({}); });
        return;
    }
    const std::shared_ptr<const PreparedScan> prepared = document_.inspection()->prepared;
    const Document::Selection selection = document_.selection().value_or(Document::Selection{});
    const std::size_t run = selectedRun(document_);
    Location place = prepared->scan.locate(selection.position);
    place.coil = selection.coil;
    place.sample = selection.exact ? place.sample : std::nullopt;
    name_->setText("<b>R" + asHtml(describe(place)).mid(1) + "</b>");
    const std::optional<double> marked = place.sample;
    showPath(run, marked);
    signal_->setVisible(prepared->scan.hasSamples());
    if (!prepared->scan.hasSamples() || std::exchange(reading_, true)) {
        return;
    }
    document_.worker().aside(
        this,
        [prepared, run] {
            return samplesOfRun(prepared->scan, prepared->trajectory.runStart[run],
                                prepared->trajectory.runStart[run + 1]);
        },
        [this, prepared, run, marked](const Array<Complex>& values) {
            reading_ = false;
            movedOn_ || !document_.inspection() || document_.inspection()->prepared != prepared
                ? invalidate()
                : showSignal(values, run, marked);
        });
}

void ReadoutPanel::showPath(std::size_t run, std::optional<double> marked) {
    const PreparedScan& prepared = *document_.inspection()->prepared;
    const Trajectory& trajectory = prepared.trajectory;
    std::vector<Plot::Curve> paths;
    std::vector<Plot::Curve> shifts;
    for (std::size_t axis = 0; axis < trajectory.dimensions(); ++axis) {
        shifts.push_back(
            paths.emplace_back(Plot::Curve{.colour = seriesColour(axis), .name = QString("k") + "xyz"[axis]}));
        double sample = firstSampleOf(prepared, run);
        for (std::size_t position = trajectory.runStart[run]; position < trajectory.runStart[run + 1]; ++position) {
            if (!prepared.nominal.empty()) {
                shifts.back().points.emplace_back(
                    sample,
                    (trajectory.cellsPerRadian() * (trajectory.points[position] - prepared.nominal[position]))[axis]);
            }
            paths.back().points.emplace_back(sample++, trajectory.points[position][axis]);
        }
    }
    path_->setCurves(std::move(paths), guideAt(marked));
    shift_->setCurves(std::move(shifts), guideAt(marked));
    shift_->setVisible(!prepared.nominal.empty());
}

void ReadoutPanel::showSignal(const Array<Complex>& values, std::size_t run, std::optional<double> marked) {
    const PreparedScan& prepared = *document_.inspection()->prepared;
    const std::optional<std::size_t> chosen = document_.selection().value_or(Document::Selection{}).coil;
    const std::size_t samples = values.size() / prepared.scan.coils;
    std::vector<Plot::Curve> curves;
    for (std::size_t coil = 0; coil < prepared.scan.coils; ++coil) {
        Plot::Curve& curve =
            curves.emplace_back(Plot::Curve{{},
                                            seriesColour(coil).darker(chosen && chosen != coil ? 220 : 100),
                                            tr("coil %1").arg(coil),
                                            chosen == coil ? Plot::Style::Bold : Plot::Style::Thin,
                                            chosen == coil});
        double sample = firstSampleOf(prepared, run);
        for (const Complex value : std::span(values).subspan(coil * samples, samples)) {
            curve.points.emplace_back(sample++, partOf(value, ShownPart::Magnitude));
        }
    }
    signal_->setCurves(std::move(curves), guideAt(marked));
}

} // namespace volute::ui
