#include "ui/scan/signal_map_view.hpp"

#include "ui/widgets/theme.hpp"

#include <QMouseEvent>
#include <QPainter>

namespace volute::ui {
namespace {

using Mark = SignalMap::Mark;

QColor colourOf(Mark mark) {
    return std::array{QColor(), QColor(0x70, 0x74, 0x7a), colours::boundary, colours::spike, colours::notANumber}.at(
        static_cast<std::size_t>(mark));
}

/// Dim, so that the marks stand out.
QColor shadeOfLevel(double part) { return rampColour(part).darker(210); }

/// A mark is at least three pixels each way, however many readouts there are.
QRect placeOf(std::size_t cell, const SignalMap& map, const QRectF& area) {
    const QSizeF size(area.width() / static_cast<double>(map.columns), area.height() / static_cast<double>(map.coils));
    const std::size_t coil = cell / map.columns;
    return QRectF(area.topLeft() + QPointF(static_cast<double>(cell % map.columns) * size.width(),
                                           static_cast<double>(coil) * size.height()),
                  size.expandedTo({3, 3}))
        .toAlignedRect();
}

} // namespace

SignalMapView::SignalMapView(Document& document, QWidget* parent) : QWidget(parent), document_(document) {
    setObjectName("signalMap");
    setMinimumSize(200, 90);
    setToolTip(tr("Each readout's largest value in each coil, over three decades. Click one to plot it."));
    connect(&document, &Document::inspectionChanged, this, qOverload<>(&QWidget::update));
}

QRectF SignalMapView::area() const { return QRectF(rect()).adjusted(56, 22, -24, -19); }

void SignalMapView::drawLabels(QPainter& painter, const Inspection& inspection) const {
    const std::vector<Readout>& readouts = inspection.prepared->scan.readouts;
    const QRectF side(0, area().top(), area().left() - 4, area().height());
    const QRectF below(area().left(), area().bottom(), area().width(), 18);
    painter.drawText(side, Qt::AlignRight | Qt::AlignTop, tr("coil 0"));
    painter.drawText(side, Qt::AlignRight | Qt::AlignBottom,
                     inspection.signal.coils > 1 ? QString::number(inspection.signal.coils - 1) : QString());
    // A flat list is one readout, which is cut where the trajectory jumps.
    const bool isFlat = readouts.size() == 1;
    painter.drawText(below, Qt::AlignLeft | Qt::AlignBottom,
                     isFlat ? tr("stretch 0 to %1").arg(inspection.prepared->trajectory.runs() - 1)
                            : tr("readout %1 to %2").arg(readouts.front().fileIndex).arg(readouts.back().fileIndex));
    const QRectF bar(area().right() + 8, area().top(), 9, area().height());
    QLinearGradient shades(bar.bottomLeft(), bar.topLeft());
    for (int stop = 0; stop <= 3; ++stop) {
        shades.setColorAt(stop / 3.0, shadeOfLevel(stop / 3.0));
    }
    painter.fillRect(bar, shades);
    painter.drawText(QRectF(0, 2, width() - 4, 18), Qt::AlignRight, QString::number(inspection.signal.largest, 'g', 2));
    painter.drawText(below.adjusted(0, 0, 20, 0), Qt::AlignRight | Qt::AlignBottom,
                     QString::number(inspection.signal.largest / 1000, 'g', 2));
    double left = area().left();
    for (const auto& [mark, name] : {std::pair(Mark::NonFinite, tr("not finite")),
                                     {Mark::Spike, tr("spike")},
                                     {Mark::Empty, tr("empty")},
                                     {Mark::DeadCoil, tr("dead coil")}}) {
        if (std::ranges::count(inspection.signal.cells, mark, &SignalMap::Cell::mark) == 0) {
            continue;
        }
        painter.setPen(colourOf(mark).lighter(105));
        painter.drawText(QPointF(left, 16), "■ " + name);
        left += painter.fontMetrics().horizontalAdvance(name) + 28;
    }
}

void SignalMapView::paintEvent(QPaintEvent* /*event*/) {
    QPainter painter(this);
    painter.fillRect(rect(), colours::canvas);
    painter.setPen(colours::faint);
    const auto& inspection = document_.inspection();
    if (!inspection || inspection->signal.cells.empty()) {
        painter.drawText(rect(), Qt::AlignCenter, tr("No samples have been read."));
        return;
    }
    const SignalMap& map = inspection->signal;
    QImage levels(static_cast<int>(map.columns), static_cast<int>(map.coils), QImage::Format_RGB32);
    std::ranges::transform(map.cells, reinterpret_cast<QRgb*>(levels.bits()), [&](const SignalMap::Cell& cell) {
        return shadeOfLevel(cell.largest > 0 ? 1 + std::log10(cell.largest / map.largest) / 3 : 0).rgb();
    });
    painter.drawImage(area(), levels);
    for (const Mark mark : {Mark::DeadCoil, Mark::Empty, Mark::Spike, Mark::NonFinite}) {
        for (std::size_t cell = 0; cell < map.cells.size(); ++cell) {
            if (map.cells[cell].mark == mark) {
                painter.fillRect(placeOf(cell, map, area()), colourOf(mark));
            }
        }
    }
    drawLabels(painter, *inspection);
}

void SignalMapView::mousePressEvent(QMouseEvent* event) {
    const auto& inspection = document_.inspection();
    if (event->button() != Qt::LeftButton || !inspection || inspection->signal.cells.empty() ||
        !area().contains(event->position())) {
        return;
    }
    const SignalMap& map = inspection->signal;
    const auto indexAt = [](double part, std::size_t count) {
        return std::min(count - 1, static_cast<std::size_t>(part * static_cast<double>(count)));
    };
    const std::size_t coil = indexAt((event->position().y() - area().top()) / area().height(), map.coils);
    std::size_t chosen =
        coil * map.columns + indexAt((event->position().x() - area().left()) / area().width(), map.columns);
    for (std::size_t cell = coil * map.columns; cell < (coil + 1) * map.columns; ++cell) {
        if (map.cells[cell].mark > map.cells[chosen].mark &&
            placeOf(cell, map, area()).adjusted(-2, 0, 2, 0).contains(event->pos())) {
            chosen = cell;
        }
    }
    document_.select(Document::Selection{map.cells[chosen].position, coil, map.cells[chosen].mark >= Mark::Spike});
}

} // namespace volute::ui
