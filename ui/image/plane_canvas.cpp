#include "ui/image/plane_canvas.hpp"

#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QMouseEvent>
#include <QPainter>

namespace volute::ui {
namespace {

constexpr double barRoom = 22;

/// Grey; or blue through black to orange.
QRgb shadeOf(double part, bool isSigned) {
    part = std::clamp(part, 0.0, 1.0);
    const auto level = [&](double full) {
        return static_cast<int>(std::lround(full * (isSigned ? std::abs(2 * part - 1) : part)));
    };
    if (!isSigned) {
        return qRgb(level(255), level(255), level(255));
    }
    return part < 0.5 ? qRgb(level(110), level(170), level(255)) : qRgb(level(255), level(190), level(110));
}

QColor colourOfBad(float value) { return std::isnan(value) ? colours::notANumber : colours::infinite; }

/// Readable on any image.
void drawLabel(QPainter& painter, const QRectF& box, Qt::Alignment alignment, const QString& text,
               const QColor& colour) {
    painter.setPen(Qt::black);
    painter.drawText(box.translated(1, 1), static_cast<int>(alignment), text);
    painter.setPen(colour);
    painter.drawText(box, static_cast<int>(alignment), text);
}

} // namespace

PlaneCanvas::PlaneCanvas(QWidget* parent) : QWidget(parent) {
    setMinimumSize(110, 90);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setMouseTracking(true);
    setFocusPolicy(Qt::ClickFocus);
    setAttribute(Qt::WA_OpaquePaintEvent);
}

void PlaneCanvas::link(Contrast& contrast, Viewpoint& viewpoint) {
    contrast_ = &contrast;
    viewpoint_ = &viewpoint;
}

void PlaneCanvas::setPlane(Plane plane, const QString& title) {
    plane_ = std::move(plane);
    title_ = title;
    drawnWith_.reset();
    update();
}

void PlaneCanvas::setTool(Tool tool) {
    tool_ = tool;
    constexpr std::array cursors{Qt::ArrowCursor, Qt::OpenHandCursor, Qt::CrossCursor, Qt::CrossCursor};
    setCursor(cursors.at(static_cast<std::size_t>(tool)));
}

void PlaneCanvas::setCrosshair(std::optional<QPoint> pixel) {
    crosshair_ = pixel;
    update();
}

QRectF PlaneCanvas::area() const { return QRectF(rect()).adjusted(0, 0, -barRoom, 0); }

bool PlaneCanvas::isTurnedOver() const { return plane_.sides[2].starts_with('F'); }

QRectF PlaneCanvas::target() const {
    QSizeF size = QSizeF(static_cast<double>(plane_.width) * plane_.spacing[0],
                         static_cast<double>(plane_.height) * plane_.spacing[1])
                      .scaled(area().size(), Qt::KeepAspectRatio) *
                  viewpoint_->zoom;
    size.rheight() *= isTurnedOver() ? -1 : 1;
    return {area().center() - QPointF(viewpoint_->centre.x() * size.width(), viewpoint_->centre.y() * size.height()),
            size};
}

QPointF PlaneCanvas::partAt(const QPointF& place) const {
    const QRectF whole = target();
    return {(place.x() - whole.left()) / whole.width(), (place.y() - whole.top()) / whole.height()};
}

std::optional<QPoint> PlaneCanvas::pixelAt(const QPointF& place) const {
    const QPointF part = partAt(place);
    if (plane_.values.empty() || part.x() < 0 || part.y() < 0 || part.x() >= 1 || part.y() >= 1) {
        return std::nullopt;
    }
    return QPoint(static_cast<int>(part.x() * static_cast<double>(plane_.width)),
                  static_cast<int>(part.y() * static_cast<double>(plane_.height)));
}

QPointF PlaneCanvas::placeOf(const QPoint& pixel) const {
    const QRectF whole = target();
    return whole.topLeft() + QPointF((pixel.x() + 0.5) * whole.width() / static_cast<double>(plane_.width),
                                     (pixel.y() + 0.5) * whole.height() / static_cast<double>(plane_.height));
}

PlaneSpan PlaneCanvas::inPixels(const QLineF& shape) const {
    const auto pixel = [this](const QPointF& part) {
        return std::array{part.x() * static_cast<double>(plane_.width) - 0.5,
                          part.y() * static_cast<double>(plane_.height) - 0.5};
    };
    return {pixel(shape.p1()), pixel(shape.p2())};
}

void PlaneCanvas::drawPixels(QPainter& painter) {
    constexpr std::size_t mostMarks = 20'000;
    if (drawnWith_ != *contrast_) {
        drawnWith_ = *contrast_;
        badPixels_.clear();
        std::array<QRgb, 512> shades{};
        for (std::size_t i = 0; i < shades.size(); ++i) {
            shades[i] = shadeOf(static_cast<double>(i) / (shades.size() - 1), contrast_->isSigned);
        }
        const double gain = (shades.size() - 1) / (contrast_->high - contrast_->low);
        pixels_ = QImage(static_cast<int>(plane_.width), static_cast<int>(plane_.height), QImage::Format_RGB32);
        auto* out = reinterpret_cast<QRgb*>(pixels_.bits());
        for (std::size_t i = 0; i < plane_.values.size(); ++i) {
            const float value = plane_.values[i];
            if (std::isfinite(value)) {
                out[i] = shades[static_cast<std::size_t>(
                    std::fmin(std::fmax((value - contrast_->low) * gain + 0.5, 0), shades.size() - 1))];
                continue;
            }
            out[i] = colourOfBad(value).rgb();
            if (badPixels_.size() < mostMarks) {
                badPixels_.emplace_back(static_cast<int>(i % plane_.width), static_cast<int>(i / plane_.width));
            }
        }
    }
    const double pixelWidth = target().width() / static_cast<double>(plane_.width);
    painter.setRenderHint(QPainter::SmoothPixmapTransform, badPixels_.empty() && pixelWidth < 12);
    painter.drawImage(target().normalized(), isTurnedOver() ? pixels_.mirrored() : pixels_);
    // A bad pixel stays in sight however small the plane is drawn.
    for (const QPoint& pixel : badPixels_) {
        painter.fillRect(QRect(placeOf(pixel).toPoint() - QPoint(1, 1), QSize(3, 3)), pixels_.pixel(pixel));
    }
}

void PlaneCanvas::drawShapes(QPainter& painter) const {
    const QRectF whole = target();
    const QTransform toScreen(whole.width(), 0, 0, whole.height(), whole.left(), whole.top());
    if (crosshair_) {
        const QPointF at = placeOf(*crosshair_);
        painter.setPen(QColor(colours::accent.red(), colours::accent.green(), colours::accent.blue(), 150));
        for (const QPointF way : {QPointF(1, 0), QPointF(-1, 0), QPointF(0, 1), QPointF(0, -1)}) {
            painter.drawLine(at + 8 * way, at + 4000 * way);
        }
    }
    painter.setPen(QPen(colours::selection, 1));
    if (const auto& region = viewpoint_->region) {
        painter.drawRect(toScreen.mapRect(QRectF(region->p1(), region->p2()).normalized()));
    }
    if (const auto& line = viewpoint_->line) {
        painter.setRenderHint(QPainter::Antialiasing);
        painter.drawLine(toScreen.map(*line));
        painter.drawEllipse(toScreen.map(line->p1()), 3, 3);
        painter.setRenderHint(QPainter::Antialiasing, false);
    }
}

void PlaneCanvas::drawLabels(QPainter& painter) const {
    const QRectF box = area().adjusted(6, 4, -4, -4);
    const std::array<Qt::Alignment, 4> edges{Qt::AlignLeft | Qt::AlignVCenter, Qt::AlignRight | Qt::AlignVCenter,
                                             Qt::AlignTop | Qt::AlignHCenter, Qt::AlignBottom | Qt::AlignHCenter};
    for (std::size_t side = 0; side < edges.size(); ++side) {
        drawLabel(painter, box, edges[side >= 2 && isTurnedOver() ? 5 - side : side],
                  QString::fromStdString(plane_.sides[side]), colours::warning);
    }
    painter.setPen(colours::ink);
    painter.drawText(QRectF(box.topLeft(), QSizeF(box.width() / 2 - 10, box.height() / 2)), Qt::TextWordWrap, title_);
    const double perUnit = target().width() / static_cast<double>(plane_.width) / plane_.spacing[0];
    const double length = roundStep(box.width() / 4 / perUnit);
    painter.fillRect(QRectF(box.left(), box.bottom() - 2, length * perUnit, 2), colours::ink);
    drawLabel(painter, box.adjusted(0, 0, 0, -3), Qt::AlignLeft | Qt::AlignBottom,
              (plane_.hasSize ? tr("%1 mm") : tr("%1 px")).arg(length), colours::ink);
}

void PlaneCanvas::drawColourBar(QPainter& painter) const {
    const QRectF bar(width() - barRoom + 7, 22, 9, height() - 44);
    QLinearGradient shades(bar.bottomLeft(), bar.topLeft());
    for (const double part : {0.0, 0.5, 1.0}) {
        shades.setColorAt(part, shadeOf(part, contrast_->isSigned));
    }
    painter.setPen(colours::grid);
    painter.setBrush(shades);
    painter.drawRect(bar);
    const QRectF box = QRectF(rect()).adjusted(0, 4, -4, -4);
    drawLabel(painter, box, Qt::AlignRight | Qt::AlignTop, QString::number(contrast_->high, 'g', 3), colours::faint);
    drawLabel(painter, box, Qt::AlignRight | Qt::AlignBottom, QString::number(contrast_->low, 'g', 3), colours::faint);
    if (!badPixels_.empty()) {
        drawLabel(painter, box.adjusted(0, 18, -barRoom, 0), Qt::AlignRight | Qt::AlignTop, tr("NaN"),
                  colours::notANumber.lighter(110));
        drawLabel(painter, box.adjusted(0, 34, -barRoom, 0), Qt::AlignRight | Qt::AlignTop, tr("infinite"),
                  colours::infinite.lighter(110));
    }
}

void PlaneCanvas::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), colours::canvas);
    if (plane_.values.empty()) {
        painter.setPen(colours::faint);
        painter.drawText(rect().adjusted(12, 0, -12, 0), Qt::AlignCenter | Qt::TextWordWrap, title_);
        return;
    }
    painter.setClipRect(area());
    drawPixels(painter);
    drawShapes(painter);
    painter.setClipping(false);
    drawLabels(painter);
    drawColourBar(painter);
}

