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

Penalty variationPenalty(Backend& backend, const Shape& shape, double lambda, double spaceWeight,
                         const std::vector<TimeWeight>& times) {
    // In units of 1 / ‖D‖², these are the inverse roots of the Chebyshev polynomial on [0.15, 1] (Young 1953). Together
    // they are stable, and go 1.3 times as far as equal steps can. What the dual leaves undone rings under momentum.
    static constexpr std::array dualLengths{5.48F, 2.43F, 1.356F, 1.033F};
    const auto differences =
        std::make_shared<FiniteDifferences>(backend, shape, mapped<std::vector<NextFrames>>(times, &TimeWeight::next));
    const auto p = sharedBuffer(zeros(backend, differences->range().values()));
    const auto x = sharedBuffer(backend.allocate<Complex>(shape.values()));
    const auto prox = [=](Output v, double t) {
        std::array<float, items::mostTimeAxes> radii{};
        std::ranges::transform(times, radii.begin(),
                               [t](const TimeWeight& time) { return static_cast<float>(t * time.weight); });
        const Variation& steps = differences->steps();
        for (const float length : dualLengths) {
            steps.descend(v, *p, *x); // x = v - Dᴴ p
            steps.ascend(*x, length / differences->normBound(), static_cast<float>(t * spaceWeight),
                         std::span(radii).first(times.size()), *p);
        }
        steps.descend(v, *p, v);
    };
    return {lambda, prox};
}

Penalty lowRankPenalty(Backend& backend, const Shape& shape, double lambda) {
    const Extent patch = lowRankPatch(shape);
    const std::size_t shifts = patch[0] / 2;
    const double noiseNorm = std::sqrt(volumeOf(patch)) + std::sqrt(shape.frames);
    const auto given = sharedBuffer(backend.allocate<Complex>(shape.values()));
    const auto prox = [=, &backend](Output v, double t) {
        backend.copy(v, *given);
        backend.clear(v);
        for (std::size_t shift = 0; shift < shifts; ++shift) {
            const auto along = [&](std::size_t axis) { return shift * patch[axis] / shifts; };
            shrinkPatches(backend, shape, {along(0), along(1), along(2)}, static_cast<float>(t * noiseNorm),
                          1 / static_cast<float>(shifts), *given, v);
        }
    };
    return {lambda, prox};
}

} // namespace volute
