#include "core/selftest/exact_sum.hpp"

#include "core/base/random.hpp"

#include <algorithm>
#include <limits>

namespace volute::selftest {
namespace {

using Exact = std::complex<double>;

/// Calls visit(voxel, exp(-i k·(n - c)) / sqrt(V)) for every voxel.
template <class Visit> void forEachPhase(const Point& k, const Extent& matrix, const Visit& visit) {
    std::array<std::vector<Exact>, 3> phases;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        const auto size = static_cast<double>(matrix[axis]);
        for (std::size_t n = 0; n < matrix[axis]; ++n) {
            phases[axis].push_back(
                std::polar(1 / std::sqrt(size), -k[axis] * (static_cast<double>(n) - std::floor(size / 2))));
        }
    }
    std::size_t voxel = 0;
    for (const Exact z : phases[2]) {
        for (const Exact y : phases[1]) {
            const Exact row = y * z;
            for (const Exact x : phases[0]) {
                visit(voxel++, x * row);
            }
        }
    }
}

} // namespace

Array<Complex> exactForward(std::span<const Complex> image, const Extent& matrix, std::span<const Point> points) {
    Array<Complex> samples;
    for (const Point& k : points) {
        Exact sum;
        forEachPhase(k, matrix, [&](std::size_t voxel, Exact phase) { sum += Exact(image[voxel]) * phase; });
        samples.emplace_back(sum);
    }
    return samples;
}

Array<Complex> exactAdjoint(std::span<const Complex> samples, const Extent& matrix, std::span<const Point> points) {
    std::vector<Exact> sums(volumeOf(matrix));
    for (std::size_t j = 0; j < points.size(); ++j) {
        forEachPhase(points[j], matrix,
                     [&](std::size_t voxel, Exact phase) { sums[voxel] += Exact(samples[j]) * std::conj(phase); });
    }
    return mapped<Array<Complex>>(sums, [](Exact value) { return Complex(value); });
}

Complex exactAdjointAt(std::size_t voxel, std::span<const Complex> samples, const Extent& matrix,
                       std::span<const Point> points) {
    Point fromCentre{};
    for (std::size_t axis = 0; axis < 3; voxel /= matrix[axis++]) {
        fromCentre[axis] =
            static_cast<double>(voxel % matrix[axis]) - std::floor(static_cast<double>(matrix[axis]) / 2);
    }
    Exact sum;
    for (std::size_t j = 0; j < points.size(); ++j) {
        sum += Exact(samples[j]) * std::polar(1.0, dot(points[j], fromCentre));
    }
    return Complex(sum / std::sqrt(volumeOf(matrix)));
}

double relativeError(std::span<const Complex> actual, std::span<const Complex> expected) {
    if (actual.size() != expected.size()) {
        return std::numeric_limits<double>::quiet_NaN();
    }
    double difference = 0;
    double size = 0;
    for (std::size_t i = 0; i < actual.size(); ++i) {
        difference += std::norm(Exact(actual[i]) - Exact(expected[i]));
        size += std::norm(Exact(expected[i]));
    }
    return std::sqrt(difference / size);
}

bool sameBits(std::span<const Complex> a, std::span<const Complex> b) {
    return !a.empty() && std::ranges::equal(std::as_bytes(a), std::as_bytes(b));
}

Array<Complex> noise(std::size_t count, std::uint64_t seed) {
    Random random(seed);
    Array<Complex> values(count);
    std::ranges::generate(values, [&] { return random.gaussian(); });
    return values;
}

Array<Point> randomPoints(std::size_t count, const Extent& matrix, std::uint64_t seed) {
    Random random(seed);
    Array<Point> points(count);
    for (Point& k : points) {
        std::generate_n(k.begin(), dimensionsOf(matrix), [&] { return pi * (2 * random.uniform() - 1); });
    }
    return points;
}

} // namespace volute::selftest
