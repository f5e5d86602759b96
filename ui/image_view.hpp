#pragma once

#include "core/scan/image.hpp"

#include <QWidget>
#include <vtkSmartPointer.h>

#include <memory>

class QComboBox;
class QFormLayout;
class QLabel;
class QSlider;
class vtkImageSlice;

namespace volute::ui {

class VtkWidget;

/// One plane of an image's magnitude, x to the right and y downwards, with window and level on the left button.
class ImageView : public QWidget {
    Q_OBJECT

public:
    explicit ImageView(QWidget* parent = nullptr);
    ~ImageView() override;

    /// Null clears the view. `white` is the magnitude at the top of the first window.
    void setImage(std::shared_ptr<const Image> image, double white);

private:
    QSlider* addSlider(const QString& name);
    void setRange(QSlider* slider, std::size_t count, std::size_t start);
    void choosePlane();
    void showPlane();
    void resetView();
    void updateCaption();

    std::shared_ptr<const Image> image_;
    double white_ = 1;
    vtkSmartPointer<vtkImageSlice> slice_;
    VtkWidget* view_;
    QLabel* caption_;
    QFormLayout* controls_;
    QComboBox* plane_;
    QSlider* position_;
    QSlider* sliceIndex_;
    QSlider* echo_;
    QSlider* frame_;
};

} // namespace volute::ui
