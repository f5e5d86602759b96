#include "ui/scan/samples_panel.hpp"

#include "ui/scan/runs.hpp"
#include "ui/widgets/controls.hpp"

#include <QSpinBox>

namespace volute::ui {

SamplesPanel::SamplesPanel(Document& document, QWidget* parent)
    : LazyPanel(parent), document_(document),
      coil_(spinBox("samplesCoil", tr("The coil, as the file counts them"), 0, 0)),
      part_(comboBox("samplesPart", tr("Which part of the samples"),
                     {tr("Magnitude"), tr("Phase"), tr("Real"), tr("Imaginary")})),
      canvas_(new PlaneCanvas("samplesCanvas")) {
    QHBoxLayout* top = row({new QLabel(tr("Coil")), coil_, part_});
    top->addStretch();
    QVBoxLayout* layout = column({canvas_});
    layout->insertLayout(0, top);
    setLayout(layout);
    connect(&document, &Document::inspectionChanged, this, [this] {
        asked_.reset();
        page_.reset();
        canvas_->showMessage({});
    });
    connect(&document, &Document::selectionChanged, this, [this] {
        if (const auto coil = document_.selection().value_or(Document::Selection{}).coil) {
            coil_->setMaximum(static_cast<int>(document_.inspection()->prepared->scan.coils) - 1);
            coil_->setValue(static_cast<int>(*coil));
        }
        invalidate();
    });
    connect(&document.worker(), &Worker::failed, this, [this] { awaits_ = false; });
    connect(coil_, &QSpinBox::valueChanged, this, &LazyPanel::invalidate);
    connect(part_, &QComboBox::currentIndexChanged, this, &SamplesPanel::showPage);
    connect(canvas_, &PlaneCanvas::resetRequested, this, &SamplesPanel::showPage);
    connect(canvas_, &PlaneCanvas::clicked, this, [this](const QPointF& at) {
        if (const std::optional<std::size_t> pixel = canvas_->plane().pixelAt({at.x(), at.y()})) {
            const std::vector<std::size_t>& starts = document_.inspection()->prepared->trajectory.runStart;
            const std::size_t run = firstRun_ + *pixel / canvas_->plane().width;
            document_.select(Document::Selection{
                std::min(starts[run] + *pixel % canvas_->plane().width, starts[run + 1] - 1), coil_->value(), true});
        }
    });
}

void SamplesPanel::refresh() {
    const std::shared_ptr<const PreparedScan> prepared = preparedScanOf(document_);
    if (!prepared || !prepared->scan.hasSamples()) {
        canvas_->showMessage(prepared ? tr("A trajectory alone has no samples.") : QString());
        return;
    }
    coil_->setMaximum(static_cast<int>(prepared->scan.coils) - 1);
    const std::size_t run = selectedRun(document_);
    const std::optional<Document::Selection>& selection = document_.selection();
    canvas_->setMarks({}, selection ? std::optional(QPointF(
                                          static_cast<double>(selection->position - prepared->trajectory.runStart[run]),
                                          static_cast<double>(run % pageRuns)))
                                    : std::nullopt);
    const std::pair wanted(run - run % pageRuns, static_cast<std::size_t>(coil_->value()));
    if (asked_ == wanted || std::exchange(awaits_, true)) {
        return;
    }
    asked_ = wanted;
    document_.worker().aside(
        this,
        [prepared, wanted] {
            const std::span starts = std::span(prepared->trajectory.runStart).subspan(wanted.first);
            return Picture::of(
                pictureOfRuns(prepared->scan, starts.first(std::min(starts.size(), pageRuns + 1)), wanted.second));
        },
        [this, wanted](Shown page) {
            awaits_ = false;
            if (asked_ == wanted) {
                page_ = std::move(page);
                firstRun_ = wanted.first;
                showPage();
            }
            invalidate();
        });
}

void SamplesPanel::showPage() {
    if (!page_) {
        return;
    }
    const auto part = static_cast<ShownPart>(part_->currentIndex());
    const Image& image = page_->image;
    const double white = page_->white;
    contrast_ = std::array<Contrast, 4>{{{0, white, ColourMap::Grey, true},
                                         {-pi, pi, ColourMap::Cyclic},
                                         {-white / 10, white / 10, ColourMap::Signed},
                                         {-white / 10, white / 10, ColourMap::Signed}}}
                    .at(static_cast<std::size_t>(part));
    Plane plane{image.matrix[0], image.matrix[1]};
    plane.values = mapped<std::vector<float>>(image.values, [part](Complex value) { return partOf(value, part); });
    const PreparedScan& prepared = *document_.inspection()->prepared;
    canvas_->setContents({.layer = {std::move(plane), &contrast_, part == ShownPart::Phase ? tr("rad") : QString(),
                                    tr("↓ %1 to %2")
                                        .arg(nameOfRun(prepared, firstRun_))
                                        .arg(numberOfRun(prepared, firstRun_ + image.matrix[1] - 1))},
                          .footer = tr("→ %1 samples").arg(image.matrix[0]),
                          .stretches = true});
}

} // namespace volute::ui
