#include "ui/image/volume_view.hpp"
#include "ui/widgets/theme.hpp"

#include <QPainter>
#include <vtkCamera.h>
#include <vtkColorTransferFunction.h>
#include <vtkGPUVolumeRayCastMapper.h>
#include <vtkImageData.h>
#include <vtkInteractorStyleTrackballCamera.h>
#include <vtkMatrix4x4.h>
#include <vtkPiecewiseFunction.h>
#include <vtkRenderer.h>
#include <vtkVolume.h>
#include <vtkVolumeProperty.h>

namespace volute::ui {
namespace {

/// The patient stands upright and faces the viewer. Without one, y runs downwards, as in the planes.
Point inScene(const Point& direction, bool isInPatient) {
    return isInPatient ? Point{direction[0], direction[2], -direction[1]}
                       : Point{direction[0], -direction[1], -direction[2]};
}

} // namespace

CoarseVolume CoarseVolume::of(const Image& image, std::size_t volume, double white) {
    constexpr std::size_t longestSide = 128;
    const Point voxel = image.geometry.voxelMm.value_or(Point{1, 1, 1});
    CoarseVolume coarse;
    Extent step{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        step[axis] = divideUp(image.matrix[axis], longestSide);
        coarse.size[axis] = std::max<std::size_t>(2, divideUp(image.matrix[axis], step[axis]));
        coarse.spacing[axis] = voxel[axis] * static_cast<double>(step[axis]);
    }
    coarse.levels.resize(volumeOf(coarse.size));
    const std::span<const Complex> values = image.volume(volume);
    for (std::size_t row = 0; row < values.size(); row += image.matrix[0]) {
        const Extent place = placeIn(image.matrix, row);
        std::uint8_t* levels = &coarse.levels[indexIn(coarse.size, {0, place[1] / step[1], place[2] / step[2]})];
        for (std::size_t x = 0; x < image.matrix[0]; ++x) {
            const auto level =
                static_cast<std::uint8_t>(std::fmin(255 * std::sqrt(squaredMagnitude(values[row + x])) / white, 255));
            levels[x / step[0]] = std::max(levels[x / step[0]], level);
        }
    }
    return coarse;
}

VolumeView::VolumeView(QWidget* parent) : VtkWidget(parent), look_(vtkSmartPointer<vtkVolumeProperty>::New()) {
    setObjectName("volumeCanvas");
    setToolTip(tr("Drag: turn. Wheel: zoom. Double-click: reset."));
    setInteraction(vtkNew<vtkInteractorStyleTrackballCamera>(), false);
    connect(this, &VtkWidget::doubleClicked, this, &VolumeView::resetView);
}

VolumeView::~VolumeView() = default;

void VolumeView::setLook(const Contrast& contrast, double opacity) {
    if (std::exchange(lookOf_, {contrast, opacity}) == std::pair(contrast, opacity)) {
        return;
    }
    const vtkNew<vtkColorTransferFunction> shades;
    const vtkNew<vtkPiecewiseFunction> opacities;
    for (int level = 0; level <= 255; level += 5) {
        const double part = std::clamp(contrast.partOf(level / 255.0), 0.0, 1.0);
        const QColor shade = shadeOf(contrast.map, maximumIntensity_ ? part : 1.6 * part);
        shades->AddRGBPoint(level, shade.redF(), shade.greenF(), shade.blueF());
        // Air stays clear, and the slider spans two decades.
        opacities->AddPoint(
            level, maximumIntensity_ ? 1 : std::min(1.0, std::max(0.0, part - 0.15) * 4 * std::pow(100, opacity - 1)));
    }
    look_->SetColor(shades);
    look_->SetScalarOpacity(opacities);
    redraw();
}

void VolumeView::decorate(QPainter& painter) {
    const QPointF corner(34, height() - 34);
    painter.setRenderHint(QPainter::Antialiasing);
    const double scale = 22 * 2 * renderer().GetActiveCamera()->GetParallelScale() / height();
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const QPointF way = placeOf(inScene(scale * unitDirections[axis], isInPatient_)) - placeOf({});
        painter.setPen(QPen(seriesColour(axis), 2));
        painter.drawLine(corner, corner + way);
        painter.drawText(QRectF(corner + 1.35 * way - QPointF(8, 8), QSizeF(16, 16)), Qt::AlignCenter,
                         QString((isInPatient_ ? "LPH" : "xyz")[axis]));
    }
}

void VolumeView::setVolume(const CoarseVolume& volume, const Placed& placed, bool maximumIntensity) {
    maximumIntensity_ = maximumIntensity;
    isInPatient_ = placed.pose().has_value();
    lookOf_.second = -1;
    const vtkNew<vtkImageData> voxels;
    voxels->SetDimensions(static_cast<int>(volume.size[0]), static_cast<int>(volume.size[1]),
                          static_cast<int>(volume.size[2]));
    voxels->SetSpacing(volume.spacing.data());
    voxels->AllocateScalars(VTK_UNSIGNED_CHAR, 1);
    std::ranges::copy(volume.levels, static_cast<std::uint8_t*>(voxels->GetScalarPointer()));
    const double step = std::ranges::min(volume.spacing);
    const vtkNew<vtkGPUVolumeRayCastMapper> mapper;
    mapper->SetInputData(voxels);
    mapper->AutoAdjustSampleDistancesOff();
    mapper->SetSampleDistance(
        static_cast<float>(step * std::max(0.4, static_cast<double>(std::ranges::max(volume.size)) / 128)));
    maximumIntensity ? mapper->SetBlendModeToMaximumIntensity() : mapper->SetBlendModeToComposite();

    const vtkNew<vtkVolume> actor;
    actor->SetMapper(mapper);
    actor->SetProperty(look_);
    look_->SetScalarOpacityUnitDistance(step);
    look_->SetInterpolationTypeToLinear();
    look_->SetShade(maximumIntensity ? 0 : 1);
    look_->SetAmbient(0.3);
    const double* middle = voxels->GetCenter();
    actor->SetPosition(-middle[0], -middle[1], -middle[2]);
    const vtkNew<vtkMatrix4x4> turn;
    for (int axis = 0; const Point& direction : placed.grid.poseAt({}).directions) {
        for (int part = 0; const double component : inScene(direction, isInPatient_)) {
            turn->SetElement(part++, axis, component);
        }
        ++axis;
    }
    actor->SetUserMatrix(turn);
    renderer().RemoveAllViewProps();
    renderer().AddVolume(actor);
    if (const Point extent{2 * middle[0], 2 * middle[1], 2 * middle[2]}; std::exchange(extent_, extent) != extent) {
        resetView();
    }
    redraw();
}

void VolumeView::resetView() {
    const double side = 1.4 * std::ranges::max(extent_);
    frame(0, 0, side, side);
    tilt();
}

} // namespace volute::ui
