#include "core/methods/held_out.hpp"

#include "core/base/random.hpp"
#include "core/base/text.hpp"
#include "core/density/density.hpp"
#include "core/network/image_frame.hpp"

#include <numeric>

namespace volute {
namespace {

constexpr std::size_t oneIn = 10;
constexpr std::size_t wantedStretches = 60;
constexpr std::size_t leastStretches = 8;
/// In cells. Neighbours on a readout predict each other, so a shorter stretch would hardly be unseen.
constexpr double shortestStretch = 6;
/// Without the centre, an image is no longer like the one that is wanted. Over k-max.
constexpr double keptCentre = 0.05;
/// The bands part where Gaussians of these widths fall, over k-max.
constexpr std::array bandWidths{0.2, 0.5};
/// How far strengths are expected to differ: the whole's from 1, and a part's from the whole's.
constexpr double wholeSpread = 0.3;
constexpr double partSpread = 0.15;
/// Of the held samples' energy. A loss below it cannot be seen, however certain it is.
constexpr double leastLoss = 1e-3;

/// Where each stretch ends. A step of more than two cells is a new readout.
Array<std::size_t> stretchEnds(std::span<const Point> points, const Extent& matrix) {
    const Sampling grid{.matrix = matrix};
    const auto stepTo = [&](std::size_t sample) { return length(grid.inCells(points[sample] - points[sample - 1])); };
    double path = 0;
    for (std::size_t sample = 1; sample < points.size(); ++sample) {
        path += std::min(stepTo(sample), 2.0);
    }
    const double longest = std::max(shortestStretch, path / (oneIn * wantedStretches));
    Array<std::size_t> ends;
    double along = 0;
    for (std::size_t sample = 1; sample < points.size(); ++sample) {
        along += stepTo(sample);
        if (along > longest || stepTo(sample) > 2) {
            ends.push_back(sample);
            along = 0;
        }
    }
    ends.push_back(points.size());
    return ends;
}

Measurement subsetOf(const Measurement& whole, Array<std::size_t> samples) {
    const auto of = [&]<class Values>(const Values& values) {
        return values.empty() ? Values() : mapped<Values>(samples, [&](std::size_t sample) { return values[sample]; });
    };
    Measurement part{of(whole.points), of(whole.weights), of(whole.seconds), whole.coils};
    part.rows = [&whole, inWhole = std::move(samples)](std::span<const std::size_t> own, std::size_t firstCoil,
                                                       std::size_t lanes, Complex* out) {
        whole.rows(mapped<Array<std::size_t>>(own, [&](std::size_t sample) { return inWhole[sample]; }), firstCoil,
                   lanes, out);
    };
    return part;
}

Extent regionsOf(const Extent& matrix) { return dimensionsOf(matrix) == 2 ? Extent{3, 3, 1} : Extent{2, 2, 2}; }

/// For each place along an axis, a region's share of it. Shares change in a line from one region's middle to the next.
Array<float> sharesAlong(std::size_t side, std::size_t regions, std::size_t region) {
    Array<float> shares(side);
    for (std::size_t place = 0; place < side; ++place) {
        const double among =
            (static_cast<double>(place) + 0.5) / static_cast<double>(side) * static_cast<double>(regions + 1) - 1;
        const double apart =
            std::abs(std::clamp(among, 0.0, static_cast<double>(regions - 1)) - static_cast<double>(region));
        shares[place] = static_cast<float>(std::max(0.0, 1 - apart));
    }
    return shares;
}

/// Calls visit(voxel, share) for all voxels.
template <class Visit> void forRegion(const Extent& matrix, std::size_t region, const Visit& visit) {
    const Extent regions = regionsOf(matrix);
    const Extent place = placeIn(regions, region);
    const Array<float> alongX = sharesAlong(matrix[0], regions[0], place[0]);
    const Array<float> alongY = sharesAlong(matrix[1], regions[1], place[1]);
    std::size_t voxel = 0;
    for (const float z : sharesAlong(matrix[2], regions[2], place[2])) {
        for (const float y : alongY) {
            std::ranges::for_each(alongX, [&](float x) { visit(voxel++, x * y * z); });
        }
    }
}

std::string describeRegion(const Extent& matrix, std::size_t region) {
    const Extent regions = regionsOf(matrix);
    const Extent place = placeIn(regions, region);
    std::vector<std::string> along;
    for (std::size_t axis = 0; axis < dimensionsOf(matrix); ++axis) {
        const bool isLast = place[axis] + 1 == regions[axis];
        along.push_back(text("{} {}", std::array{"low", "middle", "high"}.at(isLast ? 2 : place[axis]),
                             std::string_view("xyz")[axis]));
    }
    return "in the region at " + join(along, " and ");
}

/// What one part of the change does to the held samples. With the misfit r, the change d and the part p, each stretch
/// has Re pᴴ r and Re pᴴ d. Stretches are independent, and the samples of one are not.
class Evidence {
public:
    explicit Evidence(std::size_t stretches) : sums_(stretches) {}

