#include "ui/widgets/plot.hpp"

#include "ui/widgets/theme.hpp"

#include <QPainter>

#include <cmath>

#include <QMouseEvent>
#include <ranges>

namespace volute::ui {

double roundStep(double limit) {
    const double power = std::pow(10, std::floor(std::log10(limit)));
    return power * (limit >= 5 * power ? 5 : std::min(2.0, std::floor(limit / power + 1e-9)));
}

std::vector<double> ticksBetween(double low, double high, double step) {
    std::vector<double> ticks;
    for (int tick = 0; tick < 40 && (std::ceil(low / step) + tick) * step <= high; ++tick) {
        ticks.push_back((std::ceil(low / step) + tick) * step + 0.0);
    }
    return ticks;
}

Plot::Plot(const char* name, QString xTitle, QString yTitle, Scale scale)
    : xTitle_(std::move(xTitle)), yTitle_(std::move(yTitle)), scale_(scale) {
    setObjectName(name);
    setMinimumSize(150, 90);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
    setMouseTracking(true);
}

void Plot::setCurves(std::vector<Curve> curves, std::vector<Guide> guides) {
    curves_ = std::move(curves);
    std::erase_if(curves_, [](const Curve& curve) { return curve.points.empty(); });
    dragged_ = guides.size() == guides_.size() ? dragged_ : std::nullopt;
    if (!dragged_) {
        guides_ = std::move(guides);
        fitRange();
    }
    update();
}

void Plot::setTitles(const QString& xTitle, const QString& yTitle) {
    xTitle_ = xTitle;
    yTitle_ = yTitle;
}

void Plot::setPlaceholder(const QString& text) {
    placeholder_ = text;
    update();
}

std::vector<QStringList> Plot::table() const {
    std::vector<QStringList> rows{{tr("curve"), xTitle_, yTitle_}};
    for (const Curve& curve : curves_) {
        for (const QPointF& point : curve.points) {
            rows.push_back({curve.name, QString::number(point.x(), 'g', 9), QString::number(point.y(), 'g', 9)});
        }
    }
    return rows;
}

double Plot::heightOf(double value) const { return scale_ == Scale::Linear ? value : std::log10(value); }

QRectF Plot::area() const { return QRectF(rect()).adjusted(52, 20, -8, -18); }

QTransform Plot::toScreen() const {
    const double across = area().width() / range_.width();
    const double up = area().height() / range_.height();
    return {across, 0, 0, -up, area().left() - range_.left() * across, area().bottom() + range_.top() * up};
}

QPointF Plot::placeOf(const QPointF& point) const { return toScreen().map(QPointF(point.x(), heightOf(point.y()))); }

void Plot::fitRange() {
    QPointF low(qInf(), qInf());
    QPointF high = -low;
    const auto take = [&](double x, double value) {
        const double y = std::isfinite(heightOf(value)) ? heightOf(value) : qQNaN();
        low = {std::fmin(low.x(), x), std::fmin(low.y(), y)};
        high = {std::fmax(high.x(), x), std::fmax(high.y(), y)};
    };
    for (const Curve& curve : curves_) {
        std::ranges::for_each(curve.points, [&](const QPointF& point) { take(point.x(), point.y()); });
    }
    for (const Guide& guide : guides_) {
        take(guide.orientation == Qt::Vertical && guide.draggable ? guide.at : qQNaN(),
             guide.orientation == Qt::Horizontal ? guide.at : qQNaN());
    }
    if (!(low.y() <= high.y())) {
        low.ry() = high.ry() = 0;
    }
    constexpr double mostDecades = 7;
    low.ry() = scale_ == Scale::Linear ? low.y() : std::max(low.y(), high.y() - mostDecades);
    // A curve that is level but for rounding is drawn as level.
    const double size = scale_ == Scale::Linear ? std::max(-low.y(), high.y()) : 1;
    const double least = size > 0 ? 0.1 * size : 0.5;
    const double margin = high.y() - low.y() > 1e-4 * size ? 0.06 * (high.y() - low.y()) : least;
    range_ = {QPointF(low.x(), low.y() - margin),
              QPointF(high.x() > low.x() ? high.x() : low.x() + 1, high.y() + margin)};
}

void Plot::drawAxes(QPainter& painter) const {
    const QRectF box = area();
    const bool isLinear = scale_ == Scale::Linear;
    const double limit = range_.height() * 45 / std::max(box.height(), 90.0);
    std::vector<double> heights =
        ticksBetween(range_.top(), range_.bottom(), isLinear ? roundStep(limit) : std::max(1.0, roundStep(limit)));
    if (!isLinear && heights.size() < 2) {
        const double low = std::pow(10, range_.top());
        const double high = std::pow(10, range_.bottom());
        heights = ticksBetween(low, high, roundStep((high - low) / 2));
        std::ranges::for_each(heights, [](double& value) { value = std::log10(value); });
    }
    for (const double y : heights) {
        const double at = toScreen().map(QPointF(0, y)).y();
        painter.setPen(colours::grid);
        painter.drawLine(QPointF(box.left(), at), QPointF(box.right(), at));
        painter.setPen(colours::faint);
        painter.drawText(QRectF(0, at - 9, box.left() - 4, 18), Qt::AlignRight | Qt::AlignVCenter,
                         QString::number(isLinear ? y : std::pow(10, y)));
    }
    const double titleWidth = painter.fontMetrics().horizontalAdvance(xTitle_);
    const bool counts = std::ranges::all_of(curves_.front().points,
                                            [](const QPointF& point) { return point.x() == std::floor(point.x()); });
    painter.setPen(colours::faint);
    for (const double x : ticksBetween(range_.left(), range_.right(),
                                       std::max(counts ? 1.0 : 0, roundStep(range_.width() * 110 / box.width())))) {
        if (const double at = toScreen().map(QPointF(x, 0)).x(); at < box.right() - titleWidth - 20) {
            painter.drawText(QRectF(at - 40, box.bottom(), 80, 18), Qt::AlignCenter, QString::number(x));
        }
    }
    painter.drawText(QRectF(box.left(), box.bottom(), box.width(), 18), Qt::AlignRight | Qt::AlignVCenter, xTitle_);
    painter.setPen(colours::ink);
    painter.drawText(QPointF(6, box.top() - 6), yTitle_);
    double right = box.right();
    for (const auto& curve : std::views::reverse(curves_)) {
        const double left = right - painter.fontMetrics().horizontalAdvance(curve.name);
        if (curve.inLegend && !curve.name.isEmpty() && left > painter.fontMetrics().horizontalAdvance(yTitle_) + 14) {
            painter.setPen(curve.colour);
            painter.drawText(QPointF(left, box.top() - 6), curve.name);
            right = left - 10;
        }
    }
}

// A long curve keeps its lowest and highest point in each column of pixels, so that no spike is lost.
void Plot::drawCurve(QPainter& painter, const Curve& curve) const {
    const QRectF area = this->area();
    const QTransform toScreen = this->toScreen();
    if (curve.style == Style::Dots) {
        for (const QPointF& point : curve.points) {
            painter.fillRect(QRect(placeOf(point).toPoint() - QPoint(1, 1), QSize(2, 2)), curve.colour);
        }
        return;
    }
    QPolygonF line;
    const auto flush = [&] {
        painter.setPen(QPen(curve.colour, curve.style == Style::Bold ? 2 : 1,
                            curve.style == Style::Dashed ? Qt::DashLine : Qt::SolidLine));
        line.size() == 1 ? painter.drawEllipse(line.front(), 1.5, 1.5) : painter.drawPolyline(line);
        line.clear();
    };
    int markedColumn = -1;
    int inColumn = 0;
    for (const QPointF& point : curve.points) {
        const double x = toScreen.map(QPointF(point.x(), 0)).x();
        if (!std::isfinite(point.y())) {
            flush();
            if (std::exchange(markedColumn, qRound(x)) != qRound(x)) {
                painter.fillRect(QRect(qRound(x) - 1, qRound(area.top()), 3, qRound(area.height())),
                                 std::isnan(point.y()) ? colours::notANumber : colours::infinite);
            }
            continue;
        }
        const double height = heightOf(point.y());
        const QPointF at(x, std::isfinite(height) ? std::min(area.bottom(), toScreen.map(QPointF(0, height)).y())
                                                  : area.bottom());
        inColumn = !line.empty() && std::floor(x) == std::floor(line.back().x()) ? inColumn + 1 : 1;
        if (inColumn > 2) {
            QPointF& before = line[line.size() - 2];
            const auto [top, bottom] = std::minmax({before.y(), line.back().y(), at.y()});
            before.setY(top);
            line.back() = {x, bottom};
        } else {
            line << at;
        }
    }
    flush();
}

void Plot::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), colours::canvas);
    QFont small = font();
    small.setPointSizeF(0.9 * small.pointSizeF());
    painter.setFont(small);
    if (curves_.empty()) {
        painter.setPen(colours::faint);
        painter.drawText(rect().adjusted(8, 0, -8, 0), Qt::AlignCenter | Qt::TextWordWrap, placeholder_);
        return;
    }
    drawAxes(painter);
    painter.setRenderHint(QPainter::Antialiasing, curves_.size() <= 4);
    for (const bool bold : {false, true}) {
        for (const Curve& curve : curves_) {
            if ((curve.style == Style::Bold) == bold) {
                drawCurve(painter, curve);
            }
        }
    }
    painter.setRenderHint(QPainter::Antialiasing, false);
    for (const Guide& guide : guides_) {
        const QPointF at = placeOf({guide.at, guide.at});
        const QLineF line = guide.orientation == Qt::Vertical ? QLineF(at.x(), area().top(), at.x(), area().bottom())
                                                              : QLineF(area().right(), at.y(), area().left(), at.y());
        painter.setPen(QPen(guide.colour, 1, guide.draggable ? Qt::SolidLine : Qt::DashLine));
        painter.drawLine(line);
        if (guide.draggable) {
            painter.fillRect(QRectF(line.p1() - QPointF(3, 3), QSizeF(7, 7)), guide.colour);
        }
    }
}

