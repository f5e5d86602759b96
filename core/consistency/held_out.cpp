#include "core/consistency/held_out.hpp"

#include <numeric>

namespace volute::consistency {
namespace {

using Stencil = Predictor::Stencil;
constexpr std::size_t most = Predictor::mostNeighbours;

/// Samples d cells apart correlate by about exp(-2π² σ² d²), for a body whose power falls off with this σ in fields of
/// view.
constexpr double bodyDeviation = 0.25;
/// Keeps the weights small where neighbours nearly coincide.
constexpr float nugget = 2e-3F;
/// A probe whose neighbours leave more of its power open is not used.
constexpr float mostVariance = 0.03F;

/// Samples sorted into boxes, from each of which a probe takes one neighbour.
class Boxes {
public:
    Boxes(const Centre& centre, const Placement& placement)
        : centre_(centre), placement_(placement), flat_(centre.dimensions == 2),
          perCell_(placement.width / (flat_ ? 0.5 : 0.6)), half_(static_cast<long>((centre.radius + 2) * perCell_) + 3),
          side_(2 * half_ + 1), start_(static_cast<std::size_t>(side_ * side_ * (flat_ ? 1 : side_)) + 2),
          members_(placement.cells.size()) {
        // Counting keeps each box in the order of the runs, and sorting by group first makes a group one stretch.
        Array<std::uint32_t> order(members_.size());
        std::iota(order.begin(), order.end(), 0);
        if (!std::ranges::is_sorted(placement.groups)) {
            std::ranges::stable_sort(order, {}, [&](std::uint32_t sample) { return groupOf(sample); });
        }
        const auto boxes = mapped<Array<long>>(placement.cells, [&](const Point& cell) { return boxOf(cell); });
        std::ranges::for_each(boxes, [&](long box) { start_[box + 2] += box < 0 ? 0 : 1; });
        std::partial_sum(start_.begin(), start_.end(), start_.begin());
        for (const std::uint32_t sample : order) {
            if (boxes[sample] >= 0) {
                members_[start_[boxes[sample] + 1]++] = sample;
            }
        }
    }

    void surround(Stencil& stencil) const {
        const long middle = boxOf(placement_.cells[stencil.sample]);
        if (middle < 0 || groupOf(stencil.sample) == noGroup) {
            return;
        }
        const long across = flat_ ? 5 : 3;
        for (long near = 0; near < (flat_ ? 25 : 27); ++near) {
            const long x = near % across - across / 2;
            const long y = near / across % across - across / 2;
            const long z = flat_ ? 0 : near / 9 - 1;
            if (x * x + y * y < 8) {
                take(middle + x + side_ * (y + side_ * z), stencil);
            }
        }
    }

private:
    [[nodiscard]] std::uint32_t groupOf(std::uint32_t sample) const {
        return placement_.groups.empty() ? 0 : placement_.groups[sample];
    }

    /// -1 unless it has boxes all round.
    [[nodiscard]] long boxOf(const Point& cell) const {
        long box = 0;
        for (std::size_t axis = centre_.dimensions; axis-- > 0;) {
            const double place = cell[axis] * perCell_ + static_cast<double>(half_) + 0.5;
            if (place < 2 || place >= static_cast<double>(side_ - 2)) {
                return -1;
            }
            box = box * side_ + static_cast<long>(place);
        }
        return box;
    }

    void take(long box, Stencil& stencil) const {
        std::span<const std::uint32_t> members(members_.data() + start_[box], members_.data() + start_[box + 1]);
        if (!placement_.groups.empty()) {
            const std::uint32_t own = groupOf(stencil.sample);
            members = std::ranges::equal_range(members, own == onlyPredicted ? 0 : own, {},
                                               [&](std::uint32_t sample) { return groupOf(sample); });
        }
        // Any one of them, so that the neighbours come from all over the scan.
        const std::uint64_t drawn = ((stencil.sample * 0x9e3779b1ULL + box) * 0xbf58476d1ce4e5b9ULL) >> 32U;
        for (std::size_t tried = 0, at = drawn * members.size() >> 32U; tried < members.size(); ++tried) {
            if (centre_.samples[members[at]].run != centre_.samples[stencil.sample].run) {
                stencil.neighbours[stencil.count++] = members[at];
                return;
            }
            at = at + 1 < members.size() ? at + 1 : 0;
        }
    }

