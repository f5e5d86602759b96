#include "ui/scan/spread_panel.hpp"

#include "core/analysis/waveforms.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/pipeline/stages/gridded_images.hpp"
#include "ui/scan/runs.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

namespace volute::ui {

struct SpreadPanel::Spread {
    Plane plane;
    double unitsPerPixel = 1;
    std::vector<SpreadProfile> profiles;
    std::optional<Point> voxelMm;

    static Spread of(const PreparedScan& prepared, const Recipe& recipe, std::size_t image, Observer& observer) {
        const std::unique_ptr<Backend> backend = makeCpuBackend(recipe.threads);
        Notes unseen;
        const auto weighted = weighSamples(prepared, prepared.binning.bins[image], recipe, *backend, unseen, observer);
        if (!weighted) {
            return {};
        }
        Image whole =
            griddedCoils({prepared, backend->hostThreads(), observer}, recipe, *backend, image, true, observer);
        whole.geometry.poses.clear();
        const Placed placed = placeAlone(whole, 0);
        Spread spread{
            planeOf(placed, {}, ShownPart::Magnitude), length(placed.grid.steps[0]), {}, whole.geometry.voxelMm};
        const Array<float> weights = backend->download(weighted->weights);
        for (std::size_t axis = 0; axis < dimensionsOf(whole.matrix); ++axis) {
            spread.profiles.push_back(spreadAlong(weighted->points, weights, axis));
        }
        return spread;
    }
};

SpreadPanel::SpreadPanel(Document& document, QWidget* parent)
    : LazyPanel(parent), document_(document), canvas_(new PlaneCanvas("spreadCanvas")),
      profiles_(new Plot("spreadProfiles", tr("pixels"), tr("Point spread"))), width_(richLabel("spreadWidth")) {
    QHBoxLayout* views = row({});
    views->addWidget(canvas_, 1);
    views->addWidget(profiles_, 1);
    QVBoxLayout* layout = column({width_});
    layout->insertLayout(0, views, 1);
    setLayout(layout);
    connect(&document.worker(), &Worker::dropped, this,
            [this] { asked_ = std::exchange(awaits_, false) ? decltype(asked_)() : asked_; });
    connect(&document, &Document::inspectionChanged, this, [this] {
        asked_ = {};
        showSpread({});
    });
    for (const auto changed : {&Document::inspectionChanged, &Document::outcomeChanged, &Document::shownImageChanged}) {
        connect(&document, changed, this, &LazyPanel::invalidate);
    }
}

void SpreadPanel::refresh() {
    if (!document_.inspection() || !document_.isCurrent() || document_.outcome()->report.error || awaits_) {
        return;
    }
    const std::shared_ptr<const PreparedScan> prepared = document_.inspection()->prepared;
    const decltype(asked_) wanted{prepared.get(), imageOnShow(document_),
                                  recipeOption("density").get(document_.recipe())};
    awaits_ = std::exchange(asked_, wanted) != wanted;
    if (!awaits_) {
        return;
    }
    if (canvas_->plane().values.empty()) {
        canvas_->showMessage(tr("Working…"));
    }
    document_.worker().ask(
        this,
        [prepared, recipe = document_.recipe(), image = imageOnShow(document_)](
            Session& /*session*/, Observer& observer) { return Spread::of(*prepared, recipe, image, observer); },
        [this](const Spread& spread) {
            awaits_ = false;
            showSpread(spread);
            invalidate();
        });
}

void SpreadPanel::showSpread(const Spread& spread) {
    canvas_->setContents({.layer = {spread.plane, &contrast_}, .unitsPerPixel = spread.unitsPerPixel});
    std::vector<Plot::Curve> curves;
    QStringList widths;
    for (std::size_t axis = 0; axis < spread.profiles.size(); ++axis) {
        const auto& [values, width] = spread.profiles[axis];
        Plot::Curve& curve =
            curves.emplace_back(Plot::Curve{.colour = seriesColour(axis), .name = QString("xyz"[axis])});
        for (std::size_t step = 0; step < values.size(); ++step) {
            curve.points.emplace_back(SpreadProfile::stepPixels * static_cast<double>(step), values[step]);
        }
        const QString inMm =
            width && spread.voxelMm ? tr(" (%1 mm)").arg(*width * (*spread.voxelMm)[axis], 0, 'f', 2) : QString();
        widths << QString(width ? tr("%1 %2 px").arg(curve.name).arg(*width, 0, 'f', 2) + inMm
                                : tr("%1 over %2 px").arg(curve.name).arg(2 * SpreadProfile::reachPixels))
                      .replace(' ', "&nbsp;");
    }
    profiles_->setCurves(std::move(curves), {{0.5, Qt::Horizontal, colours::faint}});
    width_->setText(widths.empty() ? QString() : tr("FWHM: %1").arg(widths.join(", ")));
}

} // namespace volute::ui
