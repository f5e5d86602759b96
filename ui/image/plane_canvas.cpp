#include "ui/image/plane_canvas.hpp"

#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QMouseEvent>
#include <QPainter>

namespace volute::ui {
namespace {

constexpr double barRoom = 20;
constexpr double lineRoom = 19;

QString withUnit(double value, const QString& unit) {
    return (QString::number(value, 'g', std::abs(value) < 1e4 && std::abs(value) > 999 ? 4 : 3) + " " + unit).trimmed();
}

} // namespace

QRectF extentOf(const Plane& plane) {
    return {plane.origin[0] - plane.spacing[0] / 2, plane.origin[1] - plane.spacing[1] / 2,
            static_cast<double>(plane.width) * plane.spacing[0], static_cast<double>(plane.height) * plane.spacing[1]};
}

QImage colouredPlane(const Plane& plane, const Contrast& contrast, bool asOverlay) {
    // Qt scales an opaque picture much faster.
    const bool isOpaque = !asOverlay && std::ranges::count(plane.voxels, Plane::outside) == 0;
    QImage pixels(static_cast<int>(plane.width), static_cast<int>(plane.height),
                  isOpaque ? QImage::Format_RGB32 : QImage::Format_ARGB32_Premultiplied);
    auto* out = reinterpret_cast<QRgb*>(pixels.bits());
    for (std::size_t pixel = 0; pixel < plane.values.size(); ++pixel) {
        const float value = plane.values[pixel];
        const double part = contrast.partOf(value);
        if (!std::isfinite(value)) {
            out[pixel] = (std::isnan(value) ? colours::notANumber : colours::infinite).rgb();
        } else if (asOverlay && contrast.map == ColourMap::Signed) {
            // What is near 0 lets the image through.
            const QRgb full = shadeOf(contrast.map, part < 0.5 ? 0 : 1);
            out[pixel] = qPremultiply(
                qRgba(qRed(full), qGreen(full), qBlue(full), qRound(255 * std::fmin(std::abs(2 * part - 1), 1))));
        } else {
            out[pixel] = !plane.covers(pixel) || (asOverlay && part <= 0) ? 0 : shadeOf(contrast.map, part);
        }
    }
    return pixels;
}

PlaneCanvas::PlaneCanvas(const QString& name, QWidget* parent) : QWidget(parent) {
    setObjectName(name);
    setMinimumSize(110, 90);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setMouseTracking(true);
    setFocusPolicy(Qt::ClickFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
}

void PlaneCanvas::setContents(Contents contents) {
    contents_ = std::move(contents);
    contents_.frame = contents_.frame.isEmpty() ? extentOf(plane()) : contents_.frame;
    drawn_ = {};
    update();
}

void PlaneCanvas::setMarks(std::vector<Shape> shapes, std::optional<QPointF> crosshair, double overlayOpacity) {
    shapes_ = std::move(shapes);
    crosshair_ = crosshair;
    overlayOpacity_ = overlayOpacity;
    update();
}

void PlaneCanvas::setTool(Tool tool) {
    tool_ = tool;
    constexpr std::array cursors{Qt::ArrowCursor, Qt::OpenHandCursor, Qt::CrossCursor, Qt::CrossCursor,
                                 Qt::CrossCursor};
    setCursor(cursors.at(static_cast<std::size_t>(tool)));
}

QRectF PlaneCanvas::area() const {
    return QRectF(rect()).adjusted(0, contents_.layer.title.isEmpty() ? 0 : lineRoom, -barRoom,
                                   contents_.footer ? -lineRoom : 0);
}

QTransform PlaneCanvas::toScreen() const {
    const QRectF frame = contents_.frame.isEmpty() ? QRectF(0, 0, 1, 1) : contents_.frame;
    const QSizeF size =
        frame.size().scaled(area().size(), contents_.stretches ? Qt::IgnoreAspectRatio : Qt::KeepAspectRatio) *
        viewpoint().zoom;
    const QPointF centre = frame.center() + viewpoint().offset;
    return QTransform::fromTranslate(area().center().x(), area().center().y())
        .scale(size.width() / frame.width(), size.height() / frame.height())
        .translate(-centre.x(), -centre.y());
}

QPointF PlaneCanvas::placeOf(const QPoint& pixel) const {
    return toScreen().map(QPointF(plane().origin[0] + pixel.x() * plane().spacing[0],
                                  plane().origin[1] + pixel.y() * plane().spacing[1]));
}

void PlaneCanvas::drawLayer(QPainter& painter, const Layer& layer, Drawn& drawn, bool asOverlay) const {
    constexpr std::size_t mostMarks = 20'000;
    const Plane& shown = layer.plane;
    if (std::exchange(drawn.with, *layer.contrast) != *layer.contrast) {
        drawn.pixels = colouredPlane(shown, *layer.contrast, asOverlay);
        drawn.bad.clear();
        for (std::size_t pixel = 0; pixel < shown.values.size() && drawn.bad.size() < mostMarks; ++pixel) {
            if (!std::isfinite(shown.values[pixel])) {
                drawn.bad.push_back(pixel);
            }
        }
    }
    const QTransform transform = toScreen();
    painter.setRenderHint(QPainter::SmoothPixmapTransform,
                          drawn.bad.empty() && contents_.smooth &&
                              (!contents_.stretches || shown.spacing[0] * transform.m11() < 2));
    painter.drawImage(transform.mapRect(extentOf(shown)), drawn.pixels);
    // A bad pixel stays in sight however small the plane is drawn.
    for (const std::size_t pixel : drawn.bad) {
        const auto [x, y] = shown.centreOf(pixel);
        painter.fillRect(QRect(transform.map(QPointF(x, y)).toPoint() - QPoint(1, 1), QSize(3, 3)),
                         std::isnan(shown.values[pixel]) ? colours::notANumber : colours::infinite);
    }
}

void PlaneCanvas::drawShapes(QPainter& painter) const {
    if (crosshair_) {
        const QPointF at = toScreen().map(*crosshair_);
        painter.setPen(QColor(colours::accent.red(), colours::accent.green(), colours::accent.blue(), 150));
        for (const QPointF way : {QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)}) {
            painter.drawLine(at + 8 * way, at + 4000 * way);
        }
    }
    for (const Shape& shape : shapes_) {
        const QLineF corners = toScreen().map(shape.corners);
        const QRectF box = QRectF(corners.p1(), corners.p2()).normalized();
        painter.setPen(QPen(shape.colour, shape.isChosen ? 2 : 1));
        painter.setRenderHint(QPainter::Antialiasing, shape.kind != Region::Shape::Rectangle);
        if (shape.kind == Region::Shape::Line) {
            painter.drawLine(corners);
            painter.drawEllipse(corners.p1(), 3, 3);
        } else {
            shape.kind == Region::Shape::Ellipse ? painter.drawEllipse(box) : painter.drawRect(box);
            drawCaption(painter, QRectF(box.left() + 3, std::max(box.top(), area().top() + 18) - 42, 200, 40),
                        Qt::AlignLeft | Qt::AlignBottom, shape.name, shape.colour);
        }
    }
    painter.setRenderHint(QPainter::Antialiasing, false);
}

void PlaneCanvas::drawLabels(QPainter& painter) const {
    const QRectF box = area().adjusted(6, 3, -4, -3);
    const std::array<Qt::Alignment, 4> edges{Qt::AlignLeft | Qt::AlignVCenter, Qt::AlignRight | Qt::AlignVCenter,
                                             Qt::AlignTop | Qt::AlignHCenter, Qt::AlignBottom | Qt::AlignHCenter};
    for (std::size_t side = 0; side < edges.size(); ++side) {
        drawCaption(painter, box & drawnRect().adjusted(-16, -18, 16, 18), edges[side],
                    QString::fromStdString(plane().sides[side]), colours::warning);
    }
    const auto drawLine = [&](const QRectF& room, Qt::Alignment alignment, QString line) {
        painter.setPen(colours::ink);
        painter.drawText(room, static_cast<int>(alignment | Qt::AlignVCenter),
                         fontMetrics().elidedText(line.replace('\n', "  ·  "), Qt::ElideRight, qRound(room.width())));
    };
    QRectF header(6, 0, width() - 80 - contents_.buttonRoom, lineRoom);
    if (contents_.wiped) {
        header.setWidth(header.width() / 2 - 6);
        drawLine(header.translated(header.width() + 12, 0), Qt::AlignRight, contents_.wiped->title);
    }
    drawLine(header, Qt::AlignLeft, contents_.layer.title);
    drawLine(QRectF(6, height() - lineRoom,
                    width() - 40 -
                        fontMetrics().horizontalAdvance(
                            withUnit(contents_.layer.contrast->shownLow(), contents_.layer.unit)),
                    lineRoom),
             Qt::AlignLeft, contents_.footer.value_or(""));
    if (!contents_.stretches) {
        const double perUnit = toScreen().m11() * (plane().hasSize ? 1 : contents_.unitsPerPixel);
        const double length = roundStep(box.width() / 4 / perUnit);
        drawCaption(painter, box.adjusted(0, 0, 0, -3), Qt::AlignLeft | Qt::AlignBottom,
                    (plane().hasSize ? tr("%1 mm") : tr("%1 px")).arg(length));
        painter.fillRect(QRectF(box.left(), box.bottom() - 2, length * perUnit, 2), colours::ink);
    }
}

void PlaneCanvas::drawScales(QPainter& painter) const {
    const auto drawScale = [&](const Layer& layer, const QRectF& box) {
        const Contrast& contrast = *layer.contrast;
        drawColourBar(painter, QRectF(width() - barRoom + 6, box.top() + 19, 9, box.height() - 38), contrast.map);
        drawCaption(painter, box, Qt::AlignRight | Qt::AlignTop, withUnit(contrast.high, layer.unit), colours::faint);
        drawCaption(painter, box, Qt::AlignRight | Qt::AlignBottom,
                    withUnit(contrast.shownLow(), contrast.isLogarithmic() ? tr("log") : layer.unit), colours::faint);
    };
    QRectF box = QRectF(rect()).adjusted(0, 3, -4, -3);
    const bool wipesOtherScale = contents_.wiped && contents_.wiped->contrast != contents_.layer.contrast;
    if (const std::optional<Layer>& second =
            contents_.overlay || !wipesOtherScale ? contents_.overlay : contents_.wiped) {
        box.setHeight(box.height() / 2 - 2);
        const QRectF lower = box.translated(0, box.height() + 4);
        drawScale(*second, lower);
        drawCaption(painter, lower.adjusted(width() / 2.0, 0, -barRoom, -20), Qt::AlignRight | Qt::AlignBottom,
                    second->title.section('\n', 0, 0));
    }
    drawScale(contents_.layer, box);
    if (!drawn_[0].bad.empty()) {
        drawCaption(painter, box.adjusted(0, 18, -barRoom, 0), Qt::AlignRight | Qt::AlignTop, tr("NaN"),
                    colours::notANumber.lighter(110));
        drawCaption(painter, box.adjusted(0, 34, -barRoom, 0), Qt::AlignRight | Qt::AlignTop, tr("infinite"),
                    colours::infinite.lighter(110));
    }
}

void PlaneCanvas::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), colours::canvas);
    if (plane().values.empty()) {
        painter.setPen(colours::faint);
        painter.drawText(rect().adjusted(12, 0, -12, 0), Qt::AlignCenter | Qt::TextWordWrap, contents_.layer.title);
        return;
    }
    painter.setClipRect(area());
    drawLayer(painter, contents_.layer, drawn_[0], false);
    if (contents_.overlay) {
        painter.setOpacity(overlayOpacity_);
        drawLayer(painter, *contents_.overlay, drawn_[1], true);
        painter.setOpacity(1);
    }
    if (contents_.wiped) {
        painter.setClipRect(area().adjusted(divider(), 0, 0, 0));
        painter.fillRect(rect(), colours::canvas);
        drawLayer(painter, *contents_.wiped, drawn_[2], false);
        painter.setClipRect(area());
        painter.fillRect(QRectF(divider(), 0, 1, height()), colours::accent);
        painter.fillRect(QRectF(divider() - 4, height() / 2.0 - 14, 9, 28), colours::accent);
    }
    drawShapes(painter);
    painter.setClipping(false);
    drawLabels(painter);
    drawScales(painter);
}

