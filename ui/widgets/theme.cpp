#include "ui/widgets/theme.hpp"

#include "core/base/text.hpp"
#include "core/recipe/wording.hpp"

#include <QIconEngine>
#include <QPainter>
#include <QPainterPath>

#include <map>

namespace volute::ui {
namespace {

/// On a square of 24. Each stroke is a list of corners; three numbers are a circle's centre and radius.
using Strokes = std::vector<std::vector<double>>;

const std::map<std::string_view, Strokes>& drawings() {
    static const std::map<std::string_view, Strokes> all{
        {"open", {{3, 19, 3, 5, 9, 5, 11, 8, 19, 8, 19, 11}, {3, 19, 6, 11, 22, 11, 19, 19, 3, 19}}},
        {"import", {{4, 5, 20, 5, 20, 19, 4, 19, 4, 5}, {4, 10, 20, 10}, {10, 5, 10, 19}}},
        {"export", {{4, 14, 4, 20, 20, 20, 20, 14}, {12, 15, 12, 3}, {7, 8, 12, 3, 17, 8}}},
        {"undo", {{8, 5, 3, 10, 8, 15}, {3, 10, 16, 10, 19, 11.5, 20, 14.5, 19, 17.5, 16, 19, 11, 19}}},
        {"redo", {{16, 5, 21, 10, 16, 15}, {21, 10, 8, 10, 5, 11.5, 4, 14.5, 5, 17.5, 8, 19, 13, 19}}},
        {"play", {{7, 4, 20, 12, 7, 20, 7, 4}}},
        {"pause", {{8, 5, 8, 19}, {16, 5, 16, 19}}},
        {"cancel", {{6, 6, 18, 18}, {18, 6, 6, 18}}},
        {"keep", {{4, 13, 10, 19, 20, 6}}},
        {"command", {{4, 7, 10, 12, 4, 17}, {12, 18, 20, 18}}},
        {"pin", {{8, 3, 16, 3}, {9, 3, 9, 10, 6, 14, 18, 14, 15, 10, 15, 3}, {12, 14, 12, 22}}},
        {"window", {{12, 12, 8.5}, {12, 4, 12, 20}, {15, 5, 15, 19}, {18, 7, 18, 17}}},
        {"pan",
         {{12, 3, 12, 21},
          {3, 12, 21, 12},
          {9, 6, 12, 3, 15, 6},
          {9, 18, 12, 21, 15, 18},
          {6, 9, 3, 12, 6, 15},
          {18, 9, 21, 12, 18, 15}}},
        {"region", {{4, 6, 20, 6, 20, 18, 4, 18, 4, 6}}},
        {"ellipse", {{12, 12, 8}}},
        {"rotate", {{16, 3, 20, 7, 16, 11}, {20, 7, 10, 7, 6, 8.7, 4.5, 13, 6, 17.3, 10, 19, 15, 19}}},
        {"flip", {{9, 6, 9, 18, 2, 18, 9, 6}, {15, 6, 15, 18, 22, 18, 15, 6}, {12, 3, 12, 21}}},
        {"image", {{4, 4, 20, 4, 20, 20, 4, 20, 4, 4}, {12, 12, 4.5}}},
        {"beat", {{2, 13, 7, 13, 10, 4, 14, 20, 16, 13, 22, 13}}},
        {"line", {{6, 18, 18, 6}, {5, 19, 1.8}, {19, 5, 1.8}}},
        {"scan", {{12, 3, 12, 21}, {3, 12, 21, 12}, {5.6, 5.6, 18.4, 18.4}, {18.4, 5.6, 5.6, 18.4}}},
        {"warning", {{12, 3, 22, 20, 2, 20, 12, 3}, {12, 9, 12, 14}, {12, 17, 0.3}}},
        {"note", {{12, 12, 9}, {12, 11, 12, 17}, {12, 7.5, 0.3}}},
        {"error", {{12, 12, 9}, {8.5, 8.5, 15.5, 15.5}, {15.5, 8.5, 8.5, 15.5}}}};
    return all;
}

class StrokeIcon final : public QIconEngine {
public:
    StrokeIcon(const Strokes& strokes, const QColor& colour) : colour_(colour) {
        for (const std::vector<double>& stroke : strokes) {
            if (stroke.size() == 3) {
                path_.addEllipse(QPointF(stroke[0], stroke[1]), stroke[2], stroke[2]);
                continue;
            }
            path_.moveTo(stroke[0], stroke[1]);
            for (std::size_t i = 2; i < stroke.size(); i += 2) {
                path_.lineTo(stroke[i], stroke[i + 1]);
            }
        }
    }