    void add(std::size_t stretch, Complex part, Complex misfit, Complex change) {
        sums_[stretch][0] += double{part.real()} * misfit.real() + double{part.imag()} * misfit.imag();
        sums_[stretch][1] += double{part.real()} * change.real() + double{part.imag()} * change.imag();
    }

    /// Σ pᴴ (a r + b d)
    [[nodiscard]] double sumOf(double a, double b) const {
        return std::transform_reduce(sums_.begin(), sums_.end(), 0.0, std::plus{},
                                     [=](const auto& own) { return a * own[0] + b * own[1]; });
    }

    /// The share of the change that fits best, drawn towards `expected` as far as it is uncertain.
    [[nodiscard]] double strength(double expected, double spread) const {
        const auto [best, error] = estimate();
        return expected + (best - expected) * spread * spread / (spread * spread + error * error);
    }

    /// ‖r - d‖ exceeds ‖r‖ exactly if the best share is under a half. This is by how many standard errors it is, or 0
    /// if the squares differ by less than `least`.
    [[nodiscard]] double loss(double least) const {
        const auto [best, error] = estimate();
        return sumOf(-2, 1) > least ? (0.5 - best) / error : 0;
    }

private:
    /// The best share, and its standard error by the jackknife, which is large if a few stretches decide.
    [[nodiscard]] std::pair<double, double> estimate() const {
        const double size = sumOf(0, 1);
        const double best = size > 0 ? sumOf(1, 0) / size : 1;
        double squares = 1e-6;
        for (const auto& [withMisfit, withChange] : sums_) {
            squares += size > std::max(withChange, 0.0)
                           ? std::pow((withMisfit - best * withChange) / (size - withChange), 2)
                           : 1e6;
        }
        return {best, std::sqrt(squares)};
    }