    const Centre& centre_;
    const Placement& placement_;
    bool flat_;
    double perCell_;
    long half_;
    long side_;
    Array<std::uint32_t> start_;
    Array<std::uint32_t> members_;
};

/// Solves (K + nugget) w = k. The probe is the last row of the Cholesky factor, which then ends in its variance.
void solveWeights(const Centre& centre, const Placement& placement, Stencil& stencil) {
    using Column = std::array<float, most + 1>;
    const std::size_t count = stencil.count;
    const std::size_t rows = (count + 4) / 4 * 4; // whole vectors
    const double scale = std::sqrt(2.0 / 16) * pi * bodyDeviation * placement.width;
    std::array<Column, 3> places{};
    for (std::size_t row = 0; row < count; ++row) {
        const Point apart = scale * (placement.cells[stencil.neighbours[row]] - placement.cells[stencil.sample]);
        for (std::size_t axis = 0; axis < 3; ++axis) {
            places[axis][row] = static_cast<float>(apart[axis]);
        }
    }
    std::array<Column, most + 1> factor;
    for (std::size_t column = 0; column <= count; ++column) {
        for (std::size_t first = column / 4 * 4; first < rows; first += 4) {
            std::array<float, 4> part{};
            for (std::size_t i = 0; i < 4; ++i) {
                const auto along = [&](const Column& axis) {
                    return (axis[first + i] - axis[column]) * (axis[first + i] - axis[column]);
                };
                // (1 + x / 16)⁻¹⁶ is close to exp(-x), and is a covariance too.
                float power = 1 / (1 + along(places[0]) + along(places[1]) + along(places[2]));
                power *= power;
                power *= power;
                power *= power;
                part[i] = power * power;
            }
            for (std::size_t earlier = 0; earlier < column; ++earlier) {
                for (std::size_t i = 0; i < 4; ++i) {
                    part[i] -= factor[earlier][column] * factor[earlier][first + i];
                }
            }
            std::ranges::copy(part, &factor[column][first]);
        }
        Column& own = factor[column];
        stencil.variance = own[column];
        own[column] += nugget;
        const float inverse = 1 / std::sqrt(own[column]);
        std::for_each(own.begin() + column / 4 * 4, own.begin() + rows, [inverse](float& entry) { entry *= inverse; });
    }
    const auto runOf = [&](std::uint32_t sample) { return static_cast<long>(centre.samples[sample].run); };
    float squares = 0;
    float foreign = 0;
    for (std::size_t column = count; column-- > 0;) {
        float sum = factor[column][count];
        for (std::size_t row = column + 1; row < count; ++row) {
            sum -= factor[column][row] * stencil.weights[row];
        }
        const float weight = stencil.weights[column] = sum / factor[column][column];
        squares += weight * weight;
        const bool isFar =
            6 * std::abs(runOf(stencil.neighbours[column]) - runOf(stencil.sample)) > std::ssize(centre.runs);
        foreign += isFar ? weight * weight : 0;
    }
    stencil.gain = 1 + squares;
    stencil.foreign = squares > 0 ? foreign / squares : 0;
    stencil.radius = static_cast<float>(length(placement.cells[stencil.sample]));
}

/// Returns the mean power of the neighbours, by the size of their weights.
float predict(const Stencil& stencil, std::span<const Complex> values, std::span<Complex> out) {
    std::ranges::fill(out, Complex());
    float power = 0;
    for (std::size_t i = 0; i < stencil.count; ++i) {
        const float weight = stencil.weights[i];
        const Complex* row = &values[stencil.neighbours[i] * out.size()];
        float own = 0;
        for (std::size_t coil = 0; coil < out.size(); ++coil) {
            out[coil] += weight * row[coil];
            own += row[coil].real() * row[coil].real() + row[coil].imag() * row[coil].imag();
        }
        power += weight * weight * own;
    }
    return power;
}

double noiseOf(const Centre& centre) { return std::reduce(centre.noise.begin(), centre.noise.end()); }

} // namespace

template <class Work> void Predictor::forEachProbe(const Work& work) const {
    const auto task = [&](std::size_t begin, std::size_t end) {
        for (std::size_t probe = begin; probe < end; ++probe) {
            work(probe);
        }
    };
    pool_->runRanges(stencils_.size(), task, 32);
}

Predictor::Predictor(const Centre& centre, const Placement& placement, std::span<const std::uint32_t> probes,
                     ThreadPool& pool)
    : centre_(&centre), pool_(&pool),
      stencils_(mapped<Array<Stencil>>(probes, [](std::uint32_t sample) { return Stencil{sample}; })) {
    const Boxes boxes(centre, placement);
    forEachProbe([&](std::size_t probe) {
        boxes.surround(stencils_[probe]);
        solveWeights(centre, placement, stencils_[probe]);
    });
}

void Predictor::move(const Placement& placement) {
    forEachProbe([&](std::size_t probe) { solveWeights(*centre_, placement, stencils_[probe]); });
}

Array<Complex> Predictor::residuals(std::span<const Complex> values) const {
    const std::size_t coils = centre_->coils.size();
    Array<Complex> all(stencils_.size() * coils);
    forEachProbe([&](std::size_t probe) {
        const Stencil& stencil = stencils_[probe];
        const std::span<Complex> row = std::span(all).subspan(probe * coils, coils);
        predict(stencil, values, row);
        std::ranges::transform(values.subspan(stencil.sample * coils, coils), row, row.begin(),
                               [&](Complex got, Complex wanted) { return (got - wanted) / std::sqrt(stencil.gain); });
    });
    return all;
}

Complex Predictor::agreement(std::size_t probe, std::span<const Complex> values) const {
    const Stencil& stencil = stencils_[probe];
    std::vector<Complex> wanted(centre_->coils.size());
    predict(stencil, values, wanted);
    return std::inner_product(wanted.begin(), wanted.end(), &values[stencil.sample * wanted.size()], Complex(),
                              std::plus{}, [](Complex a, Complex b) { return plainProduct(a, std::conj(b)); });
}

Fits Predictor::fits(std::span<const Complex> values) const {
    const std::size_t coils = centre_->coils.size();
    Array<Complex> predicted(stencils_.size() * coils);
    Fits all(stencils_.size());
    forEachProbe([&](std::size_t probe) {
        const Stencil& stencil = stencils_[probe];
        if (stencil.variance > mostVariance) {
            return;
        }
        const std::span<Complex> wanted = std::span(predicted).subspan(probe * coils, coils);
        double power = predict(stencil, values, wanted);
        double error = 0;
        for (std::size_t coil = 0; coil < wanted.size(); ++coil) {
            const Complex got = values[stencil.sample * wanted.size() + coil];
            power += squaredMagnitude(got);
            error += squaredMagnitude(got - wanted[coil]);
        }
        power /= stencil.gain;
        all[probe] = {true,
                      stencil.radius,
                      static_cast<float>(power),
                      static_cast<float>(error / stencil.gain),
                      static_cast<float>(stencil.variance * power / stencil.gain),
                      stencil.foreign,
                      centre_->shares[centre_->samples[stencil.sample].run]};
    });
    return all;
}

Array<std::uint32_t> Predictor::samplesUsed() const {
    std::vector<bool> isUsed(centre_->samples.size());
    for (const Stencil& stencil : stencils_) {
        isUsed[stencil.sample] = true;
        std::ranges::for_each(std::span(stencil.neighbours).first(stencil.count),
                              [&](std::uint32_t sample) { isUsed[sample] = true; });
    }
    Array<std::uint32_t> used;
    for (std::uint32_t sample = 0; sample < isUsed.size(); ++sample) {
        used.insert(used.end(), isUsed[sample] ? 1 : 0, sample);
    }
    return used;
}

std::vector<double> probeWeights(const Centre& centre, const Fits& fits, Focus focus) {
    constexpr double leastSnr = 5;
    // With 1, all rings would count alike, and with about ⅓ as they do in the image.
    constexpr double levelling = 0.7;
    const auto ringOf = [](const ProbeFit& fit) {
        return static_cast<std::size_t>(std::min(fit.radius + 0.5F, 31.0F));
    };
    std::array<double, 32> sums{};
    std::array<double, 32> counts{};
    for (const ProbeFit& fit : fits) {
        sums[ringOf(fit)] += fit.power;
        counts[ringOf(fit)] += fit.isPredictable ? 1 : 0;
    }
    const double noise = noiseOf(centre);
    std::ranges::transform(sums, counts, sums.begin(), [&](double sum, double count) {
        return sum > leastSnr * noise * count ? std::pow(sum / count + 4 * leastSnr * noise, -levelling) : 0;
    });
    return mapped<std::vector<double>>(fits, [&](const ProbeFit& fit) {
        const double emphasis = focus == Focus::Crossings ? 0.02 + fit.foreign : fit.share;
        return fit.isPredictable ? emphasis * sums[ringOf(fit)] : 0;
    });
}

Misfit misfitOf(const Centre& centre, const ProbeFit& fit, double weight) {
    const double noise = noiseOf(centre);
    // The coils' noise may be all but the same, so their number is not counted on.
    return {weight * (fit.error - fit.allowance - noise), weight * (fit.power - noise), std::pow(weight * noise, 2)};
}

Misfit misfitOf(const Centre& centre, const Fits& fits, Focus focus, const std::function<bool(std::size_t)>& counts) {
    const std::vector<double> weights = probeWeights(centre, fits, focus);
    Misfit sum;
    std::ptrdiff_t used = 0;
    for (std::size_t probe = 0; probe < fits.size(); ++probe) {
        if (weights[probe] > 0 && (!counts || counts(probe))) {
            sum.add(misfitOf(centre, fits[probe], weights[probe]));
            ++used;
        }
    }
    return used < fewestProbes ? Misfit{} : sum;
}

double foreignShare(const Fits& fits) {
    double sum = 0;
    double count = 1e-9;
    for (const ProbeFit& fit : fits) {
        sum += fit.foreign;
        count += fit.isPredictable ? 1 : 0;
    }
    return sum / count;
}

std::vector<Misfit> misfitsOfRuns(const Centre& centre, const Fits& fits) {
    const std::vector<double> weights = probeWeights(centre, fits, Focus::Everywhere);
    std::vector<Misfit> byRun(centre.runs.size());
    for (std::size_t probe = 0; probe < fits.size(); ++probe) {
        byRun[centre.samples[centre.probes[probe]].run].add(misfitOf(centre, fits[probe], weights[probe]));
    }
    return byRun;
}

} // namespace volute::consistency
