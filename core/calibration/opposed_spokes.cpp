#include "core/base/thread_pool.hpp"
#include "core/calibration/delay_estimation.hpp"
#include "core/compute/linear_algebra.hpp"

#include <algorithm>

namespace volute {
namespace {

/// Samples on either side of the centre that a profile is made from, and its points for each of them.
constexpr std::size_t halfLength = 48;
constexpr std::size_t profilePoints = 4 * halfLength;
constexpr std::size_t mostPairs = 128;
/// Spokes further than this from opposite see different projections.
constexpr double widestAngle = 0.25;

struct Spoke {
    std::size_t first; ///< in the flat list
    std::size_t count;
    double centre; ///< where it passes k = 0, in samples from `first`
    double angle;
};

/// The part of a run round the centre, if it is straight, even, and passes through.
std::optional<Spoke> spokeOf(const Sampling& sampling, std::size_t index) {
    const std::span<const Point> run = sampling.run(index);
    const auto nearest = static_cast<std::size_t>(std::ranges::min_element(run, {}, length) - run.begin());
    const std::size_t half = std::min({halfLength, nearest, run.size() - 1 - nearest});
    if (half < 8) {
        return std::nullopt;
    }
    const std::span<const Point> part = run.subspan(nearest - half, 2 * half + 1);
    const Point step = (0.5 / static_cast<double>(half)) * (part.back() - part.front());
    const double centre = -dot(part.front(), step) / dot(step, step);
    for (std::size_t i = 0; i < part.size(); ++i) {
        if (!(distance(part[i], (static_cast<double>(i) - centre) * step) < 0.1 * length(step))) {
            return std::nullopt;
        }
    }
    return Spoke{sampling.runStart[index] + nearest - half, part.size(), centre, std::atan2(step[1], step[0])};
}

/// Adds weight · Σ y[s] exp(i sign (s - centre) x) to [point][coil], for x from -π to π.
void addProfile(const Readouts& readouts, const Spoke& spoke, double sign, double weight,
                std::vector<Complex>& profile) {
    for (std::size_t sample = 0; sample < spoke.count; ++sample) {
        const double rate = sign * (static_cast<double>(sample) - spoke.centre);
        const Wide phaseStep = std::polar(1.0, rate * 2 * pi / profilePoints);
        Wide wave = std::polar(weight, -rate * pi);
        for (std::size_t point = 0; point < profilePoints; ++point, wave *= phaseStep) {
            for (std::size_t coil = 0; coil < readouts.coils; ++coil) {
                profile[point * readouts.coils + coil] +=
                    plainProduct(Complex(wave), readouts.values[(spoke.first + sample) * readouts.coils + coil]);
            }
        }
    }
}

/// In radians for each unit of x, of Σ forward · conj(backward) over the coils.
double phaseSlope(const std::vector<Complex>& forward, const std::vector<Complex>& backward) {
    std::vector<Wide> cross(profilePoints);
    for (std::size_t i = 0; i < forward.size(); ++i) {
        cross[i * profilePoints / forward.size()] += Wide(forward[i]) * std::conj(Wide(backward[i]));
    }
    Wide slope;
    for (std::size_t point = 1; point < profilePoints; ++point) {
        slope += cross[point] * std::conj(cross[point - 1]);
    }
    return std::arg(slope) * profilePoints / (2 * pi);
}

/// A delay of τ gives a spoke's profile the phase -τx, and its opposite's +τx. The opposite is interpolated between the
/// nearest spoke on either side, since a small turn of an object off the centre looks like a shift.
std::optional<double> delayAlong(const Readouts& readouts, const std::vector<Spoke>& spokes, const Spoke& spoke) {
    std::array<const Spoke*, 2> nearest{};
    std::array<double, 2> gaps{widestAngle, widestAngle};
    for (const Spoke& other : spokes) {
        const double gap = std::remainder(other.angle - spoke.angle - pi, 2 * pi);
        for (const std::size_t side : {0, 1}) {
            if ((side == 0 ? gap : -gap) > -1e-5 && std::abs(gap) < gaps[side]) {
                gaps[side] = std::abs(gap) + 1e-12;
                nearest[side] = &other;
            }
        }
    }
    if (nearest[0] == nullptr || nearest[1] == nullptr) {
        return std::nullopt;
    }
    std::vector<Complex> forward(profilePoints * readouts.coils);
    std::vector<Complex> backward(forward.size());
    addProfile(readouts, spoke, 1, 1, forward);
    addProfile(readouts, *nearest[0], -1, gaps[1] / (gaps[0] + gaps[1]), backward);
    addProfile(readouts, *nearest[1], -1, gaps[0] / (gaps[0] + gaps[1]), backward);
    return -phaseSlope(forward, backward) / 2;
}

} // namespace

std::optional<DelayEstimate> delaysFromOpposedSpokes(const Readouts& readouts, ThreadPool& pool) {
    std::vector<Spoke> spokes;
    for (std::size_t run = 0; run < readouts.sampling.runs() && dimensionsOf(readouts.sampling.matrix) == 2; ++run) {
        if (const auto spoke = spokeOf(readouts.sampling, run)) {
            spokes.push_back(*spoke);
        }
    }
    std::vector<std::optional<double>> delays(std::min(spokes.size(), mostPairs));
    const auto tried = [&](std::size_t index) -> const Spoke& { return spokes[index * spokes.size() / delays.size()]; };
    pool.run(delays.size(), [&](std::size_t index, std::size_t /*worker*/) {
        delays[index] = delayAlong(readouts, spokes, tried(index));
    });

    // The delay along the direction n is nᵀ D n.
    Matrix design{0, 3};
    Matrix found{0, 1};
    for (std::size_t index = 0; index < delays.size(); ++index) {
        if (const std::optional<double> delay = delays[index]) {
            const double c = std::cos(tried(index).angle);
            const double s = std::sin(tried(index).angle);
            design.entries.insert(design.entries.end(), {c * c, s * s, 2 * c * s});
            found.entries.emplace_back(*delay);
            design.rows = ++found.rows;
        }
    }
    if (found.rows < 6) {
        return std::nullopt;
    }
    const Matrix normal = product(adjointOf(design), design);
    const std::vector<double> eigenvalues = eigensystemOf(normal).values;
    if (eigenvalues.back() < 0.1 * eigenvalues.front()) {
        return std::nullopt;
    }
    const Matrix terms = product(pseudoInverse(normal, 0), product(adjointOf(design), found));
    const Matrix explained = product(design, terms);
    double squares = 0;
    for (std::size_t row = 0; row < found.rows; ++row) {
        squares += std::norm(explained(row, 0) - found(row, 0));
    }
    return DelayEstimate{{{terms(0, 0).real(), terms(1, 0).real(), terms(2, 0).real()}},
                         std::sqrt(squares / static_cast<double>(found.rows - 3) / eigenvalues.back())};
}

} // namespace volute