void PlaneCanvas::mousePressEvent(QMouseEvent* event) {
    pressed_ = last_ = event->position();
    dragged_ = false;
    holdsDivider_ = contents_.wiped && std::abs(pressed_.x() - divider()) < 10;
    std::optional<std::size_t> under;
    for (const Shape& shape : shapes_) {
        under = shape.kind != Region::Shape::Line &&
                        QRectF(shape.corners.p1(), shape.corners.p2()).contains(inPlane(pressed_))
                    ? shape.id
                    : under;
    }
    heldShape_ = tool_ != Tool::Line && !event->modifiers().testFlag(Qt::ControlModifier) ? under : std::nullopt;
    emit pressed(under);
}

void PlaneCanvas::dragWindow(const QPointF& by) const {
    Contrast& contrast = *contents_.layer.contrast;
    const double window = std::exp(by.x() / 200);
    const double level = 0.5 + window * by.y() / 300;
    const double low = contrast.valueAt(level - window / 2);
    const double high = contrast.valueAt(level + window / 2);
    if (high - low > 1e-6 * std::abs(high) && high - low < 1e40) {
        contrast = {low, high, contrast.map, contrast.logarithmic, true};
    }
}

void PlaneCanvas::mouseMoveEvent(QMouseEvent* event) {
    const QPointF now = event->position();
    emit hovered(inPlane(now));
    const bool isHeld = event->buttons().testAnyFlags(Qt::LeftButton | Qt::MiddleButton);
    if (!isHeld || plane().values.empty() || (!dragged_ && (now - pressed_).manhattanLength() <= 3)) {
        return;
    }
    const bool starts = !std::exchange(dragged_, true);
    const QPointF from = std::exchange(last_, now);
    if (holdsDivider_) {
        wipe_ = std::clamp(now.x() / area().width(), 0.02, 0.98);
    } else if (event->buttons().testFlag(Qt::MiddleButton) || event->modifiers().testFlag(Qt::ShiftModifier) ||
               tool_ == Tool::Pan) {
        viewpoint().offset += inPlane(from) - inPlane(now);
    } else if (tool_ == Tool::Window) {
        dragWindow(now - from);
    } else if (heldShape_) {
        emit shapeMoved(*heldShape_, inPlane(now) - inPlane(from));
    } else {
        emit shapeDrawn({inPlane(pressed_), inPlane(now)}, starts);
    }
    update();
    emit viewChanged();
}

