#include "core/solvers/penalties.hpp"

#include "core/operators/differences.hpp"

namespace volute {
namespace {

std::shared_ptr<Buffer<Complex>> sharedBuffer(Buffer<Complex> buffer) {
    return std::make_shared<Buffer<Complex>>(std::move(buffer));
}

} // namespace

Penalty waveletPenalty(Backend& backend, const Shape& shape, double lambda) {
    constexpr std::size_t levels = 3;
    const auto cells = sharedBuffer(backend.allocate<Complex>(shape.values() << dimensionsOf(shape.matrix)));
    const auto means = sharedBuffer(backend.allocate<Complex>(shape.values() * levels));
    const auto prox = [=, &backend](Output v, double t) {
        const auto atLevel = [&](std::size_t level) { return level == 0 ? v : Output(*means).part(level - 1, levels); };
        for (std::size_t level = 0; level < levels; ++level) {
            haarSmooth(backend, shape, std::size_t{1} << level, atLevel(level), atLevel(level + 1));
        }
        // The kernels' coefficients are means, which are the orthonormal ones over sqrt(2^d) for each level.
        const double perLevel = std::pow(2, -0.5 * static_cast<double>(dimensionsOf(shape.matrix)));
        for (std::size_t level = levels; level-- > 0;) {
            const auto threshold = static_cast<float>(t * std::pow(perLevel, level + 1));
            haarShrink(backend, shape, std::size_t{1} << level, threshold, atLevel(level + 1), *cells, atLevel(level));
        }
    };
    return {lambda, prox};
}

Penalty variationPenalty(Backend& backend, const Shape& shape, double lambda, double spaceWeight) {
    constexpr std::size_t dualSteps = 2;
    const FiniteDifferences differences(backend, shape);
    const auto p = sharedBuffer(zeros(backend, differences.range().values()));
    const auto x = sharedBuffer(backend.allocate<Complex>(shape.values()));
    const auto prox = [=, &backend, step = 1 / differences.normBound()](Output v, double t) {
        for (std::size_t done = 0; done < dualSteps; ++done) {
            variationDescend(backend, shape, v, *p, *x); // x = v - Dᴴ p
            variationAscend(backend, shape, *x, step, static_cast<float>(t * spaceWeight), static_cast<float>(t), *p);
        }
        variationDescend(backend, shape, v, *p, v);
    };
    return {lambda, prox};
}

} // namespace volute
