#include "core/calibration/field_map.hpp"

#include "core/base/statistics.hpp"

#include <queue>

namespace volute {
namespace {

constexpr Extent stridesOf(const Extent& matrix) { return {1, matrix[0], matrix[0] * matrix[1]}; }

/// Nearly a Gaussian of `sigma` voxels: a recursive filter each way, twice on each axis.
template <class Value> Array<Value> blurred(Array<Value> values, const Extent& matrix, double sigma) {
    // Each of the four passes has the variance a / (1 - a)².
    const double variance = sigma * sigma / 4;
    const auto kept = static_cast<float>(1 + (1 - std::sqrt(1 + 4 * variance)) / (2 * variance));
    for (std::size_t pass = 0; pass < 2 * dimensionsOf(matrix); ++pass) {
        const std::size_t stride = stridesOf(matrix)[pass / 2];
        const std::size_t block = stride * matrix[pass / 2];
        for (std::size_t start = 0; start < values.size(); start += block) {
            for (std::size_t i = start + stride; i < start + block; ++i) {
                values[i] += kept * (values[i - stride] - values[i]);
            }
            for (std::size_t i = start + block - stride; i-- > start;) {
                values[i] += kept * (values[i + stride] - values[i]);
            }
        }
    }
    return values;
}

/// A weighted mean round each voxel. Where the weights vanish, ever wider ones take over.
Array<float> smoothedField(const Array<float>& hertz, const Array<float>& weights, const Extent& matrix, double sigma) {
    // The real part sums the frequencies, and the imaginary part their weights.
    Array<Complex> terms(hertz.size());
    std::ranges::transform(hertz, weights, terms.begin(),
                           [](float f, float weight) { return Complex(f * weight, weight); });
    std::complex<double> total;
    std::ranges::for_each(terms, [&](Complex term) { total += term; });
    if (!(total.imag() > 0)) {
        return Array<float>(hertz.size());
    }
    Array<Complex> sums(terms.size(), Complex(total * 1e-7 / static_cast<double>(terms.size())));
    for (const auto& [wider, share] : {std::pair(1.0, 1.0F), {3, 1e-2F}, {9, 1e-4F}}) {
        std::ranges::transform(sums, blurred(terms, matrix, wider * sigma), sums.begin(),
                               [part = share](Complex sum, Complex term) { return sum + part * term; });
    }
    return mapped<Array<float>>(sums, [](Complex sum) { return sum.imag() > 0 ? sum.real() / sum.imag() : 0; });
}

/// From 0 for noise to 1 for the bright parts of the object. The phase of noise differs from voxel to voxel.
Array<float> trustIn(const Array<Complex>& product, const Array<Complex>& smooth, const Extent& matrix) {
    auto powers = mapped<Array<float>>(product, [](Complex value) { return std::abs(value); });
    const Array<float> around = blurred(powers, matrix, 1);
    const double bright = quantile(powers, 0.99);
    Array<float> trust(product.size());
    for (std::size_t voxel = 0; voxel < trust.size(); ++voxel) {
        const double strength = std::abs(smooth[voxel]);
        const bool isSignal = strength > 0.01 * bright && strength > 0.6 * around[voxel];
        trust[voxel] = isSignal ? static_cast<float>(std::min(1.0, strength / bright) * strength / around[voxel]) : 0;
    }
    return trust;
}

/// Unwraps the turns of one connected part from its seed on, always at the most trusted voxel of its border.
Array<std::size_t> unwrapPart(std::size_t seed, const Array<float>& trust, const Extent& matrix, Array<float>& turns,
                              std::vector<bool>& reached) {
    Array<std::size_t> part;
    std::priority_queue<std::pair<float, std::size_t>> border;
    border.emplace(trust[seed], seed);
    reached[seed] = true;
    while (!border.empty()) {
        const std::size_t voxel = border.top().second;
        border.pop();
        part.push_back(voxel);
        const Extent place = placeIn(matrix, voxel);
        for (std::size_t side = 0; side < 6; ++side) {
            const std::size_t axis = side / 2;
            const std::size_t next = side % 2 == 0 ? voxel - stridesOf(matrix)[axis] : voxel + stridesOf(matrix)[axis];
            if (place[axis] != (side % 2 == 0 ? 0 : matrix[axis] - 1) && !reached[next] && trust[next] > 0) {
                reached[next] = true;
                turns[next] -= std::round(turns[next] - turns[voxel]);
                border.emplace(trust[next], next);
            }
        }
    }
    return part;
}

/// The whole turns to add to a part.
float turnsToAdd(const Array<std::size_t>& part, const Array<float>& trust, const Array<float>& turns,
                 std::span<const EchoPair> pairs, double seconds) {
    double mean = 0;
    double total = 0;
    for (const std::size_t voxel : part) {
        mean += trust[voxel] * turns[voxel];
        total += trust[voxel];
    }
    double best = -std::round(mean / total);
    double most = -std::numeric_limits<double>::infinity();
    const double inwards = mean / total + best > 0 ? -1 : 1;
    for (const double nearest = best; const double more : {0.0, inwards, -inwards, 2 * inwards, -2 * inwards}) {
        double agreement = 0;
        double strength = 0;
        for (const EchoPair& pair : pairs) {
            for (std::size_t i = 0; i < part.size(); i += 1 + part.size() / 4096) {
                const std::complex<double> value = pair.product[part[i]];
                agreement +=
                    (value * std::polar(1.0, 2 * pi * (turns[part[i]] + nearest + more) * pair.seconds / seconds))
                        .real();
                strength += std::abs(value);
            }
        }
        if (agreement > most + 0.1 * strength) {
            most = agreement;
            best = nearest + more;
        }
    }
    return static_cast<float>(best);
}

} // namespace

Array<float> fieldFromEchoes(std::span<const EchoPair> pairs, const Extent& matrix) {
    const EchoPair& closest = *std::ranges::min_element(
        pairs, {}, [](const EchoPair& pair) { return std::pair(pair.isRough, std::abs(pair.seconds)); });
    const Array<Complex> smooth = blurred(closest.product, matrix, 1);
    const Array<float> trust = trustIn(closest.product, smooth, matrix);
    auto turns =
        mapped<Array<float>>(smooth, [](Complex value) { return static_cast<float>(-std::arg(value) / (2 * pi)); });
    std::vector<bool> reached(turns.size());
    for (std::size_t seed = 0; seed < turns.size(); ++seed) {
        if (!reached[seed] && trust[seed] > 0) {
            const Array<std::size_t> part = unwrapPart(seed, trust, matrix, turns, reached);
            const float whole = turnsToAdd(part, trust, turns, pairs, closest.seconds);
            std::ranges::for_each(part, [&](std::size_t voxel) { turns[voxel] += whole; });
        }
    }
    // The least squares of what is left in each pair's phase, weighted by its signal.
    Array<float> hertz(turns.size());
    for (std::size_t voxel = 0; voxel < hertz.size(); ++voxel) {
        const double start = turns[voxel] / closest.seconds;
        double sum = 0;
        double weight = 1e-300;
        for (const EchoPair& pair : pairs.first(trust[voxel] > 0 ? pairs.size() : 0)) {
            const std::complex<double> rest = std::complex<double>(pair.product[voxel]) *
                                              std::polar(pair.isRough ? 0.0 : 1.0, 2 * pi * start * pair.seconds);
            sum -= std::abs(rest) * pair.seconds * std::arg(rest) / (2 * pi);
            weight += std::abs(rest) * pair.seconds * pair.seconds;
        }
        hertz[voxel] = static_cast<float>(start + sum / weight);
    }
    return smoothedField(hertz, trust, matrix, 1.5);
}

Autofocus::Autofocus(const Extent& matrix, double seconds)
    : matrix_(matrix),
      cell_(std::max<std::size_t>(1, std::ranges::max(matrix) / (dimensionsOf(matrix) == 2 ? 64 : 32))) {
    std::ranges::transform(matrix, coarse_.begin(), [this](std::size_t side) { return divideUp(side, cell_); });
    // In eighths of a turn over the readout, which is the least blur that shows.
    for (int step = -8 * mostTurns; step <= 8 * mostTurns; ++step) {
        frequencies_.push_back(step / (8 * seconds));
    }
}

void Autofocus::add(std::span<const float> power) {
    const auto magnitudes = mapped<Array<float>>(power, [](float value) { return std::sqrt(value); });
    Array<float>& sums = sharpness_.emplace_back(volumeOf(coarse_));
    for (std::size_t voxel = 0; voxel < power.size(); ++voxel) {
        const Extent place = placeIn(matrix_, voxel);
        float& sum = sums[indexIn(coarse_, {place[0] / cell_, place[1] / cell_, place[2] / cell_})];
        for (std::size_t axis = 0; axis < 3; ++axis) {
            const float step = place[axis] > 0 ? magnitudes[voxel] - magnitudes[voxel - stridesOf(matrix_)[axis]] : 0;
            sum += step * step;
        }
    }
}

// A narrow window has false peaks, so the windows narrow in steps, and each stays near the result of the one before.
Array<float> Autofocus::fieldMap() const {
    const auto side = static_cast<double>(std::ranges::max(coarse_));
    const double step = frequencies_[1] - frequencies_[0];
    Array<float> hertz(volumeOf(coarse_));
    Array<float> weights(hertz.size());
    for (const auto& [width, steps] : {std::pair(1 / 2.0, 24.5), {1 / 6.0, 8}, {1 / 24.0, 4}}) {
        const double sigma = width * side;
        const auto windows = mapped<std::vector<Array<float>>>(
            sharpness_, [&](const Array<float>& sums) { return blurred(sums, coarse_, sigma); });
        for (std::size_t cell = 0; cell < hertz.size(); ++cell) {
            const double middle = (hertz[cell] - frequencies_[0]) / step;
            const auto first = static_cast<std::size_t>(std::max(1.0, std::ceil(middle - steps)));
            const auto end = std::min(frequencies_.size() - 1, static_cast<std::size_t>(middle + steps) + 1);
            const auto at = [&](std::size_t index) { return double{windows[index][cell]}; };
            std::size_t best = first;
            double least = at(first);
            for (std::size_t index = first; index < end; ++index) {
                best = at(index) > at(best) ? index : best;
                least = std::min(least, at(index));
            }
            const double bend = 2 * at(best) - at(best - 1) - at(best + 1);
            const double vertex = bend > 0 ? std::clamp((at(best + 1) - at(best - 1)) / (2 * bend), -0.5, 0.5) : 0;
            hertz[cell] = static_cast<float>(frequencies_[best] + step * vertex);
            weights[cell] = static_cast<float>(at(best) - least);
        }
        hertz = smoothedField(hertz, weights, coarse_, sigma / 2);
    }
    Array<float> fine(volumeOf(matrix_));
    for (std::size_t voxel = 0; voxel < fine.size(); ++voxel) {
        const Extent place = placeIn(matrix_, voxel);
        fine[voxel] = hertz[indexIn(coarse_, {place[0] / cell_, place[1] / cell_, place[2] / cell_})];
    }
    return blurred(std::move(fine), matrix_, static_cast<double>(cell_) / 2);
}

} // namespace volute
