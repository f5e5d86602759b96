#include "core/gating/motion.hpp"

namespace volute::gating {
namespace {

/// When a standardised curve goes from well below its mean to well above it, or back.
Curve swingsOf(const Breathing& breathing) {
    Curve swings;
    double side = breathing.depth.front() < 0 ? -1 : 1;
    for (std::size_t i = 0; i < breathing.depth.size(); ++i) {
        if (breathing.depth[i] * side < -0.3) {
            side = -side;
            swings.push_back(breathing.seconds[i]);
        }
    }
    return swings;
}

} // namespace

Breathing findBreathing(const Recording& recording, double pace, bool isBelt) {
    constexpr double slowest = 0.08;
    constexpr double fastest = 0.6;
    const double perHertz = pace * recording.step;
    // Weak directions are not raised to the strong ones' level, or the smoothest mix would win over the truest.
    const Curves steady =
        mapped<Curves>(recording.channels, [&](const Curve& curve) { return highPass(curve, 0.03 * perHertz); });
    const Curves white = whitened(steady, 0.02);
    const auto inBand = [&](const Curve& curve) {
        return highPass(lowPass(curve, fastest * perHertz), slowest * perHertz);
    };
    const auto bands = mapped<Curves>(white, inBand);
    const Matrix best = eigensystemOf(productsOf(bands, bands)).vectors;
    const Curve mix = standardised(mixed(white, best, 1).front());
    const double share = productsOf({mix}, {inBand(mix)})(0, 0).real();
    const double chance = shareByChance(recording, (fastest - slowest) * pace);

    Breathing found{recording.seconds(), standardised(lowPass(mix, 0.8 * perHertz))};
    const Curve swings = swingsOf(found);
    const std::size_t breaths = swings.empty() ? 0 : (swings.size() - 1) / 2;
    found.perMinute = breaths > 0 ? 60 * static_cast<double>(breaths) / (swings[2 * breaths] - swings[0]) : 0;
    const bool repeats =
        breaths > 0 && static_cast<double>(swings.size()) > 1.5 * slowest * pace * recording.duration();
    found.certainty = repeats ? std::clamp((share - chance) / (1 - chance), 0.0, 1.0) : 0;
    if (isBelt) {
        return productsOf({found.depth}, steady)(0, 0).real() < 0 ? inverted(std::move(found)) : found;
    }
    // A sigh or a cough must not decide it.
    const Curve tame =
        standardised(mapped<Curve>(found.depth, [](double value) { return std::clamp(value, -2.5, 2.5); }));
    const double skewness = meanOf(mapped<Curve>(tame, [](double value) { return value * value * value; }));
    found.knowsEnds = std::abs(skewness) > 0.1;
    return skewness < 0 ? inverted(std::move(found)) : found;
}

Breathing inverted(Breathing breathing) {
    std::ranges::transform(breathing.depth, breathing.depth.begin(), std::negate{});
    return breathing;
}

} // namespace volute::gating
