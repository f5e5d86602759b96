#include "core/trajectory/third_column.hpp"

#include "core/base/statistics.hpp"
#include "core/base/text.hpp"

namespace volute {
namespace {

/// The column against the in-plane radius, without the points that are not finite or far out in either.
struct Scatter {
    Array<std::pair<double, double>> points;
    double lowest = 0;
    double highest = 0;
    double widest = 0;

    explicit Scatter(const Array<Point>& trajectory) {
        Array<double> thirds;
        Array<double> radii;
        // A spread of the points is enough. The stride is prime, so it keeps step with no readout.
        forEachOfSpread(trajectory.size(), [&](std::size_t i) {
            if (const Point& k = trajectory[i]; isFinite(k)) {
                thirds.push_back(k[2]);
                radii.push_back(std::hypot(k[0], k[1]));
                points.emplace_back(radii.back(), k[2]);
            }
        });
        lowest = quantile(thirds, 0.002);
        highest = quantile(thirds, 0.998);
        widest = quantile(radii, 0.998);
        std::erase_if(points,
                      [&](const auto& p) { return p.first > widest || p.second < lowest || p.second > highest; });
    }

    /// The share of the column's variance that the in-plane radius explains. Weights follow the radius; the kz
    /// of a hemisphere takes every value at each radius.
    [[nodiscard]] double explainedByRadius() const {
        constexpr std::size_t bins = 32;
        std::array<double, bins> sums{};
        std::array<double, bins> counts{};
        double mean = 0;
        for (const auto& [radius, value] : points) {
            const std::size_t bin =
                widest > 0 ? std::min(bins - 1, static_cast<std::size_t>(radius / widest * bins)) : 0;
            sums[bin] += value;
            counts[bin] += 1;
            mean += value / static_cast<double>(points.size());
        }
        double total = 0;
        for (const auto& point : points) {
            total += std::pow(point.second - mean, 2);
        }
        double between = 0;
        for (std::size_t bin = 0; bin < bins; ++bin) {
            between += counts[bin] > 0 ? counts[bin] * std::pow(sums[bin] / counts[bin] - mean, 2) : 0;
        }
        return total > 0 ? between / total : 0;
    }
};

bool constantAlongReadouts(const Scan& scan, double slack) {
    std::size_t changes = 0;
    for (const Readout& readout : scan.readouts) {
        const auto points = std::span(scan.trajectory).subspan(readout.first, readout.samples);
        changes += static_cast<std::size_t>(std::ranges::count_if(
            points, [&](const Point& k) { return std::abs(k[2] - points[points.size() / 2][2]) > slack; }));
    }
    return changes <= scan.sampleCount() / 100;
}

ThirdColumnReading infer(const Scan& scan, bool& doubtful) {
    using enum ThirdColumn;
    const auto constant = [](double value) {
        return ThirdColumnReading{Ignore, text("it is {} throughout, so the scan is 2D", value)};
    };
    if (std::ranges::all_of(scan.trajectory, [](const Point& k) { return k[2] == 0; })) {
        return constant(0);
    }
    const Scatter scatter(scan.trajectory);
    const double span = scatter.highest - scatter.lowest;
    // A kz that small is round-off, but weights may be on any scale above that of cos(π/2).
    const bool mayBeWeights = scatter.lowest >= 0 && span > 0.01 * scatter.highest && span > 1e-14 * scatter.widest &&
                              scatter.explainedByRadius() > 0.3;
    if (span <= 1e-6 * std::abs(scatter.highest) || (span <= 1e-4 * scatter.widest && !mayBeWeights)) {
        return constant(std::abs(scatter.highest) <= 1e-4 * scatter.widest ? 0.0 : scatter.highest);
    }
    if (constantAlongReadouts(scan, 1e-4 * span)) {
        return {Kz, "it is constant along each readout and differs between them: a stack"};
    }
    if (scatter.lowest < -0.02 * scatter.highest) {
        return {Kz, text("it runs from {} to {}, and weights are not negative", scatter.lowest, scatter.highest)};
    }
    const double explained = scatter.explainedByRadius();
    doubtful = explained > 0.3 && explained < 0.5;
    return {
        explained > 0.4 ? Weights : Kz,
        text("it is not negative, and the in-plane radius explains {}% of its variance", std::round(100 * explained))};
}

} // namespace

ThirdColumnReading readThirdColumn(const Scan& scan, ThirdColumn requested, const std::optional<Extent>& statedMatrix,
                                   Findings& findings) {
    using enum ThirdColumn;
    if (scan.trajectoryColumns < 3) {
        if (requested == Kz || requested == Weights) {
            throw refusal(text("[[third-column]] is {}, but the trajectory has two columns", nameOf(requested)),
                          "Leave [[third-column]] out.");
        }
        return {};
    }
    if (requested != Auto) {
        return {requested, text("set by [[third-column]]")};
    }
    bool doubtful = false;
    ThirdColumnReading reading = infer(scan, doubtful);
    if (doubtful && statedMatrix) {
        reading.meaning = dimensionsOf(*statedMatrix) == 3 ? Kz : Weights;
        reading.evidence += "; the matrix is " + describe(*statedMatrix);
    }
    const std::string taken = reading.meaning == Ignore ? "is ignored" : "is taken as " + nameOf(reading.meaning);
    const std::string message = text("The trajectory's third column {}: {}.", taken, reading.evidence);
    if (doubtful) {
        findings.warn("third-column-guessed", message, "Set [[third-column]] to kz, weights or ignore.");
    } else {
        findings.note("third-column", message);
    }
    return reading;
}

} // namespace volute
