#pragma once

#include <QColor>

#include <array>

class QPainter;
class QRectF;

namespace volute::ui {

/// `Signed` is black in its middle, and the two ends of `Cyclic` meet.
enum class ColourMap : std::uint8_t { Grey, Viridis, Hot, Signed, Cyclic };

/// From 0 to 1.
QRgb shadeOf(ColourMap map, double part);

/// How values become colours.
struct Contrast {
    /// The values at the two ends of the map.
    double low = 0;
    double high = 1;
    ColourMap map = ColourMap::Grey;
    /// It then spans three decades, unless `low` is over 0.
    bool logarithmic = false;
    /// Set once the user has chosen the limits.
    bool fixed = false;

    bool operator==(const Contrast&) const = default;
    [[nodiscard]] bool isLogarithmic() const { return logarithmic && high > 0; }
    [[nodiscard]] double shownLow() const { return isLogarithmic() && low <= 0 ? high / 1000 : low; }
    /// From 0 to 1 between the limits, and beyond that outside them.
    [[nodiscard]] double partOf(double value) const;
    [[nodiscard]] double valueAt(double part) const;
};

/// Upright, with its high end at the top.
void drawColourBar(QPainter& painter, const QRectF& bar, ColourMap map);

} // namespace volute::ui
