#include "ui/image/measures_panel.hpp"

#include "ui/image/axis_sliders.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QHeaderView>
#include <QTreeWidget>

namespace volute::ui {
namespace {

enum Column : std::uint8_t { NameColumn, NoiseColumn, ImageColumn, MeanColumn, DeviationColumn, SnrColumn, UnitColumn };

QString imageNameOf(const Pane& pane) { return pane.layer.title.section('\n', 0, 0); }

double coordinateOn(const Axis& axis, std::size_t index) {
    return index < axis.coordinates.size() ? axis.coordinates[index] : static_cast<double>(index);
}

/// On the scale of the slider's axis. Unless both have coordinates, two series in time span the same, as their images
/// are matched.
double coordinateBeside(const Axis& axis, std::size_t index, const Axis& slider) {
    if (!axis.coordinates.empty() && !slider.coordinates.empty()) {
        return axis.coordinates[index];
    }
    const double ratio =
        axis.kind == AxisKind::Echo ? 1 : static_cast<double>(slider.size) / static_cast<double>(axis.size);
    const double place = (static_cast<double>(index) + 0.5) * ratio - 0.5;
    const auto below = static_cast<std::size_t>(std::clamp(place, 0.0, static_cast<double>(slider.size - 2)));
    return std::lerp(coordinateOn(slider, below), coordinateOn(slider, below + 1), place - static_cast<double>(below));
}

QString axisTitle(const Axis& axis) {
    return titleOf(axis.kind) + (axis.coordinates.empty() ? QString() : QString(" (%1)").arg(asText(axis.unit)));
}

QString withUnitOf(const QString& title, const Layer& layer) {
    return layer.unit.isEmpty() ? title : QString("%1 (%2)").arg(title, layer.unit);
}

} // namespace

MeasuresPanel::MeasuresPanel(Scene& scene, QWidget* parent)
    : LazyPanel(parent), scene_(scene), regions_(new QTreeWidget), curves_(new Plot("timeCurves", {}, tr("Mean"))),
      profile_(new Plot("profile", {}, tr("Profile"))), timeLine_(new PlaneCanvas("timeLine")) {
    regions_->setObjectName("regions");
    regions_->setHeaderLabels(headings());
    regions_->setRootIsDecorated(false);
    regions_->setTextElideMode(Qt::ElideLeft);
    regions_->setFrameShape(QFrame::NoFrame);
    regions_->header()->setSectionResizeMode(QHeaderView::ResizeToContents);
    regions_->header()->setSectionResizeMode(ImageColumn, QHeaderView::Interactive);
    regions_->setColumnWidth(ImageColumn, 110);
    regions_->header()->setResizeContentsPrecision(20);
    regions_->setToolTip(tr("Double-click a name to change it; Delete removes the region.\nSNR is the mean over the SD "
                            "of the region that is ticked as noise."));
    profile_->setPlaceholder(tr("Draw a region or a line on the image."));
    QHBoxLayout* layout = row({regions_, curves_, profile_, timeLine_});
    layout->setContentsMargins(2, 2, 2, 2);
    for (int index = 0; index < layout->count(); ++index) {
        layout->itemAt(index)->widget()->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
        layout->setStretch(index, index == 0 ? 3 : 2);
    }
    setLayout(layout);
    connect(regions_, &QTreeWidget::itemPressed, this, [this](const QTreeWidgetItem* item) {
        scene_.chosenRegion = item->data(NameColumn, Qt::UserRole).toULongLong();
        scene_.restyle();
    });
    connect(regions_, &QTreeWidget::itemChanged, this, &MeasuresPanel::edit);
    connect(curves_, &Plot::picked, this, [this](double x) {
        const Axis axis = scene_.axes().named(scene_.timeAxis().value_or(AxisKind::Frame));
        std::size_t nearest = 0;
        for (std::size_t index = 0; index < axis.size; ++index) {
            nearest =
                std::abs(coordinateOn(axis, index) - x) < std::abs(coordinateOn(axis, nearest) - x) ? index : nearest;
        }
        scene_.moveAlong(axis.kind, nearest);
    });
    connect(&scene, &Scene::changed, this, &LazyPanel::invalidate);
    connect(&scene, &Scene::restyled, this, &LazyPanel::invalidate);
}

QStringList MeasuresPanel::headings() const {
    const bool hasNoise = std::ranges::any_of(scene_.view().regions, &Region::isNoise);
    return {
        tr("Region"), tr("Noise"), tr("Image"), tr("Mean"),   tr("SD"),         hasNoise ? tr("SNR") : tr("Mean/SD"),
        tr("Unit"),   tr("Least"), tr("Most"),  tr("Pixels"), tr("Area (mm²)"), tr("Without a value"),
        tr("Where")};
}

std::vector<QStringList> MeasuresPanel::timeLineTable() const {
    const Plane& plane = timeLine_->plane();
    std::vector<QStringList> rows(plane.values.empty() ? 0 : 1,
                                  {profile_->table().front().at(1), axisTitle(timeAxis_), tr("value")});
    for (std::size_t pixel = 0; pixel < plane.values.size(); ++pixel) {
        rows.push_back({QString::number(distances_[pixel / plane.width], 'g', 9),
                        QString::number(coordinateOn(timeAxis_, pixel % plane.width), 'g', 9),
                        QString::number(plane.values[pixel], 'g', 9)});
    }
    return rows;
}

void MeasuresPanel::showAlone(const QWidget* view) {
    alone_ = view == curves_ || view == profile_ || view == timeLine_ ? view : nullptr;
    invalidate();
}

std::vector<MeasuresPanel::Measure> MeasuresPanel::measure() const {
    const std::vector<Region>& regions = scene_.view().regions;
    std::vector<Measure> measures;
    for (std::size_t index = 0; index < regions.size() && scene_.view().source != Source::CoilMosaic; ++index) {
        const Region& region = regions[index];
        const std::size_t before = measures.size();
        for (const Pane& pane : scene_.panes()) {
            if (const Plane& plane = pane.layer.plane; region.shape != Region::Shape::Line && region.liesIn(pane.cut)) {
                Measure& one = measures.emplace_back(
                    Measure{index, &pane,
                            pixelsIn(plane, pane.cut.project(region.from), pane.cut.project(region.to),
                                     region.shape == Region::Shape::Ellipse)});
                // A fitted map has 0 where there was nothing to fit.
                const bool isFitted = pane.picture && !pane.isDifference && scene_.view().source == Source::Image &&
                                      !pane.picture->image.unit.empty();
                std::ranges::for_each(one.pixels, [&](std::size_t pixel) {
                    one.statistics.add(isFitted && plane.values[pixel] == 0 ? qQNaN() : plane.values[pixel]);
                });
            }
        }
        // One that lies in another plane is listed without figures.
        if (measures.size() == before && region.shape != Region::Shape::Line) {
            measures.push_back({index, &scene_.lead()});
        }
    }
    for (Measure& one : measures) {
        const auto noise = std::ranges::find_if(
            measures, [&](const Measure& other) { return other.pane == one.pane && regions[other.region].isNoise; });
        const bool isSignal = one.pane->layer.unit.isEmpty() && !one.pane->isDifference &&
                              (one.pane->part == ShownPart::Magnitude || scene_.view().part == ShownPart::Magnitude);
        // With a region of noise in another plane, there is none to go by here.
        const bool hasNoise = noise != measures.end() || std::ranges::none_of(regions, &Region::isNoise);
        one.snr = isSignal && hasNoise
                      ? one.statistics.mean / (noise != measures.end() ? *noise : one).statistics.deviation
                      : qQNaN();
    }
    return measures;
}

QStringList MeasuresPanel::cellsOf(const Measure& measure, int digits) const {
    const RegionStatistics& found = measure.statistics;
    const Region& region = scene_.view().regions[measure.region];
    const Plane& plane = measure.pane->layer.plane;
    const auto number = [&](double value) {
        return found.pixels > 0 && std::isfinite(value) ? QString::number(value, 'g', digits) : QString();
    };
    QStringList where = measure.pane->picture ? scene_.placesOf(*measure.pane) : QStringList();
    if (scene_.isVolume() && measure.pane == &scene_.lead()) {
        const std::size_t normal = normalAxes(scene_.lead().placed)[measure.pane->planeIndex];
        where.prepend(QString("%1 %2").arg(QChar("xyz"[normal])).arg(scene_.crosshair()[normal]));
    }
    return {region.name,
            region.isNoise ? tr("yes") : tr("no"),
            imageNameOf(*measure.pane),
            region.liesIn(measure.pane->cut) ? number(found.mean) : tr("in another plane"),
            number(found.deviation),
            number(measure.snr),
            measure.pane->layer.unit,
            number(found.least),
            number(found.most),
            QString::number(found.pixels),
            number(plane.hasSize ? static_cast<double>(found.pixels) * plane.spacing[0] * plane.spacing[1] : qQNaN()),
            QString::number(found.notFinite),
            region.liesIn(measure.pane->cut) ? where.join(", ") : QString()};
}

std::vector<QStringList> MeasuresPanel::table() const {
    std::vector<QStringList> rows{headings()};
    std::ranges::transform(measure(), std::back_inserter(rows), [this](const Measure& one) { return cellsOf(one, 9); });
    return rows;
}

// The rows stay, so that a name can be typed while a film runs.
void MeasuresPanel::showTable(const std::vector<Measure>& measures) {
    const QSignalBlocker blocker(regions_);
    regions_->setHeaderLabels(headings());
    while (regions_->topLevelItemCount() > std::ssize(measures)) {
        delete regions_->topLevelItem(regions_->topLevelItemCount() - 1);
    }
    for (int row = 0; const Measure& one : measures) {
        QTreeWidgetItem* item =
            row < regions_->topLevelItemCount() ? regions_->topLevelItem(row) : new QTreeWidgetItem(regions_);
        QStringList cells = cellsOf(one, 4);
        cells[NoiseColumn].clear();
        for (int column = 0; column < cells.size(); ++column) {
            item->setText(column, cells[column]);
        }
        item->setToolTip(ImageColumn, "<p>" + cells[ImageColumn].toHtmlEscaped());
        item->setFlags(item->flags() | Qt::ItemIsEditable);
        item->setData(NameColumn, Qt::UserRole, static_cast<qulonglong>(one.region));
        item->setForeground(NameColumn, seriesColour(scene_.view().regions[one.region].colour));
        item->setCheckState(NoiseColumn, scene_.view().regions[one.region].isNoise ? Qt::Checked : Qt::Unchecked);
        ++row;
    }
    regions_->setColumnHidden(ImageColumn, !scene_.compares());
    regions_->setColumnHidden(
        UnitColumn, std::ranges::all_of(measures, [](const Measure& one) { return one.pane->layer.unit.isEmpty(); }));
}

void MeasuresPanel::edit(const QTreeWidgetItem* item, int column) {
    std::vector<Region>& regions = scene_.view().regions;
    Region& region = regions.at(item->data(NameColumn, Qt::UserRole).toULongLong());
    if (column == NameColumn && !item->text(column).trimmed().isEmpty()) {
        region.name = item->text(column).trimmed();
    } else if (column == NoiseColumn) {
        std::ranges::for_each(regions, [](Region& other) { other.isNoise = false; });
        region.isNoise = item->checkState(column) == Qt::Checked;
    }
    scene_.restyle();
}

void MeasuresPanel::showCurves(const std::vector<Measure>& measures) {
    std::vector<Plot::Curve> curves;
    for (const Measure& one : measures) {
        if (one.pixels.empty() || one.pane->isDifference) {
            continue;
        }
        const auto [axis, series] = scene_.seriesOf(*one.pane);
        const bool isLead = one.pane->picture == scene_.lead().picture;
        Plot::Curve curve{{},
                          seriesColour(scene_.view().regions[one.region].colour),
                          scene_.view().regions[one.region].name +
                              (scene_.compares() ? ", " + imageNameOf(*one.pane) : QString()),
                          isLead ? Plot::Style::Bold : Plot::Style::Dashed};
        for (std::size_t index = 0; index < series.size(); ++index) {
            const std::span<const Complex> values = series[index].values();
            double sum = 0;
            std::ranges::for_each(one.pixels, [&](std::size_t pixel) {
                sum += partOf(values[one.pane->layer.plane.voxels[pixel]], one.pane->part);
            });
            curve.points.emplace_back(coordinateBeside(axis, index, scene_.axes().named(axis.kind)),
                                      sum / static_cast<double>(one.pixels.size()));
        }
        curves.push_back(std::move(curve));
    }
    const Axis axis = scene_.axes().named(scene_.timeAxis().value_or(AxisKind::Frame));
    curves_->setTitles(axisTitle(axis), withUnitOf(tr("Mean"), scene_.lead().layer));
    curves_->setCurves(std::move(curves),
                       {{coordinateOn(axis, scene_.indexOn(axis.kind)), Qt::Vertical, colours::faint}});
}

void MeasuresPanel::showTimeLine(const Pane& pane, const std::vector<std::pair<double, std::size_t>>& pixels) {
    const auto [axis, series] = scene_.seriesOf(pane);
    Plane plane{series.size(), pixels.size()};
    for (const auto& [distance, pixel] : pixels) {
        std::ranges::transform(series, std::back_inserter(plane.values),
                               [&, voxel = pane.layer.plane.voxels[pixel]](const Placed& placed) {
                                   return partOf(placed.values()[voxel], pane.part);
                               });
    }
    timeAxis_ = axis;
    timeLineContrast_ = *pane.layer.contrast;
    timeLine_->setContents(
        {.layer = {std::move(plane), &timeLineContrast_, pane.layer.unit, tr("x–t, ↓ along the line")},
         .footer = tr("→ %1: %2 to %3")
                       .arg(axisTitle(axis), shortNumber(coordinateOn(axis, 0)),
                            shortNumber(coordinateOn(axis, axis.size - 1))),
         .stretches = true});
}

void MeasuresPanel::showLine() {
    const std::vector<Region>& regions = scene_.view().regions;
    const auto line = std::ranges::find(regions, Region::Shape::Line, &Region::shape);
    std::vector<Plot::Curve> curves;
    timeLine_->showMessage({});
    for (const Pane& pane : scene_.panes()) {
        const Plane& plane = pane.layer.plane;
        if (line == regions.end() || !line->liesIn(pane.cut) || plane.values.empty()) {
            continue;
        }
        const auto pixels = pixelsAlong(plane, pane.cut.project(line->from), pane.cut.project(line->to));
        const double unit = plane.hasSize ? 1 : length(scene_.lead().placed.grid.steps[0]);
        if (curves.empty()) {
            profile_->setTitles(plane.hasSize ? tr("mm") : tr("pixels"), withUnitOf(tr("Profile"), pane.layer));
            distances_ = mapped<std::vector<double>>(pixels, [unit](const auto& one) { return one.first / unit; });
            showTimeLine(pane, pixels);
        }
        Plot::Curve curve{{}, seriesColour(curves.size()), scene_.compares() ? imageNameOf(pane) : QString()};
        std::ranges::transform(pixels, std::back_inserter(curve.points),
                               [&](const auto& one) { return QPointF(one.first / unit, plane.values[one.second]); });
        curves.push_back(std::move(curve));
    }
    profile_->setCurves(std::move(curves));
}

void MeasuresPanel::refresh() {
    const std::vector<Measure> measures = measure();
    showTable(measures);
    showCurves(measures);
    showLine();
    const std::array<std::pair<QWidget*, bool>, 4> views{{{regions_, !measures.empty()},
                                                          {curves_, !curves_->curves().empty()},
                                                          {profile_, !profile_->curves().empty() || measures.empty()},
                                                          {timeLine_, !timeLine_->plane().values.empty()}}};
    std::ranges::for_each(views, [this](const auto& view) {
        view.first->setVisible(alone_ != nullptr ? view.first == alone_ : view.second);
    });
}

} // namespace volute::ui
