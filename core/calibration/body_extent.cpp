#include "core/calibration/body_extent.hpp"

#include "core/base/statistics.hpp"
#include "core/density/density.hpp"

#include <numeric>

namespace volute {
namespace {

/// The even stretch of a run that lies symmetrically about the centre of k-space.
struct Diameter {
    std::size_t first;
    std::size_t count;
    Point step; ///< in cells
};

std::optional<Diameter> diameterOf(const Trajectory& trajectory, std::size_t run) {
    constexpr double mostHalf = 40;
    const Sampling grid{.matrix = trajectory.encodedMatrix};
    const auto cellAt = [&](std::size_t position) { return grid.inCells(trajectory.used(position)); };
    const std::size_t begin = trajectory.runStart[run];
    const std::size_t count = trajectory.runStart[run + 1] - begin;
    if (count < 24) {
        return std::nullopt;
    }
    const Point middle = cellAt(begin + count / 2);
    const Point step = cellAt(begin + count / 2 + 1) - middle;
    const double centre = std::round(-fromCentre(0, count) - dot(middle, step) / (dot(step, step) + 1e-300));
    const double half = std::min({mostHalf, centre - 2, static_cast<double>(count) - 3 - centre});
    if (!isFinite(middle + step) || half < 10 || length(step) <= 0.05) {
        return std::nullopt;
    }
    const Diameter found{begin + static_cast<std::size_t>(centre - half), 2 * static_cast<std::size_t>(half) + 1, step};
    const auto isOnLine = [&](std::size_t index) {
        return distance(cellAt(found.first + index), cellAt(found.first) + static_cast<double>(index) * step) < 0.1;
    };
    const bool isStraight = isOnLine(found.count / 2) && isOnLine(found.count - 1);
    return isStraight && length(cellAt(found.first + found.count / 2)) < 1.5 ? std::optional(found) : std::nullopt;
}

/// The power of the projection, summed over the coils, at as many places as the diameter has samples.
std::vector<double> projectionOf(const Diameter& diameter, const Trajectory& trajectory, const SampleStore& samples,
                                 ThreadPool& pool) {
    const std::size_t count = diameter.count;
    Array<std::size_t> positions(count);
    std::iota(positions.begin(), positions.end(), diameter.first);
    if (!std::ranges::all_of(positions, [&](std::size_t position) { return trajectory.isUsed(position); })) {
        return {};
    }
    Array<Complex> rows = samples.scaledRows(positions, pool);
    const std::size_t coils = samples.coils();
    std::vector<Complex> waves(count);
    for (std::size_t i = 0; i < count; ++i) {
        const double share = static_cast<double>(i) / static_cast<double>(count);
        waves[i] = Complex(std::polar(1.0, 2 * pi * share));
        // This window's side lobes have under 1e-4 of the power.
        const auto window = static_cast<float>(std::pow(std::sin(pi * (share + 0.5 / static_cast<double>(count))), 4));
        std::for_each_n(&rows[i * coils], coils, [window](Complex& value) { value *= window; });
    }
    std::vector<double> power(count);
    std::vector<Complex> sums(coils);
    for (std::size_t place = 0; place < count; ++place) {
        std::ranges::fill(sums, Complex());
        for (std::size_t i = 0, turn = 0; i < count; ++i, turn += turn + place < count ? place : place - count) {
            for (std::size_t coil = 0; coil < coils; ++coil) {
                sums[coil] += plainProduct(waves[turn], rows[i * coils + coil]);
            }
        }
        std::ranges::for_each(sums, [&](Complex sum) { power[place] += squaredMagnitude(sum); });
    }
    return power;
}

/// Where the projection sinks into its noise, or under 3% of its peak. Nothing if it shows no body.
std::optional<double> reachOf(std::vector<double> power, const Point& step) {
    constexpr double blurPlaces = 1.8;
    const std::vector<double> ordered = power;
    const double peak = power.empty() ? 0 : std::ranges::max(power);
    // The noise of one coil passes 100 times its lowest tenth at one place in 40,000.
    const double level = std::max(1e-3 * peak, 100 * quantile(power, 0.1));
    double farthest = -1;
    for (std::size_t place = 0; place < ordered.size(); ++place) {
        if (ordered[place] > level) {
            farthest = std::max(farthest, static_cast<double>(std::min(place, ordered.size() - place)));
        }
    }
    if (farthest < 0 || level > 0.05 * peak) {
        return std::nullopt;
    }
    return std::max(0.0, farthest - blurPlaces) / (static_cast<double>(ordered.size()) * length(step));
}

} // namespace

BodyExtent measureBody(const Trajectory& trajectory, const SampleStore& samples, ThreadPool& pool) {
    const double slant = std::numbers::sqrt2 / 2;
    std::vector<Point> directions{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {slant, slant, 0}, {slant, -slant, 0}};
    // For each part of the scan, since slices differ, the spoke that lies best along each direction.
    const std::size_t parts = std::clamp<std::size_t>(trajectory.runs() / 100, 1, 3);
    std::map<std::pair<std::size_t, std::size_t>, std::pair<double, Diameter>> best;
    for (std::size_t run = 0; run < trajectory.runs() && trajectory.structure != Structure::Lattice; ++run) {
        const std::optional<Diameter> diameter = diameterOf(trajectory, run);
        for (std::size_t index = 0; index < directions.size() && diameter; ++index) {
            const double cosine = std::abs(dot(directions[index], diameter->step)) / length(diameter->step);
            auto& entry = best[{index, index < 3 ? run * parts / trajectory.runs() : 0}];
            entry = cosine > entry.first ? std::pair(cosine, *diameter) : entry;
        }
    }
    BodyExtent extent;
    std::vector<double> reaches;
    for (const auto& [key, entry] : best) {
        const auto& [cosine, diameter] = entry;
        const auto reach =
            cosine > 0.9 ? reachOf(projectionOf(diameter, trajectory, samples, pool), diameter.step) : std::nullopt;
        if (!reach) {
            continue;
        }
        reaches.push_back(*reach);
        const double border = (std::abs(diameter.step[0]) + std::abs(diameter.step[1]) + std::abs(diameter.step[2])) /
                              (2 * length(diameter.step));
        if (key.first < 3 && *reach > border + 0.015) {
            extent.reach[key.first] = std::max(extent.reach[key.first], *reach / cosine + 0.03);
        }
    }
    if (reaches.size() > 2) {
        extent.width = std::clamp(2.2 * std::ranges::max(reaches), 0.4, 2 * std::ranges::max(extent.reach));
    }
    return extent;
}

} // namespace volute
