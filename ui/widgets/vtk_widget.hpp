#pragma once

#include <QOffscreenSurface>
#include <QOpenGLContext>
#include <QWidget>
#include <vtkSmartPointer.h>

class QSinglePointEvent;
class vtkGenericOpenGLRenderWindow;
class vtkGenericRenderWindowInteractor;
class vtkInteractorStyle;
class vtkObject;
class vtkRenderer;

namespace volute::ui {

/// One VTK renderer in a Qt 6 widget. Debian builds VTK's own widget for Qt 5 only.
///
/// It renders off screen and paints the pixels. With a QOpenGLWidget in it, every repaint anywhere in the window would
/// go through OpenGL, which in software takes as long as several iterations of a solver.
class VtkWidget : public QWidget {
    Q_OBJECT

public:
    explicit VtkWidget(QWidget* parent = nullptr);
    ~VtkWidget() override;

    [[nodiscard]] vtkRenderer& renderer() const;
    /// Drawn in front of that, with the same camera.
    [[nodiscard]] vtkRenderer& overlay() const;
    /// With `leftPans`, the left button acts as VTK's middle one.
    void setInteraction(vtkInteractorStyle* style, bool leftPans);
    /// Looks down z at a rectangle round this centre, and keeps it fitted when the widget is resized.
    void frame(double centreX, double centreY, double width, double height);
    /// Turns that view so that all three axes show.
    void tilt();
    /// After a change to the scene.
    void redraw();

signals:
    void doubleClicked();
    /// The left button, without a drag.
    void clicked(const QPointF& place);
    /// The camera or the size.
    void viewChanged();
    void rendered(double milliseconds);

protected:
    /// Draws over the rendered scene.
    virtual void decorate(QPainter& /*painter*/) {}
    /// Where a point of the scene is drawn.
    [[nodiscard]] QPointF placeOf(const std::array<double, 3>& world) const;

    void paintEvent(QPaintEvent* event) override;
    void resizeEvent(QResizeEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;

private:
    void onVtkEvent(vtkObject* caller, unsigned long event, void* answer);
    bool makeCurrent();
    void renderScene();
    void forward(const QSinglePointEvent& event, unsigned long vtkEvent);
    void forwardButton(const QMouseEvent& event, bool pressed);
    [[nodiscard]] double fittingScale() const;

    QOffscreenSurface surface_;
    QOpenGLContext context_;
    vtkSmartPointer<vtkGenericOpenGLRenderWindow> window_;
    vtkSmartPointer<vtkGenericRenderWindowInteractor> interactor_;
    vtkSmartPointer<vtkRenderer> renderer_;
    vtkSmartPointer<vtkRenderer> overlay_;
    QPointF pressed_;
    QImage picture_;
    QSizeF framed_{1, 1};
    double fittedScale_ = 1;
    bool leftPans_ = false;
    bool stale_ = true;
};

} // namespace volute::ui
