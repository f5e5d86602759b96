#include "ui/scan/trajectory_view.hpp"

#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QPainter>
#include <vtkActor.h>
#include <vtkCamera.h>
#include <vtkCellArray.h>
#include <vtkImageActor.h>
#include <vtkImageData.h>
#include <vtkInteractorStyleTrackballCamera.h>
#include <vtkMatrix4x4.h>
#include <vtkPointData.h>
#include <vtkPolyData.h>
#include <vtkPolyDataMapper.h>
#include <vtkProperty.h>
#include <vtkRenderer.h>
#include <vtkUnsignedCharArray.h>

namespace volute::ui {
namespace {

/// Half a turn about kx: ky runs downwards, as the image's y does.
Point inWorld(const Point& k) { return {k[0], -k[1], -k[2]}; }

std::pair<std::vector<Point>, std::vector<std::size_t>> boundary(bool is3d) {
    std::vector<Point> places;
    std::vector<std::size_t> starts{0};
    for (std::size_t edge = 0; edge < (is3d ? 12 : 4); ++edge) {
        const std::size_t axis = is3d ? edge / 4 : edge / 2;
        const std::size_t next = (axis + 1) % (is3d ? 3 : 2);
        for (const double end : {-pi, pi}) {
            Point& k = places.emplace_back();
            k[axis] = end;
            k[next] = edge % 2 == 0 ? -pi : pi;
            k[3 - axis - next] = is3d ? pi * (edge / 2 % 2 == 0 ? -1 : 1) : 0;
        }
        starts.push_back(places.size());
    }
    return {places, starts};
}

std::array<unsigned char, 3> bytesOf(const QColor& colour) {
    return {static_cast<unsigned char>(colour.red()), static_cast<unsigned char>(colour.green()),
            static_cast<unsigned char>(colour.blue())};
}

} // namespace

TrajectoryView::TrajectoryView(QWidget* parent) : VtkWidget(parent) {
    setObjectName("trajectoryCanvas");
    setToolTip(tr("Click: pick a readout. Drag: pan, or turn in 3D. Wheel: zoom. Double-click: reset."));
    connect(this, &VtkWidget::doubleClicked, this, &TrajectoryView::resetView);
}

TrajectoryView::~TrajectoryView() = default;

QColor TrajectoryView::colourOf(Offence offence) {
    return std::array{colours::outOfRange, colours::spike, colours::notANumber}.at(offence);
}

vtkSmartPointer<vtkActor> TrajectoryView::shapes(std::size_t layer, const std::vector<Point>& places,
                                                 const std::vector<std::size_t>& lineStart, const QColor& colour,
                                                 float pointSize) const {
    const double lift = sketch_->is3d ? 0 : 0.01 * static_cast<double>(layer) * sketch_->edge;
    const vtkNew<vtkPoints> points;
    std::ranges::for_each(
        places, [&](const Point& k) { points->InsertNextPoint((inWorld(k) + lift * Point{0, 0, 1}).data()); });
    const vtkNew<vtkCellArray> cells;
    for (std::size_t line = 0; line + 1 < lineStart.size(); ++line) {
        if (lineStart[line + 1] - lineStart[line] >= (pointSize > 0 ? 1U : 2U)) {
            cells->InsertNextCell(static_cast<int>(lineStart[line + 1] - lineStart[line]));
            for (std::size_t index = lineStart[line]; index < lineStart[line + 1]; ++index) {
                cells->InsertCellPoint(static_cast<vtkIdType>(index));
            }
        }
    }
    const vtkNew<vtkPolyData> shape;
    shape->SetPoints(points);
    pointSize > 0 ? shape->SetVerts(cells) : shape->SetLines(cells);
    const vtkNew<vtkPolyDataMapper> mapper;
    mapper->SetInputData(shape);
    auto actor = vtkSmartPointer<vtkActor>::New();
    actor->SetMapper(mapper);
    actor->GetProperty()->SetColor(colour.redF(), colour.greenF(), colour.blueF());
    actor->GetProperty()->SetPointSize(pointSize * static_cast<float>(devicePixelRatioF()));
    actor->GetProperty()->LightingOff();
    return actor;
}

std::vector<Point> TrajectoryView::placesOf(const std::vector<std::size_t>& positions) const {
    return mapped<std::vector<Point>>(positions, [this](std::size_t position) { return sketch_->placeOf(position); });
}

// In 3D, what must not be hidden behind the lines has a renderer of its own in front of them.
void TrajectoryView::replace(std::size_t layer, const vtkSmartPointer<vtkProp>& prop) {
    vtkRenderer& target = layer >= Run ? overlay() : renderer();
    if (layers_[layer] != nullptr) {
        target.RemoveViewProp(layers_[layer]);
    }
    layers_[layer] = prop;
    if (layers_[layer] != nullptr) {
        target.AddViewProp(layers_[layer]);
    }
    redraw();
}

void TrajectoryView::setSketch(const TrajectorySketch* sketch) {
    renderer().RemoveAllViewProps();
    overlay().RemoveAllViewProps();
    layers_ = {};
    markers_ = {};
    sketch_ = sketch;
    redraw();
    if (sketch == nullptr) {
        return;
    }
    if (const std::pair shape(sketch->is3d, sketch->edge); std::exchange(framed_, shape) != shape) {
        setInteraction(vtkNew<vtkInteractorStyleTrackballCamera>(), !sketch->is3d);
        resetView();
    }
    setShades({});
    const auto [corners, starts] = boundary(sketch->is3d);
    replace(Box, shapes(Box, corners, starts, colours::boundary));
    if (!sketch->behind.empty()) {
        TrajectorySketch faint{.points = sketch->behind, .is3d = sketch->is3d, .edge = sketch->edge};
        const auto places = mapped<std::vector<Point>>(sketch->positions,
                                                       [&](std::size_t position) { return faint.placeOf(position); });
        replace(Behind, shapes(Behind, places, sketch->lineStart, colours::nominal));
    }
}

void TrajectoryView::setUnit(const QString& name, const Point& scale) {
    unit_ = name;
    unitScale_ = scale;
    update();
}

void TrajectoryView::decorate(QPainter& painter) {
    if (sketch_ == nullptr) {
        return;
    }
    const auto labelAt = [&](const QPointF& place, Qt::Alignment alignment, const QString& label) {
        drawCaption(painter, QRectF(place - QPointF(alignment.testFlag(Qt::AlignLeft) ? 0 : 70, 10), QSizeF(140, 20)),
                    alignment | Qt::AlignVCenter, label, colours::faint);
    };
    const QPointF centre = placeOf({});
    for (std::size_t axis = 0; axis < (sketch_->is3d ? 3 : 2); ++axis) {
        const QPointF step = placeOf(inWorld(unitDirections[axis])) - centre;
        if (sketch_->is3d) {
            painter.setPen(colours::faint);
            painter.drawLine(centre + pi * step, centre + 1.2 * pi * step);
            labelAt(centre + 1.4 * pi * step, Qt::AlignHCenter,
                    QString("k%1 %2").arg(QChar("xyz"[axis])).arg(pi * unitScale_[axis], 0, 'g', 3));
            continue;
        }
        const auto along = [axis](const QPointF& place) { return axis == 0 ? place.x() : place.y(); };
        const double perUnit = along(step) / unitScale_[axis];
        const double last = along(QPointF(width() - 24, height() - 30));
        for (const double tick :
             ticksBetween((26 - along(centre)) / perUnit, (last - along(centre)) / perUnit, roundStep(110 / perUnit))) {
            const double at = along(centre) + tick * perUnit;
            painter.fillRect(axis == 0 ? QRectF(at, height() - 5, 1, 5) : QRectF(0, at, 5, 1), colours::faint);
            labelAt(axis == 0 ? QPointF(at, height() - 13) : QPointF(10, at),
                    axis == 0 ? Qt::AlignHCenter : Qt::AlignLeft, QString::number(tick));
        }
    }
    drawCaption(painter, QRectF(rect()).adjusted(6, 2, -6, 0), Qt::AlignRight | Qt::AlignTop,
                (sketch_->is3d ? tr("the box's faces, %1") : tr("kx →  ky ↓  %1")).arg(unit_), colours::faint);
}

void TrajectoryView::bringIntoView(std::size_t position) {
    if (sketch_ != nullptr && !QRectF(rect()).contains(placeOf(inWorld(sketch_->placeOf(position))))) {
        resetView();
    }
}

QColor TrajectoryView::colourOfGap(double distance) {
    const double beyond = (distance - NyquistMap::enough) / (NyquistMap::farthest - NyquistMap::enough);
    return beyond > 0 ? QColor(255, qRound(170 - 120 * beyond), 40) : rampColour(0);
}

void TrajectoryView::setShades(const std::vector<float>& shades) {
    const vtkSmartPointer<vtkActor> lines =
        shapes(Lines, placesOf(sketch_->positions), sketch_->lineStart, colours::accent);
    if (!shades.empty()) {
        const vtkNew<vtkUnsignedCharArray> colours;
        colours->SetNumberOfComponents(3);
        for (const float shade : shades) {
            colours->InsertNextTypedTuple(bytesOf(std::isnan(shade) ? colours::grid : rampColour(shade)).data());
        }
        lines->GetMapper()->GetInput()->GetPointData()->SetScalars(colours);
    }
    lines->SetVisibility(layers_[Map] == nullptr ? 1 : 0);
    replace(Lines, lines);
}

void TrajectoryView::setMarkers(Offence offence, std::vector<std::size_t> positions) {
    const std::size_t layer = std::size_t{Markers} + offence;
    // Many are drawn as a stipple, through which the readouts show.
    const float fewSize = offence == OutOfRange ? 5 : 9;
    replace(layer, shapes(layer, placesOf(positions), {0, positions.size()}, colourOf(offence),
                          positions.size() > 300 ? 2 : fewSize));
    markers_[offence] = std::move(positions);
}

void TrajectoryView::highlight(std::size_t begin, std::size_t end, std::optional<std::size_t> sample) {
    constexpr std::size_t mostHighlighted = 20'000;
    std::vector<std::size_t> run;
    for (std::size_t position = begin; position < end; position += divideUp(end - begin, mostHighlighted)) {
        run.push_back(position);
    }
    replace(Run, shapes(Run, placesOf(run), {0, run.size()}, colours::selection));
    replace(Sample, sample ? shapes(Sample, placesOf({*sample}), {0, 1}, colours::selection, 15) : nullptr);
    // A marker at the same place is drawn after it, and so on top.
    for (std::size_t layer = Markers; layer < layerCount; ++layer) {
        replace(layer, layers_[layer]);
    }
}

void TrajectoryView::setNyquistMap(const NyquistMap* map) {
    layers_[Lines]->SetVisibility(map == nullptr ? 1 : 0);
    if (map == nullptr) {
        replace(Map, nullptr);
        return;
    }
    const Point step{2 * pi / static_cast<double>(map->width), 2 * pi / static_cast<double>(map->height), 1};
    const vtkNew<vtkImageData> picture;
    picture->SetDimensions(static_cast<int>(map->width), static_cast<int>(map->height), 1);
    picture->SetSpacing(step.data());
    picture->SetOrigin(fromCentre(0, map->width) * step[0], -fromCentre(map->height - 1, map->height) * step[1], 0);
    picture->AllocateScalars(VTK_UNSIGNED_CHAR, 3);
    auto* out = static_cast<unsigned char*>(picture->GetScalarPointer());
    for (std::size_t y = map->height; y-- > 0;) {
        for (const float distance : std::span(map->distances).subspan(y * map->width, map->width)) {
            out = std::ranges::copy(bytesOf(std::isnan(distance) ? colours::canvas : colourOfGap(distance)), out).out;
        }
    }
    const auto actor = vtkSmartPointer<vtkImageActor>::New();
    actor->SetInputData(picture);
    actor->InterpolateOff();
    replace(Map, actor);
}

Projection TrajectoryView::projection() const {
    const vtkMatrix4x4& matrix = *renderer().GetActiveCamera()->GetCompositeProjectionTransformMatrix(
        static_cast<double>(width()) / height(), -1, 1);
    Projection projection{.size = {static_cast<std::size_t>(width()), static_cast<std::size_t>(height())}};
    for (int row = 0; row < 2; ++row) {
        const double half = (row == 0 ? width() : -height()) / 2.0;
        const auto index = static_cast<std::size_t>(row);
        projection.rows[index] =
            half * inWorld({matrix.GetElement(row, 0), matrix.GetElement(row, 1), matrix.GetElement(row, 2)});
        projection.offset[index] = matrix.GetElement(row, 3) * half + std::abs(half);
    }
    return projection;
}

std::optional<std::size_t> TrajectoryView::positionNear(const QPointF& place) const {
    if (sketch_ == nullptr) {
        return std::nullopt;
    }
    const Projection project = projection();
    std::optional<std::size_t> nearest;
    double least = 12;
    const auto search = [&](const std::vector<std::size_t>& positions, double advantage) {
        for (const std::size_t position : positions) {
            const auto [x, y] = project(sketch_->placeOf(position));
            if (const double away = std::hypot(x - place.x(), y - place.y()) - advantage; away < least) {
                least = away;
                nearest = position;
            }
        }
    };
    search(sketch_->positions, 0);
    std::ranges::for_each(markers_, [&](const auto& positions) { search(positions, 5); });
    return nearest;
}

void TrajectoryView::resetView() {
    const auto [is3d, edge] = framed_;
    const double side = (is3d ? 2.8 : 2.15) * std::max(edge, pi);
    frame(0, 0, side, side);
    if (is3d) {
        tilt();
    }
}

} // namespace volute::ui