std::optional<std::size_t> Plot::guideNear(const QPointF& place) const {
    std::optional<std::size_t> nearest;
    double least = 7;
    for (std::size_t index = 0; index < guides_.size() && !curves_.empty(); ++index) {
        const Guide& guide = guides_[index];
        const QPointF away = placeOf({guide.at, guide.at}) - place;
        if (const double gap = std::abs(guide.orientation == Qt::Vertical ? away.x() : away.y());
            guide.draggable && gap < least) {
            least = gap;
            nearest = index;
        }
    }
    return nearest;
}

void Plot::mousePressEvent(QMouseEvent* event) {
    if (event->button() != Qt::LeftButton || curves_.empty()) {
        return;
    }
    dragged_ = guideNear(event->position());
    if (!dragged_) {
        emit picked(toScreen().inverted().map(event->position()).x());
    }
}

void Plot::mouseMoveEvent(QMouseEvent* event) {
    const std::optional<std::size_t> index = dragged_ ? dragged_ : guideNear(event->position());
    if (!index) {
        unsetCursor();
        return;
    }
    Guide& guide = guides_[*index];
    setCursor(guide.orientation == Qt::Vertical ? Qt::SplitHCursor : Qt::SplitVCursor);
    if (dragged_) {
        const QPointF at = toScreen().inverted().map(event->position());
        guide.at = guide.orientation == Qt::Vertical ? at.x() : at.y();
        update();
        emit guideMoved(*index, guide.at, false);
    }
}

void Plot::mouseReleaseEvent(QMouseEvent* /*event*/) {
    if (const std::optional<std::size_t> index = std::exchange(dragged_, std::nullopt)) {
        emit guideMoved(*index, guides_[*index].at, true);
    }
}

} // namespace volute::ui
