#include "core/base/statistics.hpp"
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

/// Contrast changes the signal's level and how much a breath shows in it, so both are then taken from the breaths
/// nearby.
Curve withoutUptake(Curve depth, const Curve& strength, double perHertz) {
    const auto [weakest, strongest] =
        std::ranges::minmax(strength.empty() ? Curve(1) : lowPass(strength, 0.05 * perHertz));
    if (strongest - weakest < 0.2) {
        return depth;
    }
    depth = highPass(depth, 0.07 * perHertz);
    const Curve power = lowPass(mapped<Curve>(depth, [](double value) { return value * value; }), 0.05 * perHertz);
    std::ranges::transform(depth, power, depth.begin(),
                           [least = 0.01 * meanOf(power) + 1e-300](double value, double near) {
                               return value / std::sqrt(std::max(least, near));
                           });
    return depth;
}

/// The median over single breaths, so that a sigh or a held breath has only one vote.
double skewnessOf(const Breathing& breathing, const Curve& swings) {
    const auto at = [&](double seconds) {
        return breathing.depth.begin() +
               (std::ranges::lower_bound(breathing.seconds, seconds) - breathing.seconds.begin());
    };
    const auto skewness = [](Curve part) {
        return meanOf(mapped<Curve>(standardised(std::move(part)), [](double value) { return value * value * value; }));
    };
    Curve votes;
    for (std::size_t swing = 0; swing + 2 < swings.size(); ++swing) {
        votes.push_back(skewness({at(swings[swing]), at(swings[swing + 2])}));
    }
    return votes.empty() ? skewness(breathing.depth) : median(votes);
}

/// From 0 for the swings of noise to 1 for breaths of one length.
double regularityOf(const Curve& swings) {
    Curve lengths(swings.size() - 2);
    std::transform(swings.begin() + 2, swings.end(), swings.begin(), lengths.begin(), std::minus{});
    const double mean = meanOf(lengths);
    const double variation =
        std::sqrt(meanOf(mapped<Curve>(lengths, [&](double length) { return std::pow(length / mean - 1, 2); })));
    return std::clamp((0.3 - variation) / 0.2, 0.0, 1.0);
}

} // namespace

Breathing findBreathing(const Recording& recording, double pace, bool isBelt) {
    constexpr double slowest = 0.08;
    constexpr double fastest = 0.6;
    const double perHertz = pace * recording.step;
    // Weak directions are not raised to the strong ones' level, or the smoothest mix would win over the truest.
    const auto steady =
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

    Breathing found{recording.seconds(),
                    standardised(withoutUptake(lowPass(mix, 0.8 * perHertz), recording.strength, perHertz))};
    const Curve swings = swingsOf(found);
    const std::size_t breaths = swings.empty() ? 0 : (swings.size() - 1) / 2;
    found.perMinute = breaths > 0 ? 60 * static_cast<double>(breaths) / (swings[2 * breaths] - swings[0]) : 0;
    const bool repeats =
        breaths > 0 && static_cast<double>(swings.size()) > 1.5 * slowest * pace * recording.duration();
    found.certainty = repeats ? std::clamp((share - chance) / (1 - chance), 0.0, 1.0) : 0;
    // With few coils, no mix is free of the heart. Then regular breaths that stand above the noise will do.
    if (repeats && breaths >= 3 && found.perMinute < 60 * fastest * pace && share > std::max(0.15, 2 * chance)) {
        found.certainty = std::max(found.certainty, 0.6 * regularityOf(swings));
    }
    if (isBelt) {
        return productsOf({found.depth}, steady)(0, 0).real() < 0 ? inverted(std::move(found)) : found;
    }
    const double skewness = skewnessOf(found, swings);
    found.knowsEnds = std::abs(skewness) > 0.1;
    return skewness < 0 ? inverted(std::move(found)) : found;
}

Breathing inverted(Breathing breathing) {
    std::ranges::transform(breathing.depth, breathing.depth.begin(), std::negate{});
    return breathing;
}

} // namespace volute::gating