    std::vector<std::array<double, 2>> sums_;
};

} // namespace

std::optional<HeldOut> holdOut(const Measurement& measurement, const Extent& matrix) {
    HeldOut split;
    split.kMax = measurement.kMax();
    const Array<std::size_t> ends = stretchEnds(measurement.points, matrix);
    Array<std::size_t> kept;
    Array<std::size_t> held;
    Random random(1);
    std::size_t chosen = 0;
    for (std::size_t stretch = 0, sample = 0; stretch < ends.size(); ++stretch) {
        // At random within each ten, so that no period of the trajectory is met.
        chosen = stretch % oneIn == 0 ? stretch + static_cast<std::size_t>(oneIn * random.uniform()) : chosen;
        for (; sample < ends[stretch]; ++sample) {
            const bool isHeld = stretch == chosen && length(measurement.points[sample]) > keptCentre * split.kMax;
            (isHeld ? held : kept).push_back(sample);
        }
        split.stretches += held.size() > split.stretchOf.size() ? 1 : 0;
        split.stretchOf.resize(held.size(), static_cast<std::uint32_t>(split.stretches - 1));
    }
    if (split.stretches < leastStretches) {
        return std::nullopt;
    }
    split.kept = subsetOf(measurement, std::move(kept));
    split.held = subsetOf(measurement, std::move(held));
    return split;
}

Strengths strengthsOf(const HeldOut& split, LinearOperator& held, const Array<Complex>& image,
                      const Array<Complex>& change) {
    Backend& backend = held.backend();
    const Extent& matrix = held.domain().matrix;
    const std::size_t lanes = held.range().lanes;
    const std::size_t count = split.held.points.size();
    const auto samplesOf = [&](const Array<Complex>& values) {
        return backend.download(held.applied(backend.upload(values)));
    };
    const Array<Complex> changed = samplesOf(change);
    Array<Complex> misfit = samplesOf(image);
    double missed = 0;
    for (std::size_t block = 0; block < misfit.size() / (count * lanes); ++block) {
        forEachStretch(split.held.rows, count, block * lanes, lanes,
                       [&](std::size_t first, std::span<const Complex> values) {
                           for (std::size_t i = 0; i < values.size(); ++i) {
                               Complex& value = misfit[(block * count + first) * lanes + i];
                               value = std::sqrt(split.held.weights[first + i / lanes]) * values[i] - value;
                               missed += squaredMagnitude(value);
                           }
                       });
    }
    const auto evidenceOf = [&](const Array<Complex>& part, const std::function<double(double)>& shareAt) {
        Evidence evidence(split.stretches);
        for (std::size_t row = 0; row < part.size() / lanes; ++row) {
            const auto share = static_cast<float>(shareAt(length(split.held.points[row % count]) / split.kMax));
            for (std::size_t i = row * lanes; i < (row + 1) * lanes; ++i) {
                evidence.add(split.stretchOf[row % count], share * part[i], misfit[i], changed[i]);
            }
        }
        return evidence;
    };

    const double least = leastLoss * split.held.energy();
    const auto all = [](double /*radius*/) { return 1.0; };
    const Evidence whole = evidenceOf(changed, all);
    const double overall = whole.strength(1, wholeSpread);
    const double left = missed + whole.sumOf(-2, 1);
    const double wholeLoss = whole.loss(least);
    Strengths strengths{.kMax = split.kMax, .gainDb = left > 0 ? 10 * std::log10(missed / left) : 0, .loss = wholeLoss};
    const auto judge = [&](const Evidence& evidence, const std::string& where) {
        // Where the whole loses about as clearly, it is the better thing to name.
        if (const double loss = evidence.loss(least); loss > strengths.loss) {
            strengths.loss = loss;
            strengths.lostIn = wholeLoss > 0.7 * loss ? "" : where;
        }
        return evidence.strength(overall, partSpread);
    };
    const auto below = [](std::size_t border, double radius) {
        return border == 0
                   ? 0
                   : std::exp(border == Strengths::bands ? 0 : -std::pow(radius / bandWidths.at(border - 1), 2) / 2);
    };
    for (std::size_t band = 0; band < Strengths::bands; ++band) {
        strengths.inBands.at(band) =
            judge(evidenceOf(changed, [&](double radius) { return below(band + 1, radius) - below(band, radius); }),
                  text("in {} k-space", std::array{"inner", "middle", "outer"}.at(band)));
    }
    Array<Complex> part(change.size());
    for (std::size_t region = 0; region < volumeOf(regionsOf(matrix)); ++region) {
        forRegion(matrix, region, [&](std::size_t voxel, float share) { part[voxel] = share * change[voxel]; });
        strengths.inRegions.push_back(judge(evidenceOf(samplesOf(part), all), describeRegion(matrix, region)) -
                                      overall);
    }
    return strengths;
}

void applyStrengths(Backend& backend, const Strengths& strengths, const Extent& matrix, Array<Complex>& change) {
    if (std::ranges::min(strengths.inBands) + std::ranges::min(strengths.inRegions) >= 1) {
        return;
    }
    Array<float> extra(change.size());
    for (std::size_t region = 0; region < strengths.inRegions.size(); ++region) {
        forRegion(matrix, region,
                  [&, own = static_cast<float>(strengths.inRegions[region])](std::size_t voxel, float share) {
                      extra[voxel] += share * own;
                  });
    }
    const auto strengthAt = [&](std::size_t band, std::size_t voxel) {
        return std::clamp(static_cast<float>(strengths.inBands.at(band)) + extra[voxel], 0.0F, 1.0F);
    };
    // All of it at the outer band's strength, and then what lies below each border by the difference.
    Array<Complex> result(change.size());
    for (std::size_t voxel = 0; voxel < result.size(); ++voxel) {
        result[voxel] = strengthAt(Strengths::bands - 1, voxel) * change[voxel];
    }
    for (std::size_t band = 0; band < bandWidths.size(); ++band) {
        const Array<Complex> below = smoothed(backend, change, matrix, 1 / (bandWidths.at(band) * strengths.kMax));
        for (std::size_t voxel = 0; voxel < result.size(); ++voxel) {
            result[voxel] += (strengthAt(band, voxel) - strengthAt(band + 1, voxel)) * below[voxel];
        }
    }
    change = std::move(result);
}

} // namespace volute
