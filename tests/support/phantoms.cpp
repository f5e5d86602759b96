#include "tests/support/phantoms.hpp"

#include "core/selftest/exact_sum.hpp"

namespace volute::test {
namespace {

Array<Complex> magnitudes(std::span<const Complex> values) {
    Array<Complex> sizes(values.size());
    std::ranges::transform(values, sizes.begin(), [](Complex value) { return std::abs(value); });
    return sizes;
}

} // namespace

Scan simulated(const Simulation& simulation) {
    ThreadPool pool(0);
    Observer observer;
    return simulateScan(simulation, pool, observer);
}

Acquired acquirePhantom(const Extent& matrix, Array<Point> points, std::size_t samplesPerReadout, std::size_t coils,
                        double noise) {
    const Phantom phantom(dimensionsOf(matrix), coils);
    const Sampling cells{.matrix = matrix};
    Array<Complex> samples = selftest::noise(points.size() * coils, 11);
    std::vector<std::complex<double>> byCoil(coils);
    for (std::size_t i = 0; i < points.size(); ++i) {
        phantom.spectrum(cells.inCells(points[i]), byCoil);
        for (std::size_t coil = 0; coil < coils; ++coil) {
            Complex& value = samples[coil * points.size() + i];
            value = value * static_cast<float>(noise) + Complex(byCoil[coil] * std::sqrt(volumeOf(matrix)));
        }
    }
    return {matrix, samplesPerReadout, std::move(points), dimensionsOf(matrix), std::move(samples)};
}

Acquired goldenPhantom(std::size_t spokes, std::size_t coils, double noise) {
    return acquirePhantom({64, 64, 1}, makeTrajectory({TrajectoryKind::Golden, spokes, 128}, 64), 128, coils, noise);
}

double magnitudeError(std::span<const Complex> image, std::span<const Complex> wanted) {
    return selftest::relativeError(magnitudes(image), magnitudes(wanted));
}

double magnitudeError(std::span<const Complex> image, std::span<const float> wanted) {
    return magnitudeError(image, Array<Complex>(wanted.begin(), wanted.end()));
}

double phantomError(const Image& image, std::size_t coils) {
    return magnitudeError(image.volume(0), Phantom(dimensionsOf(image.matrix), coils).picture(image.matrix));
}

Acquired stackOfStars(const Extent& matrix, std::size_t spokes, std::size_t partitions) {
    const Array<Point> plane = makeTrajectory({TrajectoryKind::Golden, spokes, 2 * matrix[0]}, matrix[0]);
    Array<Point> points;
    for (std::size_t readout = 0; readout < spokes * partitions; ++readout) {
        for (const Point& k : std::span(plane).subspan(readout / partitions * 2 * matrix[0], 2 * matrix[0])) {
            points.push_back(
                {k[0], k[1], 2 * pi * fromCentre(readout % partitions, matrix[2]) / static_cast<double>(matrix[2])});
        }
    }
    return acquirePhantom(matrix, points, 2 * matrix[0]);
}

} // namespace volute::test
