#pragma once

#include "core/compute/linear_algebra.hpp"

#include <span>
#include <vector>

// Real signals over time, and the little algebra that gating does with them.
namespace volute::gating {

using Curve = Array<double>;
/// All of one length.
using Curves = std::vector<Curve>;

/// Channels at even steps.
struct Recording {
    double start = 0;
    double step = 1;
    Curves channels;
    /// Of MR signals: how their overall strength changes, as a part of its mean.
    Curve strength;

    [[nodiscard]] std::size_t size() const { return channels.empty() ? 0 : channels.front().size(); }
    [[nodiscard]] double duration() const { return step * static_cast<double>(size()); }
    [[nodiscard]] Curve seconds() const;
};

/// Linear between the knots, which rise, and level beyond them.
double interpolate(std::span<const double> knots, std::span<const double> values, double at);

/// From rising times, to steps that are no shorter than `leastStep` or than their own. Gaps are bridged by lines.
Recording resampled(const Curve& seconds, const Curves& channels, double leastStep);

/// A second-order Butterworth filter, forwards and backwards. The cut-off is in cycles per sample.
Curve lowPass(const Curve& curve, double cutOff);
Curve highPass(const Curve& curve, double cutOff);

double meanOf(const Curve& curve);
/// With a mean of 0, and a deviation of 1 unless it is level.
Curve standardised(Curve curve);

/// The mean of a[i] · b[j].
Matrix productsOf(const Curves& a, const Curves& b);
/// One curve for each column of weights, of which the real parts count.
Curves mixed(const Curves& curves, const Matrix& weights, std::size_t columns);
/// The least-squares weights of the regressors, with a column for each channel.
Matrix regression(const Curves& regressors, const Curves& channels);
/// What is left of the channels after that.
Curves unexplained(Curves channels, const Curves& regressors);

/// The strongest principal components. Those with a variance above `floor` times the first one's are brought to about
/// 1, and the weaker ones stay weaker.
Curves whitened(const Curves& channels, double floor, std::size_t most = 12);
/// The weights of that.
Matrix whitening(const Curves& channels, double floor, std::size_t most = 12);

/// The largest share of its variance that a mix of so many channels of white noise has in a band, by chance
/// (Marchenko and Pastur 1967).
double shareByChance(const Recording& recording, double bandHertz);

} // namespace volute::gating
