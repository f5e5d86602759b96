#include "core/calibration/ghosts.hpp"

#include "core/base/statistics.hpp"
#include "core/nufft/host_nufft.hpp"

#include <map>
#include <numeric>

namespace volute {
namespace {

/// The cells on either side of the centre that the images are made from, and the matrix that holds them.
constexpr double ghostReach = 32;
constexpr std::size_t ghostSide = 64;
constexpr std::size_t ghostPhases = 128;
constexpr double widestShiftCells = 4;

double hann(double share) { return std::abs(share) < 1 ? (1 + std::cos(pi * share)) / 2 : 0; }

/// With F and B the images of the forward and the backward lines, and a phase θ between them, the power over all coils
/// is a + 2 Re(c exp(iθ)).
struct HalfImages {
    /// Along the lines, in fields of view.
    double width;
    Extent matrix{static_cast<std::size_t>(width) * ghostSide, ghostSide, 1};
    /// a = Σ |F|² + |B|² and c = Σ F conj(B), with the lines' axis fastest.
    std::vector<double> power = std::vector<double>(volumeOf(matrix));
    std::vector<std::complex<double>> product = std::vector<std::complex<double>>(volumeOf(matrix));

    [[nodiscard]] double magnitudeAt(std::size_t pixel, std::complex<double> turn) const {
        const double cross = product[pixel].real() * turn.real() - product[pixel].imag() * turn.imag();
        return std::sqrt(std::max(0.0, power[pixel] + 2 * cross));
    }
    /// Lines that lie `cells` ahead and have the opposite of `phase` differ by this, in a column of the image.
    [[nodiscard]] double angleAt(std::size_t column, double cells, double phase) const {
        return 2 * (2 * pi * cells * fromCentre(column, matrix[0]) / ghostSide + phase);
    }
};

/// `ofEdges` differentiates them twice across the lines, which also removes what a smooth phase adds.
HalfImages halfImages(Backend& backend, const Readouts& readouts, std::size_t axis, double delay, double width,
                      bool ofEdges) {
    const Sampling& sampling = readouts.sampling;
    Array<Point> points = sampling.points;
    applyDelays(points, sampling.runStart, {{delay, delay}});
    // Away from the ramps, where a delay moves all samples alike.
    const double along = std::min(ghostReach, static_cast<double>(sampling.matrix[axis]) / 4);
    const double across = std::min(ghostReach, static_cast<double>(sampling.matrix[1 - axis]) / 2);
    std::array<Array<Point>, 2> places;
    std::array<std::vector<std::pair<std::size_t, Complex>>, 2> factors;
    for (std::size_t run = 0; run < sampling.runs(); ++run) {
        for (std::size_t i = sampling.runStart[run]; i + 1 < sampling.runStart[run + 1]; ++i) {
            const Point cell = sampling.inCells(points[i]);
            const double step = sampling.inCells(points[i + 1] - points[i])[axis];
            if (const double weight = std::abs(step) * hann(cell[axis] / along) * hann(cell[1 - axis] / across);
                weight > 0) {
                const std::size_t half = step > 0 ? 0 : 1;
                places.at(half).push_back((2 * pi / ghostSide) * Point{cell[axis], cell[1 - axis], 0});
                factors.at(half).emplace_back(
                    i, (ofEdges ? std::pow(cell[1 - axis], 2) : 1) *
                           std::polar(weight, dot(points[i] - sampling.points[i], readouts.shift)));
            }
        }
    }
    HalfImages halves{width};
    std::array<Array<Complex>, 2> images;
    for (std::size_t half = 0; half < 2; ++half) {
        if (places.at(half).empty()) {
            return halves;
        }
        Array<Complex> values;
        values.reserve(readouts.coils * factors.at(half).size());
        for (std::size_t coil = 0; coil < readouts.coils; ++coil) {
            for (const auto& [sample, factor] : factors.at(half)) {
                values.push_back(readouts.values[sample * readouts.coils + coil] * factor);
            }
        }
        images.at(half) = HostNufft(backend, places.at(half), {halves.matrix, readouts.coils, 1e-3}).adjoint(values);
    }
    for (std::size_t i = 0; i < images[0].size(); ++i) {
        halves.power[i % halves.power.size()] += squaredMagnitude(images[0][i]) + squaredMagnitude(images[1][i]);
        halves.product[i % halves.power.size()] += images[0][i] * std::conj(images[1][i]);
    }
    return halves;
}

/// Whether the lines near the centre are evenly spaced, and all read equally often. Others draw ghosts of their own.
bool areEven(const Sampling& sampling, std::size_t axis) {
    std::map<long, std::size_t> lines;
    for (std::size_t run = 0; run < sampling.runs(); ++run) {
        for (std::size_t i = sampling.runStart[run]; i + 1 < sampling.runStart[run + 1]; ++i) {
            const Point cell = sampling.inCells(sampling.points[i]);
            if ((cell[axis] < 0) != (sampling.points[i + 1][axis] < 0) && std::abs(cell[1 - axis]) < ghostReach) {
                ++lines[std::lround(8 * cell[1 - axis] + 0.13)];
            }
        }
    }
    std::vector<long> gaps;
    for (auto line = lines.begin(); line != lines.end() && std::next(line) != lines.end(); ++line) {
        gaps.push_back(line->second == std::next(line)->second ? std::next(line)->first - line->first : 0);
    }
    return !gaps.empty() && 2 * std::ranges::max(gaps) < 3 * std::ranges::min(gaps);
}

/// Lines that lie between each other give images that are orthogonal in each column.
bool areInterleaved(const HalfImages& halves) {
    std::vector<std::complex<double>> sums(halves.matrix[0]);
    for (std::size_t pixel = 0; pixel < halves.product.size(); ++pixel) {
        sums[pixel % sums.size()] += halves.product[pixel];
    }
    double overlap = 0;
    std::ranges::for_each(sums, [&](std::complex<double> sum) { overlap += std::abs(sum); });
    return overlap < 0.15 * std::accumulate(halves.power.begin(), halves.power.end(), 0.0);
}

/// For each column and each phase between the halves, the sum of the magnitudes, as a share of the planned image's.
std::vector<double> magnitudeSums(const HalfImages& halves) {
    const std::size_t columns = halves.matrix[0];
    std::vector<double> sums(columns * ghostPhases);
    double planned = 1e-300;
    for (std::size_t step = 0; step < ghostPhases; ++step) {
        const std::complex<double> turn = std::polar(1.0, 2 * pi * static_cast<double>(step) / ghostPhases);
        for (std::size_t pixel = 0; pixel < halves.power.size(); ++pixel) {
            sums[pixel % columns * ghostPhases + step] += halves.magnitudeAt(pixel, turn);
            planned += step == 0 ? halves.magnitudeAt(pixel, 1) : 0;
        }
    }
    std::ranges::for_each(sums, [planned](double& sum) { sum /= planned; });
    return sums;
}

struct GhostFit {
    double cells;
    double phase;
    double gain;
};

/// Searches on ever finer grids. Where an object overlaps its ghost, a wrong phase can lower the image's sum of
/// magnitudes, but edges seldom overlap. So those decide, and the image only where they drown in noise.
GhostFit leastGhost(const HalfImages& halves, const HalfImages& edges, double widest) {
    constexpr double imageShare = 0.12;
    const std::size_t columns = halves.matrix[0];
    std::vector<double> sums = magnitudeSums(edges);
    std::ranges::transform(sums, magnitudeSums(halves), sums.begin(),
                           [](double a, double b) { return std::lerp(a, b, imageShare); });
    const auto costOf = [&](double cells, double phase) {
        double cost = 0;
        for (std::size_t column = 0; column < columns; ++column) {
            const double turns = halves.angleAt(column, cells, phase) / (2 * pi);
            const double place = (turns - std::floor(turns)) * ghostPhases;
            // On the parabola through the three nearest entries.
            const auto nearest = static_cast<std::size_t>(std::lround(place));
            const auto at = [&](std::size_t ahead) {
                return sums[column * ghostPhases + (nearest + ahead) % ghostPhases];
            };
            const double part = place - static_cast<double>(nearest);
            cost += at(0) + part * (at(1) - at(ghostPhases - 1) + part * (at(1) + at(ghostPhases - 1) - 2 * at(0))) / 2;
        }
        return cost;
    };
    std::pair<double, double> best;
    double least = costOf(0, 0);
    // A phase of a quarter turn swaps the image and its ghost, so the search stops half way there.
    double cellStep = widest / 80;
    double phaseStep = pi / 32;
    for (int reach = 80, round = 0; round < 4; ++round, reach = 4, cellStep /= 4, phaseStep /= 4) {
        const auto [cells, phase] = best;
        const int phases = round == 0 ? 8 : reach;
        for (int i = -reach; i <= reach; ++i) {
            for (int j = -phases; j <= phases; ++j) {
                const std::pair tried(cells + i * cellStep, phase + j * phaseStep);
                if (const double cost = costOf(tried.first, tried.second); cost < least) {
                    least = cost;
                    best = tried;
                }
            }
        }
    }
    return {best.first, best.second, costOf(0, 0) - least};
}

/// A quarter turn more swaps the image and its ghost. After a large correction, the object belongs in the middle.
double unswapped(const HalfImages& halves, double phase) {
    std::array<double, 2> energies{};
    for (std::size_t pixel = 0; pixel < halves.power.size(); ++pixel) {
        const bool isOuter = std::abs(fromCentre(pixel / halves.matrix[0], ghostSide)) > ghostSide / 4.0;
        energies.at(isOuter ? 1 : 0) += std::pow(halves.magnitudeAt(pixel, std::polar(1.0, 2 * phase)), 2);
    }
    return std::abs(phase) > 0.25 && energies[1] > 1.3 * energies[0] ? phase - std::copysign(pi / 2, phase) : phase;
}

} // namespace

std::optional<std::size_t> alternatingAxis(std::span<const Point> steps) {
    for (const std::size_t axis : {0, 1}) {
        double forwards = 0;
        double backwards = 0;
        double across = 0;
        for (const Point& step : steps) {
            (step[axis] > 0 ? forwards : backwards) += std::abs(step[axis]);
            across += std::abs(step[1 - axis]);
        }
        if (std::min(forwards, backwards) > 0.5 * std::max(forwards, backwards) && across < 0.2 * forwards) {
            return axis;
        }
    }
    return std::nullopt;
}

std::optional<GhostEstimate> estimateGhost(Backend& backend, const Readouts& readouts, std::size_t axis) {
    const Sampling& sampling = readouts.sampling;
    std::vector<double> speeds;
    for (std::size_t i = 0; i + 1 < sampling.points.size(); ++i) {
        if (std::abs(sampling.points[i][axis]) < pi / 4) {
            speeds.push_back(std::abs(sampling.inCells(sampling.points[i + 1] - sampling.points[i])[axis]));
        }
    }
    const double cellsPerSample = median(speeds);
    if (cellsPerSample == 0 || !areEven(sampling, axis)) {
        return std::nullopt;
    }
    const double width = cellsPerSample < 0.55 ? 2 : 1;
    const auto imagesAt = [&](double delay, bool ofEdges) {
        return halfImages(backend, readouts, axis, delay, width, ofEdges);
    };
    const HalfImages planned = imagesAt(0, false);
    if (!areInterleaved(planned)) {
        return std::nullopt;
    }
    const auto [cells, phase, gain] = leastGhost(planned, imagesAt(0, true), widestShiftCells);
    double change = 0;
    double energy = 0;
    for (std::size_t pixel = 0; pixel < planned.power.size(); ++pixel) {
        const double after =
            planned.magnitudeAt(pixel, std::polar(1.0, planned.angleAt(pixel % planned.matrix[0], cells, phase)));
        change += std::pow(after - planned.magnitudeAt(pixel, 1), 2);
        energy += after * after;
    }
    // Once more on the moved points, which also bring the phase that a scanner's shift leaves.
    double delay = cells / cellsPerSample;
    delay += leastGhost(imagesAt(delay, false), imagesAt(delay, true), widestShiftCells / 16).cells / cellsPerSample;
    const HalfImages settled = imagesAt(delay, false);
    return GhostEstimate{delay, unswapped(settled, leastGhost(settled, imagesAt(delay, true), 0).phase),
                         std::sqrt(change / energy), gain};
}

} // namespace volute
