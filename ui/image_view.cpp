#include "ui/image_view.hpp"

#include "ui/vtk_widget.hpp"

#include <QComboBox>
#include <QFormLayout>
#include <QLabel>
#include <QSlider>
#include <vtkImageData.h>
#include <vtkImageProperty.h>
#include <vtkImageSlice.h>
#include <vtkImageSliceMapper.h>
#include <vtkInteractorStyleImage.h>
#include <vtkRenderer.h>

namespace volute::ui {
namespace {

struct PlaneAxes {
    std::size_t across;
    std::size_t down;
    std::size_t normal;
};

PlaneAxes axesOf(const QComboBox& plane) {
    constexpr std::array<PlaneAxes, 3> planes{{{0, 1, 2}, {0, 2, 1}, {1, 2, 0}}};
    return planes.at(static_cast<std::size_t>(plane.currentIndex()));
}

std::size_t indexOf(const QSlider* slider) { return static_cast<std::size_t>(slider->value()); }

} // namespace

ImageView::ImageView(QWidget* parent)
    : QWidget(parent), slice_(vtkSmartPointer<vtkImageSlice>::New()), view_(new VtkWidget), caption_(new QLabel),
      controls_(new QFormLayout), plane_(new QComboBox) {
    view_->setObjectName("imageCanvas");
    view_->setToolTip(tr("Drag: window and level. Wheel: zoom. Middle button or Shift: pan. Double-click: reset."));
    view_->setInteraction(vtkNew<vtkInteractorStyleImage>(), false);
    slice_->SetMapper(vtkNew<vtkImageSliceMapper>());
    slice_->GetProperty()->SetInterpolationTypeToLinear();
    caption_->setObjectName("imageCaption");
    caption_->setWordWrap(true);
    plane_->setObjectName("plane");
    plane_->addItems({tr("x across, y down"), tr("x across, z down"), tr("y across, z down")});
    controls_->addRow(tr("Plane"), plane_);
    position_ = addSlider(tr("Position"));
    sliceIndex_ = addSlider(tr("Slice"));
    echo_ = addSlider(tr("Echo"));
    frame_ = addSlider(tr("Frame"));

    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(4, 4, 4, 4);
    layout->addWidget(view_, 1);
    layout->addLayout(controls_);
    layout->addWidget(caption_);
    connect(plane_, &QComboBox::activated, this, &ImageView::choosePlane);
    connect(view_, &VtkWidget::doubleClicked, this, &ImageView::resetView);
    connect(view_, &VtkWidget::interacted, this, &ImageView::updateCaption);
    setImage(nullptr, 1);
}

ImageView::~ImageView() = default;

QSlider* ImageView::addSlider(const QString& name) {
    auto* slider = new QSlider(Qt::Horizontal);
    slider->setObjectName(name);
    controls_->addRow(name, slider);
    connect(slider, &QSlider::valueChanged, this, &ImageView::showPlane);
    return slider;
}

/// Keeps the slider's place if its range stays the same.
void ImageView::setRange(QSlider* slider, std::size_t count, std::size_t start) {
    const QSignalBlocker blocker(slider);
    if (const int last = static_cast<int>(count) - 1; last != slider->maximum()) {
        slider->setRange(0, last);
        slider->setValue(static_cast<int>(start));
    }
    controls_->setRowVisible(slider, count > 1);
}

void ImageView::setImage(std::shared_ptr<const Image> image, double white) {
    view_->renderer().RemoveAllViewProps();
    image_ = std::move(image);
    white_ = white;
    const Image none;
    const Image& shown = image_ ? *image_ : none;
    const bool isVolume = dimensionsOf(shown.matrix) == 3;
    controls_->setRowVisible(plane_, isVolume);
    plane_->setCurrentIndex(isVolume ? plane_->currentIndex() : 0);
    setRange(sliceIndex_, shown.slices, shown.slices / 2);
    setRange(echo_, shown.echoes, 0);
    setRange(frame_, shown.frames, 0);
    choosePlane();
}

void ImageView::choosePlane() {
    const std::size_t depth = image_ ? image_->matrix[axesOf(*plane_).normal] : 1;
    setRange(position_, depth, depth / 2);
    showPlane();
    resetView();
}

void ImageView::showPlane() {
    if (!image_) {
        return;
    }
    const auto [across, down, normal] = axesOf(*plane_);
    const Extent& matrix = image_->matrix;
    const Extent strides{1, matrix[0], matrix[0] * matrix[1]};
    const auto values =
        image_->volume(indexOf(sliceIndex_) + image_->slices * (indexOf(echo_) + image_->echoes * indexOf(frame_)))
            .subspan(indexOf(position_) * strides[normal]);
    const Point voxel = image_->geometry.voxelMm.value_or(Point{1, 1, 1});
    const vtkNew<vtkImageData> plane;
    plane->SetDimensions(static_cast<int>(matrix[across]), static_cast<int>(matrix[down]), 1);
    plane->SetSpacing(voxel[across], voxel[down], 1);
    plane->AllocateScalars(VTK_FLOAT, 1);
    // VTK's rows run upwards, and its window tool assumes values near 1.
    auto* pixel = static_cast<float*>(plane->GetScalarPointer());
    for (std::size_t row = matrix[down]; row-- > 0;) {
        for (std::size_t column = 0; column < matrix[across]; ++column) {
            *pixel++ = static_cast<float>(std::abs(values[row * strides[down] + column * strides[across]]) / white_);
        }
    }
    slice_->GetMapper()->SetInputData(plane);
    view_->renderer().AddViewProp(slice_);
    view_->update();
    updateCaption();
}

void ImageView::resetView() {
    slice_->GetProperty()->SetColorWindow(1);
    slice_->GetProperty()->SetColorLevel(0.5);
    if (image_) {
        vtkImageData& plane = *slice_->GetMapper()->GetInput();
        view_->frame(plane.GetCenter()[0], plane.GetCenter()[1], plane.GetDimensions()[0] * plane.GetSpacing()[0],
                     plane.GetDimensions()[1] * plane.GetSpacing()[1]);
    }
    view_->update();
    updateCaption();
}

void ImageView::updateCaption() {
    if (!image_) {
        caption_->setText(tr("No image"));
        return;
    }
    QString caption = tr("Window %1, level %2")
                          .arg(slice_->GetProperty()->GetColorWindow() * white_, 0, 'g', 3)
                          .arg(slice_->GetProperty()->GetColorLevel() * white_, 0, 'g', 3);
    for (const QSlider* slider : {position_, sliceIndex_, echo_, frame_}) {
        if (slider->maximum() > 0) {
            caption += tr(", %1 %2").arg(slider->objectName().toLower()).arg(slider->value());
        }
    }
    caption_->setText(caption);
}

} // namespace volute::ui
