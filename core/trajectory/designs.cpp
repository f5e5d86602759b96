#include "core/trajectory/designs.hpp"

namespace volute {
namespace {

Point polar(double radius, double angle) { return {radius * std::cos(angle), radius * std::sin(angle), 0}; }

Point onSphere(double z, double azimuth) {
    Point direction = polar(std::sqrt(1 - z * z), azimuth);
    direction[2] = z;
    return direction;
}

} // namespace

Point designedPoint(const TrajectoryDesign& design, double side, double readout, double sample) {
    const auto readouts = static_cast<double>(design.readouts);
    readout = design.stride > 1
                  ? static_cast<double>(static_cast<std::size_t>(readout) * design.stride % design.readouts)
                  : readout;
    const auto samples = static_cast<double>(design.samples);
    const double along = std::max(0.0, sample) / samples;
    const double throughCentre = 2 * pi * (sample - std::floor(samples / 2)) / samples;
    switch (design.kind) {
    case TrajectoryKind::Radial:
        return polar(throughCentre, pi * readout / readouts);
    case TrajectoryKind::Golden:
        return polar(throughCentre, pi * readout / std::numbers::phi);
    case TrajectoryKind::Spiral: {
        // Archimedean, with neighbouring arms 0.8 of a cell apart. Like a scanner's, it starts slowly.
        const double radius = along / std::sqrt(0.1 + 0.9 * along);
        const double turns = design.arms > 0 ? readouts / static_cast<double>(design.arms) : 1;
        return polar(pi * radius, (pi * side / 0.8 * radius * turns + 2 * pi * readout) / readouts);
    }
    case TrajectoryKind::Koosh:
        return withoutNegativeZero((pi * along) *
                                   fibonacciDirection(static_cast<std::size_t>(readout), design.readouts));
    }
    return {};
}

Point fibonacciDirection(std::size_t index, std::size_t count) {
    return onSphere(1 - static_cast<double>(2 * index + 1) / static_cast<double>(count),
                    2 * pi * static_cast<double>(index) / std::numbers::phi);
}

Point goldenMeansDirection(std::size_t index, bool wholeSphere) {
    // The real root of x³ + x = 1, and its square.
    constexpr double second = 0.6823278038280193;
    constexpr double first = second * second;
    const double height = std::fmod(static_cast<double>(index) * first, 1);
    return onSphere(wholeSphere ? 2 * height - 1 : height, 2 * pi * std::fmod(static_cast<double>(index) * second, 1));
}

Point Phyllotaxis::direction(std::size_t index) const {
    const std::size_t place = index % (spokes / interleaves);
    const std::size_t navigators = isNavigated ? interleaves : 0;
    if (isNavigated && place == 0) {
        return {0, 0, 1};
    }
    const std::size_t number = place * interleaves + index / (spokes / interleaves) + 1 - navigators;
    const double share = static_cast<double>(number * (wholeSphere ? 2 : 1)) / static_cast<double>(spokes - navigators);
    const double polarAngle = share <= 1 ? pi / 2 * std::sqrt(share) : pi - pi / 2 * std::sqrt(2 - share);
    return onSphere(std::cos(polarAngle), static_cast<double>(number) * pi * (3 - std::sqrt(5.0)));
}

TrajectoryDesign TrajectoryDesign::completedFor(std::size_t side) const {
    const auto n = static_cast<double>(side);
    const auto orElse = [](std::size_t given, double fallback) {
        return given > 0 ? given : static_cast<std::size_t>(std::ceil(fallback));
    };
    if (kind == TrajectoryKind::Koosh) {
        return {kind, orElse(readouts, pi * n * n), orElse(samples, n)};
    }
    if (kind == TrajectoryKind::Spiral) {
        const std::size_t count = orElse(readouts, std::max(16.0, n / 8));
        return {kind, count, orElse(samples, 2.5 * n * n / static_cast<double>(count))};
    }
    return {kind, orElse(readouts, pi / 2 * n), orElse(samples, 2 * n)};
}

Array<Point> makeTrajectory(const TrajectoryDesign& design, std::size_t side) {
    Array<Point> points;
    points.reserve(design.readouts * design.samples);
    for (std::size_t readout = 0; readout < design.readouts; ++readout) {
        for (std::size_t sample = 0; sample < design.samples; ++sample) {
            points.push_back(designedPoint(design, static_cast<double>(side), static_cast<double>(readout),
                                           static_cast<double>(sample)));
        }
    }
    return points;
}

} // namespace volute
