#include "core/data/image.hpp"

#include "core/base/statistics.hpp"

namespace volute {

std::optional<double> Image::frameSeconds() const {
    const Axes all = axes.expanded().arranged({AxisKind::Heart, AxisKind::Breathing, AxisKind::Frame});
    const bool isTimed = !all.empty() && (all.front().kind == AxisKind::Heart || all.front().kind == AxisKind::Frame);
    return isTimed ? all.front().step() : std::nullopt;
}

Array<float> Image::realValues(std::span<const Complex> some) const {
    return mapped<Array<float>>(some, [this](Complex value) {
        if (part == ImagePart::Real) {
            return value.real();
        }
        return part == ImagePart::Phase ? std::arg(value) : std::abs(value);
    });
}

double Image::displayWhite() const {
    auto magnitudes = mapped<Array<float>>(values, [](Complex value) { return std::abs(value); });
    for (const double fraction : {0.999, 1.0}) {
        if (const double white = quantile(magnitudes, fraction); white > 0) {
            return white;
        }
    }
    return 1;
}

} // namespace volute
