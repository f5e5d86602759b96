#include "ui/widgets/colour_map.hpp"

#include "core/base/types.hpp"
#include "ui/widgets/theme.hpp"

#include <QPainter>

namespace volute::ui {
namespace {

using Shades = std::array<QRgb, 511>;

/// Through evenly spaced stops.
Shades blended(const std::vector<Point>& stops) {
    Shades shades{};
    for (std::size_t index = 0; index < shades.size(); ++index) {
        const double place = static_cast<double>(index * (stops.size() - 1)) / (shades.size() - 1);
        const std::size_t below = std::min(static_cast<std::size_t>(place), stops.size() - 2);
        const Point mixed = stops[below] + (place - static_cast<double>(below)) * (stops[below + 1] - stops[below]);
        shades[index] = qRgb(qRound(mixed[0]), qRound(mixed[1]), qRound(mixed[2]));
    }
    return shades;
}

} // namespace

QRgb shadeOf(ColourMap map, double part) {
    static const std::array all{blended({{0, 0, 0}, {255, 255, 255}}),
                                blended({{68, 1, 84},
                                         {71, 45, 123},
                                         {59, 82, 139},
                                         {44, 114, 142},
                                         {33, 145, 140},
                                         {40, 174, 128},
                                         {94, 201, 98},
                                         {173, 220, 48},
                                         {253, 231, 37}}),
                                blended({{0, 0, 0}, {150, 20, 20}, {240, 110, 10}, {255, 210, 60}, {255, 255, 235}}),
                                blended({{110, 170, 255}, {0, 0, 0}, {255, 190, 110}}),
                                blended({{215, 105, 120},
                                         {190, 135, 45},
                                         {115, 160, 65},
                                         {20, 170, 160},
                                         {65, 150, 225},
                                         {170, 120, 210},
                                         {215, 105, 120}})};
    constexpr double last = std::tuple_size_v<Shades> - 1;
    const Shades& shades = all[static_cast<std::size_t>(map)];
    return shades[static_cast<std::size_t>(part > 0 ? std::min(part, 1.0) * last + 0.5 : 0)];
}

double Contrast::partOf(double value) const {
    return isLogarithmic() ? std::log(std::max(value, 1e-300) / shownLow()) / std::log(high / shownLow())
                           : (value - low) / (high - low);
}

double Contrast::valueAt(double part) const {
    return isLogarithmic() ? shownLow() * std::pow(high / shownLow(), part) : low + part * (high - low);
}

void drawColourBar(QPainter& painter, const QRectF& bar, ColourMap map) {
    constexpr int stops = 24;
    QLinearGradient shades(bar.bottomLeft(), bar.topLeft());
    for (int stop = 0; stop <= stops; ++stop) {
        const double part = static_cast<double>(stop) / stops;
        shades.setColorAt(part, shadeOf(map, part));
    }
    painter.save();
    painter.setPen(colours::grid);
    painter.setBrush(shades);
    painter.drawRect(bar);
    painter.restore();
}

} // namespace volute::ui
