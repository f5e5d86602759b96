#include "core/analysis/metrics.hpp"

#include "core/base/types.hpp"

#include <algorithm>
#include <numeric>

namespace volute {
namespace {

constexpr std::size_t windowSide = 7;

/// x, y and z, and then all further axes as one.
struct Volumes {
    Extent size;
    Array<double> values;
};

/// Means of `window` neighbours along an axis, every `step`.
Volumes pooled(const Volumes& in, std::size_t axis, std::size_t window, std::size_t step) {
    const std::size_t stride = indexIn(in.size, {axis == 0 ? 1U : 0U, axis == 1 ? 1U : 0U, axis == 2 ? 1U : 0U});
    Volumes out{in.size, {}};
    out.size[axis] = (in.size[axis] - window) / step + 1;
    out.values.resize(in.values.size() / in.size[axis] * out.size[axis]);
    for (std::size_t row = 0; row < out.values.size() / stride; ++row) {
        const std::size_t first = row / out.size[axis] * in.size[axis] + row % out.size[axis] * step;
        for (std::size_t tap = 0; tap < window; ++tap) {
            for (std::size_t i = 0; i < stride; ++i) {
                out.values[row * stride + i] += in.values[(first + tap) * stride + i] / static_cast<double>(window);
            }
        }
    }
    return out;
}

Volumes pooled(Volumes volumes, const Extent& window, bool apart) {
    for (std::size_t axis = 0; axis < 3; ++axis) {
        volumes = pooled(volumes, axis, window[axis], apart ? window[axis] : 1);
    }
    return volumes;
}

struct LocalMoments {
    double whole = 0;
    double withoutBrightness = 0;
};

/// Of images whose data range is 1.
LocalMoments compareWindows(const Volumes& a, const Volumes& b, const Extent& window) {
    constexpr double c1 = 0.01 * 0.01;
    constexpr double c2 = 0.03 * 0.03;
    // Moments are taken about one value of the reference, so that a large offset does not swallow them.
    const double origin = a.values.front();
    const auto means = [&](const auto& term) {
        Volumes terms = a;
        std::ranges::transform(a.values, b.values, terms.values.begin(),
                               [&](double x, double y) { return term(x - origin, y - origin); });
        return pooled(std::move(terms), window, false).values;
    };
    const Array<double> meanA = means([](double x, double /*y*/) { return x; });
    const Array<double> meanB = means([](double /*x*/, double y) { return y; });
    const Array<double> squares = means([](double x, double y) { return x * x + y * y; });
    const Array<double> products = means([](double x, double y) { return x * y; });
    const auto count = static_cast<double>(volumeOf(window));
    const double unbiased = count > 1 ? count / (count - 1) : 1;
    LocalMoments sum;
    for (std::size_t i = 0; i < meanA.size(); ++i) {
        const double variances = unbiased * std::max(0.0, squares[i] - (meanA[i] * meanA[i] + meanB[i] * meanB[i]));
        const double contrast = (2 * unbiased * (products[i] - meanA[i] * meanB[i]) + c2) / (variances + c2);
        const double x = meanA[i] + origin;
        const double y = meanB[i] + origin;
        sum.withoutBrightness += contrast / static_cast<double>(meanA.size());
        sum.whole += contrast * (2 * x * y + c1) / (x * x + y * y + c1) / static_cast<double>(meanA.size());
    }
    return sum;
}

/// A scale that is negative counts as 0. The weights of those that are used are scaled to sum to 1.
double acrossScales(Volumes a, Volumes b, const Extent& window, LocalMoments structure) {
    constexpr std::array weights{0.0448, 0.2856, 0.3001, 0.2363, 0.1333};
    Extent halving{};
    std::ranges::transform(window, halving.begin(), [](std::size_t side) { return side > 1 ? 2 : 1; });
    double product = 1;
    double weightSum = 0;
    for (std::size_t scale = 0;; ++scale) {
        bool last = scale + 1 == weights.size();
        for (std::size_t axis = 0; axis < 3; ++axis) {
            last = last || a.size[axis] / halving[axis] < window[axis];
        }
        product *= std::pow(std::max(0.0, last ? structure.whole : structure.withoutBrightness), weights[scale]);
        weightSum += weights[scale];
        if (last) {
            return std::pow(product, 1 / weightSum);
        }
        a = pooled(std::move(a), halving, true);
        b = pooled(std::move(b), halving, true);
        structure = compareWindows(a, b, window);
    }
}

} // namespace

Similarity compareImages(std::span<const double> reference, std::span<const double> image,
                         const std::vector<std::size_t>& shape) {
    const auto largestSize = [](std::span<const double> values) {
        return std::abs(std::ranges::max(values, {}, [](double x) { return std::abs(x); }));
    };
    const double largest = std::max({largestSize(reference), largestSize(image), std::numeric_limits<double>::min()});
    const auto [lowest, highest] = std::ranges::minmax(reference);
    // A range so far below the values that their squares would overflow counts as none.
    const double part = highest / largest - lowest / largest;
    const double range = part > 1e-70 ? part : 1;
    Extent size{1, 1, 1};
    std::copy_n(shape.begin(), std::min<std::size_t>(3, shape.size()), size.begin());
    const auto inRanges = [&](std::span<const double> values) {
        Volumes volumes{size, Array<double>(values.size())};
        std::ranges::transform(values, volumes.values.begin(), [&](double x) { return x / largest / range; });
        return volumes;
    };
    Volumes a = inRanges(reference);
    Volumes b = inRanges(image);

    const double error = std::inner_product(a.values.begin(), a.values.end(), b.values.begin(), 0.0, std::plus{},
                                            [](double x, double y) { return (x - y) * (x - y); });
    const double energy = std::inner_product(a.values.begin(), a.values.end(), a.values.begin(), 0.0);
    Similarity similarity;
    similarity.nrmse = error == 0 ? 0 : std::sqrt(error) / std::sqrt(energy > 0 ? energy : error);
    similarity.psnr = std::min(Similarity::equalPsnr, -10 * std::log10(error / static_cast<double>(a.values.size())));
    const Extent window{std::min(windowSide, size[0]), std::min(windowSide, size[1]),
                        size[2] < windowSide ? 1 : windowSide};
    const LocalMoments structure = compareWindows(a, b, window);
    similarity.ssim = structure.whole;
    similarity.msSsim = acrossScales(std::move(a), std::move(b), window, structure);
    return similarity;
}

} // namespace volute
