#pragma once

#include "core/analysis/plane.hpp"

#include <QImage>
#include <QWidget>

namespace volute::ui {

enum class Tool : std::uint8_t { Window, Pan, Region, Line };

/// The values that are drawn black and white, or at the two ends of a signed scale.
struct Contrast {
    double low = 0;
    double high = 1;
    bool isSigned = false;
    /// Set once the user has chosen it.
    bool fixed = false;

    bool operator==(const Contrast&) const = default;
};

/// Where a canvas looks and what is drawn on it, in parts of the plane's width and height, so that planes of different
/// sizes can share one.
struct Viewpoint {
    double zoom = 1;
    QPointF centre{0.5, 0.5};
    std::optional<QLineF> region;
    std::optional<QLineF> line;
};

/// One plane with its orientation, scale bar and colour bar. Canvases that share a contrast or a viewpoint are linked.
class PlaneCanvas : public QWidget {
    Q_OBJECT

public:
    explicit PlaneCanvas(QWidget* parent = nullptr);

    /// The two must outlive their use here.
    void link(Contrast& contrast, Viewpoint& viewpoint);
    /// With an empty plane, the title stands in its place.
    void setPlane(Plane plane, const QString& title);
    void setTool(Tool tool);
    void setCrosshair(std::optional<QPoint> pixel);

    [[nodiscard]] const Plane& plane() const { return plane_; }
    [[nodiscard]] PlaneSpan inPixels(const QLineF& shape) const;
    /// Where a pixel's centre is drawn.
    [[nodiscard]] QPointF placeOf(const QPoint& pixel) const;

signals:
    /// The contrast or the viewpoint.
    void viewChanged();
    void resetRequested();
    /// Nothing once the cursor leaves the plane.
    void hovered(std::optional<QPoint> pixel);
    void clicked(const QPoint& pixel);
    void stepped(int steps);

protected:
    void paintEvent(QPaintEvent* event) override;
    void mousePressEvent(QMouseEvent* event) override;
    void mouseMoveEvent(QMouseEvent* event) override;
    void mouseReleaseEvent(QMouseEvent* event) override;
    void mouseDoubleClickEvent(QMouseEvent* event) override;
    void wheelEvent(QWheelEvent* event) override;
    void keyPressEvent(QKeyEvent* event) override;
    void leaveEvent(QEvent* event) override;

private:
    [[nodiscard]] QRectF area() const;
    /// So that the head is at the top.
    [[nodiscard]] bool isTurnedOver() const;
    /// Where the whole plane is drawn; the height is negative if it is turned over.
    [[nodiscard]] QRectF target() const;
    [[nodiscard]] QPointF partAt(const QPointF& place) const;
    [[nodiscard]] std::optional<QPoint> pixelAt(const QPointF& place) const;
    void zoomAbout(const QPointF& place, double factor);
    void drawPixels(QPainter& painter);
    void drawShapes(QPainter& painter) const;
    void drawLabels(QPainter& painter) const;
    void drawColourBar(QPainter& painter) const;

    Plane plane_;
    QString title_;
    Contrast ownContrast_;
    Viewpoint ownViewpoint_;
    Contrast* contrast_ = &ownContrast_;
    Viewpoint* viewpoint_ = &ownViewpoint_;
    Tool tool_ = Tool::Window;
    std::optional<QPoint> crosshair_;
    QImage pixels_;
    std::optional<Contrast> drawnWith_;
    std::vector<QPoint> badPixels_;
    QPointF pressed_;
    QPointF last_;
    bool dragged_ = false;
};

} // namespace volute::ui