    void paint(QPainter* painter, const QRect& rect, QIcon::Mode mode, QIcon::State /*state*/) override {
        painter->save();
        painter->setRenderHint(QPainter::Antialiasing);
        painter->translate(rect.topLeft());
        painter->scale(rect.width() / 24.0, rect.height() / 24.0);
        painter->strokePath(path_, QPen(mode == QIcon::Disabled ? colour_.darker(230) : colour_, 1.8, Qt::SolidLine,
                                        Qt::RoundCap, Qt::RoundJoin));
        painter->restore();
    }

    QPixmap pixmap(const QSize& size, QIcon::Mode mode, QIcon::State state) override {
        QPixmap picture(size);
        picture.fill(Qt::transparent);
        QPainter painter(&picture);
        paint(&painter, picture.rect(), mode, state);
        return picture;
    }

    [[nodiscard]] QIconEngine* clone() const override { return new StrokeIcon(*this); }

private:
    QPainterPath path_;
    QColor colour_;
};

} // namespace

QColor rampColour(double part) {
    constexpr std::array<Point, 4> stops{{{45, 60, 150}, {35, 140, 160}, {90, 200, 100}, {245, 240, 110}}};
    const double place = std::clamp(part, 0.0, 1.0) * (stops.size() - 1);
    const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
    const Point mixed = stops[below] + (place - static_cast<double>(below)) * (stops[below + 1] - stops[below]);
    return {static_cast<int>(mixed[0]), static_cast<int>(mixed[1]), static_cast<int>(mixed[2])};
}

QColor seriesColour(std::size_t index) {
    return QColor::fromHsv(static_cast<int>((205 + index * 137) % 360), 140, 225);
}

QIcon icon(std::string_view name) {
    const QColor plain = name == "warning" ? colours::warning : colours::ink;
    return QIcon(new StrokeIcon(drawings().at(name), name == "error" ? colours::spike : plain));
}

QString asText(std::string_view plain) { return QString::fromStdString(printable(withLabels(plain))); }

QString asSentence(const Error& error) { return asText(text("{}. {}", error.what(), error.remedy().text)).trimmed(); }

QString shortNumber(double value) { return std::isnan(value) ? QObject::tr("NaN") : QString::number(value, 'g', 4); }

void drawCaption(QPainter& painter, const QRectF& box, Qt::Alignment alignment, const QString& caption,
                 const QColor& colour) {
    if (caption.isEmpty()) {
        return;
    }
    const int flags = static_cast<int>(alignment) | Qt::TextWordWrap;
    painter.fillRect(painter.boundingRect(box, flags, caption).adjusted(-3, 0, 3, 0), QColor(0x12, 0x14, 0x1a, 200));
    painter.setPen(colour);
    painter.drawText(box, flags, caption);
}

QString asHtml(std::string_view plain) { return asText(plain).toHtmlEscaped(); }

QString legendEntry(const QColor& colour, const QString& symbol, const QString& meaning) {
    return QString("<span style='color:%1'>%2</span>&nbsp;%3&nbsp;&nbsp; ")
        .arg(colour.name(), symbol, QString(meaning).replace(' ', "&nbsp;"));
}

} // namespace volute::ui