void PlaneCanvas::zoomAbout(const QPointF& place, double factor) {
    const QPointF before = partAt(place);
    viewpoint_->zoom = std::clamp(viewpoint_->zoom * factor, 0.25, 64.0);
    viewpoint_->centre += before - partAt(place);
}

void PlaneCanvas::mousePressEvent(QMouseEvent* event) {
    pressed_ = last_ = event->position();
    dragged_ = false;
}

void PlaneCanvas::mouseMoveEvent(QMouseEvent* event) {
    const QPointF now = event->position();
    emit hovered(pixelAt(now));
    dragged_ = dragged_ || (event->buttons() != Qt::NoButton && (now - pressed_).manhattanLength() > 3);
    if (event->buttons() == Qt::NoButton || !dragged_ || plane_.values.empty()) {
        return;
    }
    const QPointF from = std::exchange(last_, now);
    if (event->buttons().testFlag(Qt::RightButton)) {
        zoomAbout(pressed_, std::exp((from.y() - now.y()) / 150));
    } else if (event->buttons().testFlag(Qt::MiddleButton) || event->modifiers().testFlag(Qt::ShiftModifier) ||
               tool_ == Tool::Pan) {
        viewpoint_->centre += partAt(from) - partAt(now);
    } else if (tool_ == Tool::Window) {
        const double window = (contrast_->high - contrast_->low) * std::exp((now.x() - from.x()) / 200);
        const double level = (contrast_->high + contrast_->low) / 2 + window * (now.y() - from.y()) / 300;
        if (window > 1e-6 * std::abs(level) && window < 1e40) {
            *contrast_ = {level - window / 2, level + window / 2, contrast_->isSigned, true};
        }
    } else {
        (tool_ == Tool::Region ? viewpoint_->region : viewpoint_->line) = QLineF(partAt(pressed_), partAt(now));
    }
    update();
    emit viewChanged();
}

void PlaneCanvas::mouseReleaseEvent(QMouseEvent* event) {
    if (dragged_ || event->button() != Qt::LeftButton) {
        return;
    }
    if (tool_ == Tool::Region || tool_ == Tool::Line) {
        (tool_ == Tool::Region ? viewpoint_->region : viewpoint_->line).reset();
        emit viewChanged();
    } else if (const std::optional<QPoint> pixel = pixelAt(event->position())) {
        emit clicked(*pixel);
    }
}

void PlaneCanvas::mouseDoubleClickEvent(QMouseEvent* /*event*/) {
    dragged_ = true;
    emit resetRequested();
}

void PlaneCanvas::wheelEvent(QWheelEvent* event) {
    const int turn = event->angleDelta().y();
    if (event->modifiers().testFlag(Qt::ControlModifier)) {
        emit stepped(turn > 0 ? 1 : -1);
    } else if (!plane_.values.empty()) {
        zoomAbout(event->position(), std::pow(1.2, turn / 120.0));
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
