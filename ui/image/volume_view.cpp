#include "ui/image/volume_view.hpp"

#include <vtkCamera.h>
#include <vtkColorTransferFunction.h>
#include <vtkGPUVolumeRayCastMapper.h>
#include <vtkImageData.h>
#include <vtkInteractorStyleTrackballCamera.h>
#include <vtkPiecewiseFunction.h>
#include <vtkRenderer.h>
#include <vtkVolume.h>
#include <vtkVolumeProperty.h>

namespace volute::ui {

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

VolumeView::VolumeView(QWidget* parent) : VtkWidget(parent) {
    setObjectName("volumeCanvas");
    setToolTip(tr("Drag: turn. Wheel: zoom. Double-click: reset."));
    setInteraction(vtkNew<vtkInteractorStyleTrackballCamera>(), false);
    connect(this, &VtkWidget::doubleClicked, this, &VolumeView::resetView);
}

void VolumeView::setVolume(const CoarseVolume& volume, bool maximumIntensity) {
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

    const vtkNew<vtkColorTransferFunction> greys;
    greys->AddRGBSegment(0, 0, 0, 0, maximumIntensity ? 255 : 160, 1, 1, 1);
    const vtkNew<vtkPiecewiseFunction> opacity;
    maximumIntensity ? opacity->AddSegment(0, 1, 255, 1) : opacity->AddSegment(40, 0, 255, 0.6);
    const vtkNew<vtkVolume> actor;
    actor->SetMapper(mapper);
    vtkVolumeProperty& look = *actor->GetProperty();
    look.SetColor(greys);
    look.SetScalarOpacity(opacity);
    look.SetScalarOpacityUnitDistance(step);
    look.SetInterpolationTypeToLinear();
    look.SetShade(maximumIntensity ? 0 : 1);
    look.SetAmbient(0.3);
    // Half a turn about x: y runs downwards, as in the planes.
    const double* middle = voxels->GetCenter();
    actor->SetPosition(-middle[0], middle[1], middle[2]);
    actor->RotateX(180);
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
