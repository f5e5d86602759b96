#include "core/trajectory/units.hpp"

#include "core/base/statistics.hpp"
#include "core/base/text.hpp"

namespace volute {
namespace {

/// Distances in the trajectory's own unit; 0 where there is none.
struct Spacing {
    double alongReadout = 0;
    double betweenTurns = 0;
    double betweenPartitions = 0;
};

/// The median gap between distinct values, among the lowest `fraction` of them.
double typicalGap(Array<double> values, double fraction, double negligible) {
    std::ranges::sort(values);
    Array<double> gaps;
    for (std::size_t i = 1; i < values.size(); ++i) {
        if (values[i] - values[i - 1] > negligible) {
            gaps.push_back(values[i] - values[i - 1]);
        }
    }
    gaps.resize(static_cast<std::size_t>(std::ceil(fraction * static_cast<double>(gaps.size()))));
    return median(gaps);
}

Spacing measureSpacing(std::span<const Point> points, std::span<const std::size_t> runStart, double kMax) {
    Array<double> steps;
    Array<double> crossings; // of the positive x axis, away from the centre where all arms meet
    Array<double> partitions;
    bool stack = true;
    for (std::size_t run = 0; run + 1 < runStart.size(); ++run) {
        for (std::size_t i = runStart[run] + 1; i < runStart[run + 1]; ++i) {
            const Point& a = points[i - 1];
            const Point& b = points[i];
            if (!isFinite(a) || !isFinite(b) || a == b) {
                continue;
            }
            steps.push_back(distance(a, b));
            stack = stack && a[2] == b[2];
            if (partitions.empty() || partitions.back() != a[2]) {
                partitions.push_back(a[2]);
            }
            const double x = (a[1] < 0) != (b[1] < 0) ? std::lerp(a[0], b[0], a[1] / (a[1] - b[1])) : 0;
            if (x > 0.05 * kMax && std::abs(b[1] - a[1]) > std::abs(b[0] - a[0])) {
                crossings.push_back(x);
            }
        }
    }
    const double negligible = 1e-4 * kMax;
    if (!stack) {
        return {median(steps), 0, 0};
    }
    return {median(steps), crossings.size() < 8 ? 0 : typicalGap(crossings, 0.25, negligible),
            typicalGap(partitions, 1, negligible)};
}

std::size_t evenSide(double cells) {
    if (std::isnan(cells) || cells < 1.5 || cells > static_cast<double>(limits::matrixSide)) {
        throw refusal(text("no matrix is stated, and the trajectory suggests a side of {}", cells), "Give [[matrix]].");
    }
    return 2 * static_cast<std::size_t>(std::lround(cells / 2));
}

} // namespace

Extent inferMatrix(std::span<const Point> points, std::span<const std::size_t> runStart, std::size_t dimensions,
                   Units units, const std::optional<Point>& fovMm, Findings& findings) {
    Extent matrix{1, 1, 1};
    std::string basis;
    // On a matrix of one pixel, a unit's scale is 2π times its cycles per field of view, or per pixel.
    const Point twoPixels = radiansPerUnit(units, {2, 2, dimensions - 1}, fovMm).value_or(Point{});
    if (units == Units::Radians || units == Units::CyclesPerPixel || units == Units::Nyquist) {
        const Spacing spacing = measureSpacing(points, runStart, tameKMax(points, {1, 1, 1}));
        const bool byTurns = spacing.betweenTurns > 0 && spacing.betweenTurns < spacing.alongReadout;
        const double range = 2 * pi / twoPixels[0];
        matrix[0] = matrix[1] = evenSide(range / (byTurns ? spacing.betweenTurns : spacing.alongReadout));
        if (dimensions == 3) {
            matrix[2] =
                spacing.betweenPartitions > 0
                    ? static_cast<std::size_t>(std::clamp(std::round(range / spacing.betweenPartitions), 2.0, 1e4))
                    : matrix[0];
        }
        basis = byTurns ? "the gap between the spiral's turns near the centre" : "the step along a readout";
    } else {
        for (std::size_t axis = 0; axis < dimensions; ++axis) {
            Point cyclesPerFov{};
            cyclesPerFov[axis] = twoPixels[axis] / pi;
            matrix[axis] = evenSide(2 * tameKMax(points, cyclesPerFov) + 0.5);
        }
        // A round trajectory reaches its full radius along an axis only by chance.
        const std::size_t widest = std::ranges::max(matrix);
        std::ranges::replace_if(matrix, [&](std::size_t side) { return side > 1 && 10 * side >= 9 * widest; }, widest);
        basis = "twice the trajectory's reach";
    }
    findings.note("matrix-inferred", text("No matrix is stated; {} follows from {}.", describe(matrix), basis),
                  "Give [[matrix]] to choose another.");
    return matrix;
}

} // namespace volute
