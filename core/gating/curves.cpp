#include "core/gating/curves.hpp"

#include "core/base/statistics.hpp"

#include <numeric>

namespace volute::gating {

Curve Recording::seconds() const {
    Curve times(size());
    for (std::size_t i = 0; i < times.size(); ++i) {
        times[i] = start + step * static_cast<double>(i);
    }
    return times;
}

double interpolate(std::span<const double> knots, std::span<const double> values, double at) {
    const auto after = static_cast<std::size_t>(std::ranges::upper_bound(knots, at) - knots.begin());
    if (after == 0 || after == knots.size()) {
        return after == 0 ? values.front() : values.back();
    }
    return std::lerp(values[after - 1], values[after], (at - knots[after - 1]) / (knots[after] - knots[after - 1]));
}

Recording resampled(const Curve& seconds, const Curves& channels, double leastStep) {
    constexpr double mostSteps = 1 << 20;
    Curve steps(seconds.size());
    std::adjacent_difference(seconds.begin(), seconds.end(), steps.begin());
    steps.front() = 0;
    const double span = seconds.back() - seconds.front();
    Recording even{seconds.front(), std::max({leastStep, quantile(steps, 0.75), span / mostSteps}),
                   Curves(channels.size())};
    // Each step's samples become one, at their mean time.
    const auto pooled = [&](const Curve& values) {
        Curve means;
        for (std::size_t first = 0, end = 0; first < values.size(); first = end) {
            const auto slotOf = [&](std::size_t i) { return std::lround((seconds[i] - even.start) / even.step); };
            double sum = 0;
            for (; end < values.size() && slotOf(end) == slotOf(first); ++end) {
                sum += values[end];
            }
            means.push_back(sum / static_cast<double>(end - first));
        }
        return means;
    };
    const Curve knots = pooled(seconds);
    even.channels.front().resize(static_cast<std::size_t>(span / even.step) + 1);
    const Curve times = even.seconds();
    for (std::size_t channel = 0; channel < channels.size(); ++channel) {
        even.channels[channel] = mapped<Curve>(
            times, [&, values = pooled(channels[channel])](double at) { return interpolate(knots, values, at); });
    }
    return even;
}

Curve lowPass(const Curve& curve, double cutOff) {
    if (cutOff > 0.45 || curve.size() < 2) {
        return curve;
    }
    // Mirrored at both ends, for as long as the filter takes to settle.
    const std::size_t pad = std::min(curve.size() - 1, static_cast<std::size_t>(2 / cutOff));
    const auto edge = static_cast<std::ptrdiff_t>(pad);
    Curve values(curve.rend() - 1 - edge, curve.rend() - 1);
    values.insert(values.end(), curve.begin(), curve.end());
    values.insert(values.end(), curve.rbegin() + 1, curve.rbegin() + 1 + edge);
    const double k = std::tan(pi * cutOff);
    const double norm = 1 / (1 + std::numbers::sqrt2 * k + k * k);
    const double gain = k * k * norm;
    const double first = 2 * (k * k - 1) * norm;
    const double second = (1 - std::numbers::sqrt2 * k + k * k) * norm;
    for (int pass = 0; pass < 2; ++pass) {
        const double level = std::reduce(values.begin(), values.begin() + edge) / static_cast<double>(pad);
        std::array<double, 2> state{};
        for (double& value : values) {
            const double in = gain * (value - level);
            const double out = in + state[0];
            state = {2 * in - first * out + state[1], in - second * out};
            value = out + level;
        }
        std::ranges::reverse(values);
    }
    return {values.begin() + edge, values.end() - edge};
}

Curve highPass(const Curve& curve, double cutOff) {
    Curve fast = lowPass(curve, cutOff);
    std::ranges::transform(curve, fast, fast.begin(), std::minus{});
    return fast;
}

double meanOf(const Curve& curve) {
    return std::reduce(curve.begin(), curve.end()) / static_cast<double>(curve.size());
}

Curve standardised(Curve curve) {
    std::ranges::for_each(curve, [mean = meanOf(curve)](double& value) { value -= mean; });
    const double deviation = std::sqrt(productsOf({curve}, {curve})(0, 0).real());
    std::ranges::for_each(curve, [&](double& value) { value /= deviation > 0 ? deviation : 1; });
    return curve;
}

Matrix productsOf(const Curves& a, const Curves& b) {
    Matrix means{a.size(), b.size()};
    for (std::size_t i = 0; i < a.size(); ++i) {
        for (std::size_t j = 0; j < b.size(); ++j) {
            means(i, j) = &a == &b && j < i ? means(j, i)
                                            : std::transform_reduce(a[i].begin(), a[i].end(), b[j].begin(), 0.0) /
                                                  static_cast<double>(a[i].size());
        }
    }
    return means;
}

namespace {

void addMix(const Curves& curves, const Matrix& weights, std::size_t column, double sign, Curve& sum) {
    for (std::size_t row = 0; const Curve& curve : curves) {
        const double weight = sign * weights(row++, column).real();
        std::ranges::transform(sum, curve, sum.begin(),
                               [weight](double before, double value) { return before + weight * value; });
    }
}

} // namespace

Curves mixed(const Curves& curves, const Matrix& weights, std::size_t columns) {
    Curves mixes(columns, Curve(curves.front().size()));
    for (std::size_t column = 0; column < columns; ++column) {
        addMix(curves, weights, column, 1, mixes[column]);
    }
    return mixes;
}

Matrix regression(const Curves& regressors, const Curves& channels) {
    return product(pseudoInverse(productsOf(regressors, regressors), 1e-10), productsOf(regressors, channels));
}

Curves unexplained(Curves channels, const Curves& regressors) {
    const Matrix weights = regression(regressors, channels);
    for (std::size_t column = 0; column < channels.size(); ++column) {
        addMix(regressors, weights, column, -1, channels[column]);
    }
    return channels;
}

Matrix whitening(const Curves& channels, double floor, std::size_t most) {
    const auto [variances, vectors] = eigensystemOf(productsOf(channels, channels));
    Matrix weights{channels.size(), std::min(most, channels.size())};
    for (std::size_t i = 0; i < weights.entries.size() && variances[0] > 0; ++i) {
        const std::size_t column = i % weights.columns;
        weights.entries[i] =
            vectors(i / weights.columns, column) / std::sqrt(std::max(0.0, variances[column]) + floor * variances[0]);
    }
    return weights;
}

Curves whitened(const Curves& channels, double floor, std::size_t most) {
    const Matrix weights = whitening(channels, floor, most);
    return mixed(channels, weights, weights.columns);
}

double shareByChance(const Recording& recording, double bandHertz) {
    const double freedoms = 2 * bandHertz * recording.duration();
    const double spread = 1 + std::sqrt(static_cast<double>(recording.channels.size()) / freedoms);
    return std::min(0.8, 2 * bandHertz * recording.step * spread * spread);
}

} // namespace volute::gating
