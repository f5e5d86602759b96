#include "ui/trajectory_view.hpp"

#include "ui/trajectory_sketch.hpp"
#include "ui/vtk_widget.hpp"

#include <QLabel>
#include <QVBoxLayout>
#include <vtkActor.h>
#include <vtkCamera.h>
#include <vtkCellArray.h>
#include <vtkCoordinate.h>
#include <vtkInteractorStyleTrackballCamera.h>
#include <vtkPolyData.h>
#include <vtkPolyDataMapper.h>
#include <vtkProperty.h>
#include <vtkRenderer.h>
#include <vtkTextActor.h>
#include <vtkTextProperty.h>

namespace volute::ui {
namespace {

using Lines = std::vector<std::vector<Point>>;

/// Draws lines, or with a point size their points. `lift` brings them towards the viewer in 2D.
void addShapes(vtkRenderer& renderer, const Lines& lines, const QColor& colour, double lift, float pointSize = 0) {
    const vtkNew<vtkPoints> points;
    const vtkNew<vtkCellArray> cells;
    for (const std::vector<Point>& line : lines) {
        if (line.size() < (pointSize > 0 ? 1U : 2U)) {
            continue;
        }
        cells->InsertNextCell(static_cast<int>(line.size()));
        for (const Point& k : line) {
            // Half a turn about kx: ky runs downwards, as the image's y does.
            cells->InsertCellPoint(points->InsertNextPoint(k[0], -k[1], lift - k[2]));
        }
    }
    const vtkNew<vtkPolyData> shapes;
    shapes->SetPoints(points);
    pointSize > 0 ? shapes->SetVerts(cells) : shapes->SetLines(cells);
    const vtkNew<vtkPolyDataMapper> mapper;
    mapper->SetInputData(shapes);
    const vtkNew<vtkActor> actor;
    actor->SetMapper(mapper);
    actor->GetProperty()->SetColor(colour.redF(), colour.greenF(), colour.blueF());
    actor->GetProperty()->SetPointSize(pointSize);
    actor->GetProperty()->LightingOff();
    renderer.AddActor(actor);
}

void addLabel(vtkRenderer& renderer, const char* label, const Point& k) {
    const vtkNew<vtkTextActor> actor;
    actor->SetInput(label);
    actor->GetPositionCoordinate()->SetCoordinateSystemToWorld();
    actor->GetPositionCoordinate()->SetValue(k[0], -k[1], -k[2]);
    actor->GetTextProperty()->SetFontSize(13);
    actor->GetTextProperty()->SetJustificationToCentered();
    actor->GetTextProperty()->SetVerticalJustificationToCentered();
    renderer.AddActor2D(actor);
}

Lines boundary(bool is3d) {
    const auto square = [](double z) {
        return std::vector<Point>{{-pi, -pi, z}, {pi, -pi, z}, {pi, pi, z}, {-pi, pi, z}, {-pi, -pi, z}};
    };
    if (!is3d) {
        return {square(0)};
    }
    Lines edges{square(-pi), square(pi)};
    for (const Point& corner : square(pi)) {
        edges.push_back({corner, {corner[0], corner[1], -pi}});
    }
    return edges;
}

QString legendEntry(const QColor& colour, const QString& symbol, const QString& meaning) {
    return QString("<span style='color:%1'>%2</span>&nbsp;%3&nbsp;&nbsp; ")
        .arg(colour.name(), symbol, QString(meaning).replace(' ', "&nbsp;"));
}

} // namespace

TrajectoryView::TrajectoryView(QWidget* parent) : QWidget(parent), view_(new VtkWidget), legend_(new QLabel) {
    view_->setObjectName("trajectoryCanvas");
    view_->setToolTip(tr("Drag: pan, or turn in 3D. Wheel: zoom. Double-click: reset."));
    view_->renderer().SetBackground(0.07, 0.08, 0.1);
    legend_->setObjectName("trajectoryLegend");
    legend_->setWordWrap(true);
    legend_->setTextFormat(Qt::RichText);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(4, 4, 4, 4);
    layout->addWidget(view_, 1);
    layout->addWidget(legend_);
    connect(view_, &VtkWidget::doubleClicked, this, &TrajectoryView::resetView);
    setSketch(nullptr);
}

void TrajectoryView::setSketch(const TrajectorySketch* sketch) {
    vtkRenderer& renderer = view_->renderer();
    renderer.RemoveAllViewProps();
    is3d_ = sketch != nullptr && sketch->is3d;
    view_->setInteraction(vtkNew<vtkInteractorStyleTrackballCamera>(), !is3d_);
    resetView();
    if (sketch == nullptr) {
        legend_->setText(tr("No trajectory"));
        return;
    }
    const double lift = is3d_ ? 0 : 0.01;
    const auto ratio = static_cast<float>(devicePixelRatioF());
    addShapes(renderer, sketch->lines, lineColour, 0);
    addShapes(renderer, boundary(is3d_), boundaryColour, lift);
    addShapes(renderer, {sketch->outOfRange.markers}, outOfRangeColour, 2 * lift, 5 * ratio);
    addShapes(renderer, {sketch->nonFinite.markers}, nonFiniteColour, 3 * lift, 9 * ratio);
    const double out = (is3d_ ? 1.4 : 1.14) * pi;
    addLabel(renderer, "+kx", {out, 0, 0});
    addLabel(renderer, "+ky", {0, out, 0});
    if (is3d_) {
        addLabel(renderer, "+kz", {0, 0, out});
    }

    const QString shown = sketch->runsShown == sketch->runs
                              ? tr("all %1 readouts").arg(sketch->runs)
                              : tr("%1 of %2 readouts").arg(sketch->runsShown).arg(sketch->runs);
    QString legend = legendEntry(lineColour, "―", shown) + legendEntry(boundaryColour, "□", tr("±π"));
    if (sketch->outOfRange.count > 0) {
        legend += legendEntry(outOfRangeColour, "■", tr("%1 out of range").arg(sketch->outOfRange.count));
    }
    if (sketch->nonFinite.count > 0) {
        legend += legendEntry(nonFiniteColour, "■", tr("%1 not finite").arg(sketch->nonFinite.count));
    }
    legend_->setText(legend);
}

void TrajectoryView::resetView() {
    const double side = (is3d_ ? 2.8 : 2.1) * TrajectorySketch::edge;
    view_->frame(0, 0, side, side);
    if (is3d_) {
        vtkCamera& camera = *view_->renderer().GetActiveCamera();
        camera.Azimuth(30);
        camera.Elevation(20);
        camera.OrthogonalizeViewUp();
    }
}

} // namespace volute::ui
