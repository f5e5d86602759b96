#pragma once

#include "ui/model/view_state.hpp"

#include <QImage>
#include <QWidget>

namespace volute::ui {

enum class Tool : std::uint8_t { Window, Pan, Rectangle, Ellipse, Line };

/// A plane, and how it is coloured. The contrast must outlive its use.
struct Layer {
    Plane plane;
    Contrast* contrast = nullptr;
    QString unit;
    QString title;
};

/// In the plane's own coordinates.
QRectF extentOf(const Plane& plane);
/// Outside the image it is transparent. A value that is not finite has a colour of its own.
QImage colouredPlane(const Plane& plane, const Contrast& contrast, bool asOverlay = false);

/// One plane with its orientation, scale bar and colour bar. Canvases that share a contrast or a viewpoint are linked.
class PlaneCanvas : public QWidget {
    Q_OBJECT

public:
    struct Shape {
        Region::Shape kind;
        QLineF corners;
        QColor colour;
        QString name;
        std::size_t id = 0;
        bool isChosen = false;
    };
    struct Contents {
        /// With an empty plane, its title stands in its place.
        Layer layer;
        /// To the right of a divider, and on top.
        std::optional<Layer> wiped;
        std::optional<Layer> overlay;
        /// Room is kept for it even if it is empty, so that canvases side by side are alike.
        std::optional<QString> footer;
        /// What fills the canvas without zoom; by default the plane.
        QRectF frame;
        /// For a picture whose two axes are not lengths: it fills the canvas, and has no scale bar.
        bool stretches = false;
        /// Of the scale bar, for a plane without a size.
        double unitsPerPixel = 1;
        /// Null for one of its own. It must outlive its use.
        Viewpoint* viewpoint = nullptr;
        /// What the title leaves free.
        int buttonRoom = 0;
        bool smooth = true;
    };

    explicit PlaneCanvas(const QString& name, QWidget* parent = nullptr);

    void setContents(Contents contents);
    void showMessage(const QString& message) { setContents({{.title = message}}); }
    void setMarks(std::vector<Shape> shapes, std::optional<QPointF> crosshair, double overlayOpacity = 1);
    void setTool(Tool tool);

    [[nodiscard]] const Contents& contents() const { return contents_; }
    [[nodiscard]] const Plane& plane() const { return contents_.layer.plane; }
    /// Where a pixel's centre is drawn, and the whole plane.
    [[nodiscard]] QPointF placeOf(const QPoint& pixel) const;
    [[nodiscard]] QRectF drawnRect() const { return toScreen().mapRect(extentOf(plane())); }

signals:
    /// The contrast or the viewpoint.
    void viewChanged();
    void resetRequested();
    /// With the region under the cursor, if there is one.
    void pressed(std::optional<std::size_t> shape);
    /// These are in the plane's coordinates. Nothing once the cursor leaves the canvas.
    void hovered(std::optional<QPointF> at);
    void clicked(const QPointF& at);
    void shapeDrawn(const QLineF& corners, bool isNew);
    void shapeMoved(std::size_t id, const QPointF& by);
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
    /// A layer's pixels, for as long as its contrast stands.
    struct Drawn {
        QImage pixels;
        std::optional<Contrast> with;
        std::vector<std::size_t> bad;
    };

    [[nodiscard]] Viewpoint& viewpoint() const {
        return contents_.viewpoint != nullptr ? *contents_.viewpoint : ownViewpoint_;
    }
    [[nodiscard]] QRectF area() const;
    [[nodiscard]] QTransform toScreen() const;
    [[nodiscard]] QPointF inPlane(const QPointF& place) const { return toScreen().inverted().map(place); }
    [[nodiscard]] double divider() const { return area().width() * wipe_; }
    void dragWindow(const QPointF& by) const;
    void drawLayer(QPainter& painter, const Layer& layer, Drawn& drawn, bool asOverlay) const;
    void drawShapes(QPainter& painter) const;
    void drawLabels(QPainter& painter) const;
    void drawScales(QPainter& painter) const;

    Contents contents_;
    std::vector<Shape> shapes_;
    std::optional<QPointF> crosshair_;
    double overlayOpacity_ = 1;
    mutable Viewpoint ownViewpoint_;
    Tool tool_ = Tool::Window;
    /// As a part of the width.
    double wipe_ = 0.5;
    std::array<Drawn, 3> drawn_;
    QPointF pressed_;
    QPointF last_;
    bool dragged_ = false;
    bool holdsDivider_ = false;
    std::optional<std::size_t> heldShape_;
};

} // namespace volute::ui