void PlaneCanvas::mouseReleaseEvent(QMouseEvent* event) {
    if (!dragged_ && event->button() == Qt::LeftButton && !plane().values.empty()) {
        emit clicked(inPlane(event->position()));
    }
}

void PlaneCanvas::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    dragged_ = true;
    viewpoint().zoom = 1;
    viewpoint().offset = {};
    update();
    emit resetRequested();
}

void PlaneCanvas::wheelEvent(QWheelEvent* event) {
    const int turn = event->angleDelta().y();
    if (event->modifiers().testFlag(Qt::ControlModifier)) {
        emit stepped(turn > 0 ? 1 : -1);
    } else if (!plane().values.empty()) {
        const QPointF before = inPlane(event->position());
        viewpoint().zoom = std::clamp(viewpoint().zoom * std::pow(1.2, turn / 120.0), 0.25, 64.0);
        viewpoint().offset += before - inPlane(event->position());
        update();
        emit viewChanged();
    }
}

void PlaneCanvas::keyPressEvent(QKeyEvent* event) {
    if (event->key() == Qt::Key_Up || event->key() == Qt::Key_Down) {
        emit stepped(event->key() == Qt::Key_Up ? 1 : -1);
    } else {
        QWidget::keyPressEvent(event);
    }
}

void PlaneCanvas::leaveEvent(QEvent* /*event*/) { emit hovered(std::nullopt); }

} // namespace volute::ui
