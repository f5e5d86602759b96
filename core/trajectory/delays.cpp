#include "core/trajectory/delays.hpp"

#include "core/base/error.hpp"
#include "core/base/text.hpp"

#include <algorithm>

namespace volute {
namespace {

/// Through the four nearest points. Past either end it goes on straight.
Point pointAt(std::span<const Point> run, double place) {
    const auto last = static_cast<double>(run.size() - 1);
    const bool inside = place >= 0 && place <= last;
    const std::size_t count = std::min<std::size_t>(inside ? 4 : 2, run.size());
    const double first = std::clamp(std::floor(place) - 1, 0.0, static_cast<double>(run.size() - count));
    Point sum{};
    for (std::size_t node = 0; node < count; ++node) {
        double weight = 1;
        for (std::size_t other = 0; other < count; ++other) {
            const auto at = static_cast<double>(other);
            weight *= other == node ? 1 : (place - first - at) / (static_cast<double>(node) - at);
        }
        sum = sum + weight * run[static_cast<std::size_t>(first) + node];
    }
    return sum;
}

void delayRun(std::span<Point> run, const std::array<PrincipalDelay, 3>& principal) {
    if (run.size() < 2) {
        return;
    }
    const std::vector<Point> planned(run.begin(), run.end());
    const bool fromCentre = std::hypot(run[0][0], run[0][1]) <= 0.01 * distance(run[0], run[1]);
    for (const PrincipalDelay& delay : principal) {
        for (std::size_t sample = 0; sample < run.size() && delay.samples != 0; ++sample) {
            const double place = static_cast<double>(sample) + delay.samples;
            const Point reached = pointAt(planned, fromCentre ? std::max(0.0, place) : place);
            run[sample] = run[sample] + dot(delay.direction, reached - planned[sample]) * delay.direction;
        }
    }
}

} // namespace

void requireAxes(const Delays& delays, std::size_t dimensions) {
    if (dimensions == 2 && !delays.isInPlane()) {
        throw refusal(text("[[delays]] has terms along z, and the trajectory is 2D"), "Give them as X:Y:XY.");
    }
}

// Jacobi's method: each rotation clears one entry off the diagonal.
std::array<PrincipalDelay, 3> principalDelays(const Delays& delays) {
    std::array<Point, 3> axes{{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
    const auto between = [&](const Point& a, const Point& b) {
        double sum = 0;
        for (std::size_t entry = 0; entry < 9; ++entry) {
            sum += a[entry / 3] * delays.at(entry / 3, entry % 3) * b[entry % 3];
        }
        return sum;
    };
    for (std::size_t sweep = 0; sweep < 24; ++sweep) {
        Point& a = axes[sweep % 3];
        Point& b = axes[(sweep + 1) % 3];
        if (const double coupling = between(a, b); std::abs(coupling) > 1e-14) {
            const double angle = std::atan(2 * coupling / (between(a, a) - between(b, b))) / 2;
            const Point rotated = std::cos(angle) * a + std::sin(angle) * b;
            b = std::cos(angle) * b - std::sin(angle) * a;
            a = rotated;
        }
    }
    const auto delayOf = [&](const Point& axis) { return PrincipalDelay{axis, between(axis, axis)}; };
    return {delayOf(axes[0]), delayOf(axes[1]), delayOf(axes[2])};
}

void applyDelays(std::span<Point> points, std::span<const std::size_t> runStart, const Delays& delays) {
    const std::array<PrincipalDelay, 3> principal = principalDelays(delays);
    const auto isWild = [](const Point& k) { return !isFinite(k) || length(k) > 4 * pi; };
    for (std::size_t run = 0; run + 1 < runStart.size(); ++run) {
        const std::span<Point> whole = points.subspan(runStart[run], runStart[run + 1] - runStart[run]);
        for (auto begin = whole.begin(); begin != whole.end();) {
            const auto end = std::find_if(begin, whole.end(), isWild);
            delayRun({begin, end}, principal);
            begin = std::find_if_not(end, whole.end(), isWild);
        }
    }
}

} // namespace volute
