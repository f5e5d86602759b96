#include "ui/widgets/vtk_widget.hpp"

#include "core/base/stopwatch.hpp"
#include "ui/widgets/theme.hpp"

#include <QMouseEvent>
#include <QPainter>
#include <vtkCamera.h>
#include <vtkCommand.h>
#include <vtkGenericOpenGLRenderWindow.h>
#include <vtkGenericRenderWindowInteractor.h>
#include <vtkInteractorStyle.h>
#include <vtkMatrix4x4.h>
#include <vtkOpenGLState.h>
#include <vtkRenderer.h>
#include <vtkUnsignedCharArray.h>

namespace volute::ui {

VtkWidget::VtkWidget(QWidget* parent)
    : QWidget(parent), window_(vtkSmartPointer<vtkGenericOpenGLRenderWindow>::New()),
      interactor_(vtkSmartPointer<vtkGenericRenderWindowInteractor>::New()),
      renderer_(vtkSmartPointer<vtkRenderer>::New()), overlay_(vtkSmartPointer<vtkRenderer>::New()) {
    setMinimumSize(110, 90);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setAttribute(Qt::WA_OpaquePaintEvent);
    window_->SetReadyForRendering(false);
    window_->SetMultiSamples(0);
    window_->SetFrameBlitModeToNoBlit();
    window_->SetNumberOfLayers(2);
    window_->AddRenderer(renderer_);
    window_->AddRenderer(overlay_);
    renderer_->SetBackground(colours::canvas.redF(), colours::canvas.greenF(), colours::canvas.blueF());
    overlay_->SetLayer(1);
    overlay_->InteractiveOff();
    overlay_->SetActiveCamera(renderer_->GetActiveCamera());
    for (const auto event : {vtkCommand::WindowMakeCurrentEvent, vtkCommand::WindowIsCurrentEvent,
                             vtkCommand::WindowSupportsOpenGLEvent}) {
        window_->AddObserver(event, this, &VtkWidget::onVtkEvent);
    }
    // Qt draws the frames, so that the many renders of one drag merge into one.
    interactor_->SetRenderWindow(window_);
    interactor_->EnableRenderOff();
    interactor_->Initialize();
    interactor_->AddObserver(vtkCommand::RenderEvent, this, &VtkWidget::onVtkEvent);
    renderer_->GetActiveCamera()->ParallelProjectionOn();
}

VtkWidget::~VtkWidget() {
    if (context_.isValid() && makeCurrent()) {
        window_->Finalize();
    }
    window_->RemoveAllObservers();
}

void VtkWidget::onVtkEvent(vtkObject* /*caller*/, unsigned long event, void* answer) {
    if (event == vtkCommand::WindowMakeCurrentEvent) {
        if (context_.isValid()) {
            makeCurrent();
        }
    } else if (event == vtkCommand::WindowIsCurrentEvent) {
        *static_cast<bool*>(answer) = QOpenGLContext::currentContext() == &context_;
    } else if (event == vtkCommand::WindowSupportsOpenGLEvent) {
        *static_cast<int*>(answer) = 1;
    } else {
        redraw();
    }
}

bool VtkWidget::makeCurrent() {
    return QOpenGLContext::currentContext() == &context_ || context_.makeCurrent(&surface_);
}

void VtkWidget::redraw() {
    stale_ = true;
    update();
}

vtkRenderer& VtkWidget::renderer() const { return *renderer_; }

vtkRenderer& VtkWidget::overlay() const { return *overlay_; }

void VtkWidget::setInteraction(vtkInteractorStyle* style, bool leftPans) {
    interactor_->SetInteractorStyle(style);
    leftPans_ = leftPans;
}

double VtkWidget::fittingScale() const { return std::max(framed_.height(), framed_.width() * height() / width()) / 2; }

void VtkWidget::frame(double centreX, double centreY, double width, double height) {
    framed_ = {width, height};
    fittedScale_ = fittingScale();
    vtkCamera& camera = *renderer_->GetActiveCamera();
    camera.SetFocalPoint(centreX, centreY, 0);
    camera.SetPosition(centreX, centreY, 4 * std::max(width, height));
    camera.SetViewUp(0, 1, 0);
    camera.SetParallelScale(fittedScale_);
    redraw();
    emit viewChanged();
}

void VtkWidget::tilt() {
    vtkCamera& camera = *renderer_->GetActiveCamera();
    camera.Azimuth(30);
    camera.Elevation(20);
    camera.OrthogonalizeViewUp();
}

void VtkWidget::resizeEvent(QResizeEvent* /*event*/) {
    vtkCamera& camera = *renderer_->GetActiveCamera();
    camera.SetParallelScale(camera.GetParallelScale() * fittingScale() / fittedScale_);
    fittedScale_ = fittingScale();
    emit viewChanged();
}

void VtkWidget::renderScene() {
    const Stopwatch watch;
    if (!surface_.isValid()) {
        surface_.create();
        if (context_.create() && context_.format().version() >= std::pair(3, 2) && makeCurrent()) {
            window_->SetForceMaximumHardwareLineWidth(1);
            window_->SetReadyForRendering(true);
            window_->SetOwnContext(0);
            window_->OpenGLInitContext();
        }
    }
    if (!window_->GetReadyForRendering() || !makeCurrent()) {
        return;
    }
    const QSize pixels = size() * devicePixelRatioF();
    interactor_->UpdateSize(pixels.width(), pixels.height());
    window_->SetDPI(qRound(72 * devicePixelRatioF()));
    vtkOpenGLState& state = *window_->GetState();
    state.Reset();
    state.Push();
    state.vtkglDepthFunc(GL_LEQUAL);
    // All that is drawn lies within the framed size of the origin, whichever renderer has it.
    const double reach = std::max(framed_.width(), framed_.height());
    renderer_->ResetCameraClippingRange(-reach, reach, -reach, reach, -reach, reach);
    window_->Render();
    const vtkNew<vtkUnsignedCharArray> bytes;
    window_->GetPixelData(0, 0, pixels.width() - 1, pixels.height() - 1, 1, bytes, 0);
    state.Pop();
    // VTK's rows run upwards.
    picture_ = QImage(bytes->GetPointer(0), pixels.width(), pixels.height(), qsizetype{3} * pixels.width(),
                      QImage::Format_RGB888)
                   .mirrored();
    emit rendered(watch.milliseconds());
}

void VtkWidget::paintEvent(QPaintEvent* /*event*/) {
    if (std::exchange(stale_, false) || picture_.size() != size() * devicePixelRatioF()) {
        renderScene();
    }
    QPainter painter(this);
    if (picture_.isNull()) {
        painter.fillRect(rect(), colours::canvas);
        painter.drawText(rect(), Qt::AlignCenter | Qt::TextWordWrap,
                         tr("This view needs OpenGL 3.2. Install your graphics driver, or Mesa's."));
    } else {
        painter.drawImage(rect(), picture_);
        decorate(painter);
    }
}

QPointF VtkWidget::placeOf(const std::array<double, 3>& world) const {
    std::array<double, 4> place{world[0], world[1], world[2], 1};
    renderer_->GetActiveCamera()
        ->GetCompositeProjectionTransformMatrix(static_cast<double>(width()) / height(), -1, 1)
        ->MultiplyPoint(place.data(), place.data());
    return {(1 + place[0]) * width() / 2, (1 - place[1]) * height() / 2};
}

void VtkWidget::forward(const QSinglePointEvent& event, unsigned long vtkEvent) {
    const QPoint at = (event.position() * devicePixelRatioF()).toPoint();
    interactor_->SetEventInformationFlipY(at.x(), at.y(), 0, event.modifiers().testFlag(Qt::ShiftModifier) ? 1 : 0);
    interactor_->InvokeEvent(vtkEvent);
    emit viewChanged();
}

void VtkWidget::forwardButton(const QMouseEvent& event, bool pressed) {
    if (event.button() == Qt::LeftButton && !leftPans_) {
        forward(event, pressed ? vtkCommand::LeftButtonPressEvent : vtkCommand::LeftButtonReleaseEvent);
    } else if (event.button() != Qt::RightButton) {
        forward(event, pressed ? vtkCommand::MiddleButtonPressEvent : vtkCommand::MiddleButtonReleaseEvent);
    }
}

void VtkWidget::mousePressEvent(QMouseEvent* event) {
    pressed_ = event->position();
    forwardButton(*event, true);
}

void VtkWidget::mouseReleaseEvent(QMouseEvent* event) {
    forwardButton(*event, false);
    if (event->button() == Qt::LeftButton && (event->position() - pressed_).manhattanLength() <= 3) {
        emit clicked(pressed_);
    }
}

void VtkWidget::mouseMoveEvent(QMouseEvent* event) { forward(*event, vtkCommand::MouseMoveEvent); }

void VtkWidget::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    pressed_ = {-100, -100};
    emit doubleClicked();
}

void VtkWidget::wheelEvent(QWheelEvent* event) {
    if (const int turn = event->angleDelta().y(); turn != 0) {
        forward(*event, turn > 0 ? vtkCommand::MouseWheelForwardEvent : vtkCommand::MouseWheelBackwardEvent);
    }
}

} // namespace volute::ui
