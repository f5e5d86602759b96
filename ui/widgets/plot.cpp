#include "ui/widgets/plot.hpp"

#include "ui/widgets/theme.hpp"

#include <QPainter>

#include <cmath>

#include <ranges>

namespace volute::ui {

double roundStep(double limit) {
    const double power = std::pow(10, std::floor(std::log10(limit)));
    return power * (limit >= 5 * power ? 5 : std::min(2.0, std::floor(limit / power + 1e-9)));
}

Plot::Plot(QString xTitle, QString yTitle, Scale scale)
    : xTitle_(std::move(xTitle)), yTitle_(std::move(yTitle)), scale_(scale) {
    setMinimumSize(150, 90);
    setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Expanding);
}

void Plot::setCurves(std::vector<Curve> curves, std::optional<double> markedX) {
    curves_ = std::move(curves);
    markedX_ = markedX;
    update();
}

void Plot::setTitles(const QString& xTitle, const QString& yTitle) {
    xTitle_ = xTitle;
    yTitle_ = yTitle;
}

double Plot::heightOf(double value) const { return scale_ == Scale::Linear ? value : std::log10(value); }

QRectF Plot::range() const {
    QPointF low(qInf(), qInf());
    QPointF high = -low;
    for (const Curve& curve : curves_) {
        for (const QPointF& point : curve.points) {
            const double y = std::isfinite(heightOf(point.y())) ? heightOf(point.y()) : qQNaN();
            low = {std::fmin(low.x(), point.x()), std::fmin(low.y(), y)};
            high = {std::fmax(high.x(), point.x()), std::fmax(high.y(), y)};
        }
    }
    if (!(low.y() <= high.y())) {
        low.ry() = high.ry() = 0;
    }
    constexpr double mostDecades = 7;
    low.ry() = scale_ == Scale::Linear ? low.y() : std::max(low.y(), high.y() - mostDecades);
    const double margin = high.y() > low.y() ? 0.06 * (high.y() - low.y()) : std::max(0.5, 0.1 * std::abs(high.y()));
    return {QPointF(low.x(), low.y() - margin),
            QPointF(high.x() > low.x() ? high.x() : low.x() + 1, high.y() + margin)};
}

void Plot::drawAxes(QPainter& painter, const QRectF& range, const QRectF& area, const QTransform& toScreen) const {
    const auto forTicks = [](double low, double high, double step, const auto& draw) {
        for (int tick = 0; tick < 40 && (std::ceil(low / step) + tick) * step <= high; ++tick) {
            draw((std::ceil(low / step) + tick) * step + 0.0);
        }
    };
    const double step = roundStep(range.height() * 45 / std::max(area.height(), 90.0));
    // Enough digits to tell neighbouring ticks apart.
    const double largest = scale_ == Scale::Linear ? std::max(-range.top(), range.bottom()) : 1;
    const double fewest = scale_ == Scale::Linear ? 3 : 2; // with 2, a tick at 100 would read 1e+02
    const int digits = static_cast<int>(std::clamp(std::ceil(std::log10(largest / step)) + 1, fewest, 6.0));
    forTicks(range.top(), range.bottom(), step, [&](double y) {
        const double at = toScreen.map(QPointF(0, y)).y();
        painter.setPen(colours::grid);
        painter.drawLine(QPointF(area.left(), at), QPointF(area.right(), at));
        painter.setPen(colours::faint);
        painter.drawText(QRectF(0, at - 9, area.left() - 4, 18), Qt::AlignRight | Qt::AlignVCenter,
                         QString::number(scale_ == Scale::Linear ? y : std::pow(10, y), 'g', digits));
    });
    const double titleWidth = painter.fontMetrics().horizontalAdvance(xTitle_);
    forTicks(range.left(), range.right(), std::max(1.0, roundStep(range.width() * 110 / area.width())), [&](double x) {
        if (const double at = toScreen.map(QPointF(x, 0)).x(); at < area.right() - titleWidth - 20) {
            painter.drawText(QRectF(at - 40, area.bottom() + 1, 80, 18), Qt::AlignCenter, QString::number(x));
        }
    });
    painter.drawText(QRectF(area.left(), area.bottom() + 1, area.width(), 18), Qt::AlignRight | Qt::AlignVCenter,
                     xTitle_);
    painter.setPen(colours::ink);
    painter.drawText(QPointF(6, area.top() - 6), yTitle_);
    double right = area.right();
    for (const auto& curve : std::views::reverse(curves_)) {
        right -= curve.name.isEmpty() ? 0 : painter.fontMetrics().horizontalAdvance(curve.name) + 10;
        painter.setPen(curve.colour);
        painter.drawText(QPointF(right + 10, area.top() - 6), curve.name);
    }
}

// A long curve keeps its lowest and highest point in each column of pixels, so that no spike is lost.
void Plot::drawCurve(QPainter& painter, const Curve& curve, const QRectF& area, const QTransform& toScreen) const {
    QPolygonF line;
    const auto flush = [&] {
        painter.setPen(QPen(curve.colour, curve.bold ? 2 : 1));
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
    if (curves_.empty() || curves_.front().points.empty()) {
        painter.setPen(colours::faint);
        painter.drawText(rect().adjusted(8, 0, -8, 0), Qt::AlignCenter | Qt::TextWordWrap, placeholder_);
        return;
    }
    const QRectF area = QRectF(rect()).adjusted(56, 22, -8, -19);
    const QRectF shown = range();
    const double across = area.width() / shown.width();
    const double up = area.height() / shown.height();
    const QTransform toScreen(across, 0, 0, -up, area.left() - shown.left() * across, area.bottom() + shown.top() * up);
    drawAxes(painter, shown, area, toScreen);
    if (markedX_) {
        const double x = toScreen.map(QPointF(*markedX_, 0)).x();
        painter.setPen(QPen(colours::selection, 1, Qt::DashLine));
        painter.drawLine(QPointF(x, area.top()), QPointF(x, area.bottom()));
    }
    painter.setRenderHint(QPainter::Antialiasing, curves_.size() <= 4);
    for (const bool bold : {false, true}) {
        for (const Curve& curve : curves_) {
            if (curve.bold == bold) {
                drawCurve(painter, curve, area, toScreen);
            }
        }
    }
}

} // namespace volute::ui
