#include "core/selftest/exact_sum.hpp"
#include "core/trajectory/designs.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scans.hpp"
#include "tests/support/transforms.hpp"

#include <QScopeGuard>
#include <hwy/targets.h>

#include <set>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

/// The worse of the forward and the adjoint error on noise, in the last coil.
double worstError(std::span<const Point> points, const NufftShape& shape) {
    const std::size_t voxels = volumeOf(shape.matrix);
    const Array<Complex> images = noise(voxels * shape.coils, 1);
    const Array<Complex> samples = noise(points.size() * shape.coils, 2);
    CpuNufft nufft(points, shape);
    const Array<Complex> forward = nufft.forward(images);
    const Array<Complex> adjoint = nufft.adjoint(samples);
    const double forwardError = relativeError(std::span(forward).last(points.size()),
                                              exactForward(std::span(images).last(voxels), shape.matrix, points));
    const double adjointError = relativeError(
        std::span(adjoint).last(voxels), exactAdjoint(std::span(samples).last(points.size()), shape.matrix, points));
    return std::isnan(adjointError) ? adjointError : std::max(forwardError, adjointError);
}

std::complex<double> innerProduct(std::span<const Complex> a, std::span<const Complex> b) {
    std::complex<double> sum;
    for (std::size_t i = 0; i < a.size(); ++i) {
        sum += std::conj(std::complex<double>(a[i])) * std::complex<double>(b[i]);
    }
    return sum;
}

constexpr std::array tolerances{1e-2, 3e-3, 1e-3, 3e-4, 1e-4, 3e-5, 1e-5};

} // namespace

class NufftTest : public QObject {
    Q_OBJECT

private slots:
    void meetsEveryTolerance_data() {
        QTest::addColumn<Extent>("matrix");
        QTest::addColumn<int>("samples");
        // Few samples favour a small grid and a wide kernel, and many the opposite.
        for (const Extent& matrix : {Extent{64, 64, 1},
                                     {63, 64, 1},
                                     {65, 47, 1},
                                     {102, 51, 1},
                                     {64, 1, 1},
                                     {1, 64, 1},

                                     {3, 2, 1},
                                     {15, 16, 17},
                                     {32, 32, 32},
                                     {26, 1, 9}}) {
            QTest::addRow("%s sparse", describe(matrix).c_str()) << matrix << 300;
        }
        QTest::newRow("2D dense") << Extent{32, 32, 1} << 20'000;
        QTest::newRow("3D dense") << Extent{12, 13, 10} << 15'000;
    }

    void meetsEveryTolerance() {
        const QFETCH(Extent, matrix);
        const QFETCH(int, samples);
        const Array<Point> points = randomPoints(static_cast<std::size_t>(samples), matrix, 3);
        for (const double tolerance : tolerances) {
            VERIFY_BELOW(worstError(points, {matrix, 1, tolerance}), tolerance);
            VERIFY_BELOW(worstError(points, {matrix, 3, tolerance}), tolerance);
            VERIFY_BELOW(worstError(points, {matrix, 5, tolerance}), tolerance);
        }
    }

    /// Real objects put their energy in the middle of the field of view and of k-space, where noise has little.
    void meetsEveryToleranceOnObjectsToo() {
        for (const Extent& matrix : {Extent{64, 64, 1}, {16, 16, 16}, {32, 32, 32}}) {
            const Array<Point> points =
                makeTrajectory({matrix[2] > 1 ? TrajectoryKind::Koosh : TrajectoryKind::Radial, 60, 64}, 64);
            for (const double radius : {0.0, 3.0, 0.3 * static_cast<double>(matrix[0]), 100.0}) {
                const Array<Complex> object = ball(matrix, radius);
                const Array<Complex> samples = exactForward(object, matrix, points);
                const Array<Complex> back = exactAdjoint(samples, matrix, points);
                for (const double tolerance : tolerances) {
                    CpuNufft nufft(points, {matrix, 1, tolerance});
                    VERIFY_BELOW(relativeError(nufft.forward(object), samples), tolerance);
                    VERIFY_BELOW(relativeError(nufft.adjoint(samples), back), tolerance);
                }
            }
        }
    }

    void everyCoilCountKeepsItsCoilsApart() {
        const Extent matrix{20, 17, 1};
        const Array<Point> points = randomPoints(200, matrix, 4);
        for (const std::size_t coils : {2, 3, 4, 5, 8, 9, 17}) {
            const Array<Complex> images = noise(volumeOf(matrix) * coils, coils);
            const Array<Complex> samples = CpuNufft(points, {matrix, coils}).forward(images);
            for (std::size_t coil = 0; coil < coils; ++coil) {
                const Array<Complex> expected =
                    exactForward(std::span(images).subspan(coil * volumeOf(matrix)), matrix, points);
                VERIFY_BELOW(relativeError(std::span(samples).subspan(coil * points.size(), points.size()), expected),
                             1e-4);
            }
        }
    }

    void everyInstructionSetIsAccurate() {
        const auto restore = qScopeGuard([] { hwy::SetSupportedTargetsForTest(0); });
        std::set<std::string> names;
        for (const auto target : hwy::SupportedAndGeneratedTargets()) {
            hwy::SetSupportedTargetsForTest(target);
            names.insert(makeCpuBackend(1)->info().instructionSet);
            for (const Extent& matrix : {Extent{33, 30, 1}, {13, 14, 15}}) {
                Array<Point> points = randomPoints(400, matrix, 5);
                points.resize(500, points.back()); // a dense cell
                for (const double tolerance : tolerances) {
                    VERIFY_BELOW(worstError(points, {matrix, 1, tolerance}), tolerance);
                    VERIFY_BELOW(worstError(points, {matrix, 4, tolerance}), tolerance);
                    VERIFY_BELOW(worstError(points, {matrix, 8, tolerance}), tolerance);
                }
            }
        }
        qInfo() << "tested" << join(names, ", ").c_str();
        QCOMPARE_GT(names.size(), 1U);
    }

    void isItsOwnAdjoint() {
        for (const Extent& matrix : {Extent{40, 31, 1}, {12, 9, 14}}) {
            const Array<Point> points = randomPoints(3000, matrix, 6);
            CpuNufft nufft(points, {matrix, 4, 1e-2});
            const Array<Complex> x = noise(4 * volumeOf(matrix), 7);
            const Array<Complex> y = nufft.forward(x);
            VERIFY_BELOW(std::abs(innerProduct(x, nufft.adjoint(y)) / innerProduct(y, y) - 1.0), 1e-6);
        }
    }

    void onesGiveARealPeakAtTheCentre() {
        for (const Extent& matrix : {Extent{63, 64, 1}, {65, 47, 1}, {15, 16, 17}, {64, 1, 1}, {1, 1, 1}}) {
            const Array<Point> points = randomPoints(5000, matrix, 8);
            const Array<Complex> image = CpuNufft(points, {matrix}).adjoint(Array<Complex>(points.size(), 1));
            const auto peak = std::ranges::max_element(image, {}, [](Complex value) { return std::abs(value); });
            QCOMPARE(static_cast<std::size_t>(peak - image.begin()),
                     matrix[0] / 2 + matrix[0] * (matrix[1] / 2 + matrix[1] * (matrix[2] / 2)));
            VERIFY_BELOW(std::abs(*peak * static_cast<float>(std::sqrt(volumeOf(matrix)) / 5000) - 1.0F), 1e-4);
        }
    }

    void samplesOnCellsAndHalfCellsAreAccurateAtEveryWidth() {
        std::set<std::size_t> widths;
        for (const Extent& matrix : {Extent{64, 64, 1}, {8, 8, 1}, {3, 3, 1}, {102, 102, 1}}) {
            for (const double tolerance : tolerances) {
                const NufftShape shape{matrix, 1, tolerance};
                constexpr std::size_t count = 300;
                const CpuNufft probe(Array<Point>(count), shape);
                widths.insert(probe.plan().kernelWidth());

                for (const double shift : {0.0, 0.5}) {
                    Array<Point> points = randomPoints(count, matrix, 9);
                    for (std::size_t i = 0; i < 2 * count; ++i) {
                        double& k = points[i / 2][i % 2];
                        const double cell = 2 * pi / static_cast<double>(probe.plan().grid()[i % 2]);
                        k = (std::floor(k / cell) + shift) * cell;
                        const std::array nudged{k, std::nextafter(k, 9.0), std::nextafter(k, -9.0),
                                                double{std::nextafter(static_cast<float>(k), 9.0F)},
                                                double{std::nextafter(static_cast<float>(k), -9.0F)}};
                        k = nudged[i % nudged.size()];
                    }
                    VERIFY_BELOW(worstError(points, shape), tolerance);
                }
            }
        }
        QCOMPARE(QString::fromStdString(join(widths, " ")), "3 4 5 6 7 8");
    }

    void plusAndMinusPiAndTheirNeighboursEqualTheExactSum() {
        const auto single = static_cast<float>(pi);
        const std::array edges{pi,
                               std::nextafter(pi, 4.0),
                               std::nextafter(pi, 0.0),
                               double{single},
                               double{std::nextafter(single, 4.0F)},
                               double{std::nextafter(single, 0.0F)}};
        for (const std::size_t side : {200, 300}) {
            Array<Point> points = randomPoints(96, {side, side, 1}, 10);
            for (std::size_t i = 0; i < points.size(); ++i) {
                points[i][i / 12 % 2] = edges[i % 6] * (i / 6 % 2 == 0 ? 1 : -1);
            }
            points.insert(points.end(), {{pi, pi, 0}, {-pi, pi, 0}, {-pi, -pi, 0}});
            VERIFY_BELOW(worstError(points, {{side, side, 1}}), 1e-4);
        }
    }

    void anyFiniteCoordinateIsFoldedAndAnyOtherRefused() {
        const Extent matrix{24, 24, 1};
        Array<Point> points = randomPoints(200, matrix, 11);
        std::ranges::for_each(points, [](Point& k) { k = {k[0] * 40, k[1] + 3 * pi, 0}; });
        VERIFY_BELOW(worstError(points, {matrix}), 1e-4);
        points[5] = {1e30, -1e300, 0};
        QVERIFY(std::ranges::all_of(CpuNufft(points, {matrix}).adjoint(noise(200, 1)),
                                    [](Complex value) { return isFinite(value); }));
        for (const double bad : {qQNaN(), qInf()}) {
            points[7][1] = bad;
            VERIFY_CONTAINS(refusalOf([&] { CpuNufft(points, {matrix}); }), "point 7 is not finite");
        }
    }

    void aCrowdedCentreKeepsItsDigits() {
        for (const Extent& matrix : {Extent{16, 16, 1}, {8, 8, 8}}) {
            const Array<Point> points(200'000, {0.013, -0.02, matrix[2] > 1 ? 0.03 : 0});
            const Array<Complex> exact =
                exactAdjoint(std::array{Complex(0.7F, 0.1F) * 2e5F}, matrix, std::span(points).first(1));
            for (const std::size_t coils : {1, 5}) {
                const Array<Complex> images = CpuNufft(points, {matrix, coils, 1e-5})
                                                  .adjoint(Array<Complex>(coils * points.size(), {0.7F, 0.1F}));
                VERIFY_BELOW(relativeError(std::span(images).last(exact.size()), exact), 1e-5);
            }
        }
    }

    void givesTheSameBitsAtEveryThreadCount() {
        const std::vector<std::pair<Extent, Array<Point>>> cases{
            {{10, 10, 10}, randomPoints(100'000, {10, 10, 10}, 12)},
            {{96, 90, 1}, makeTrajectory({TrajectoryKind::Golden, 150, 192}, 96)},
            {{30, 32, 40}, makeTrajectory({TrajectoryKind::Koosh, 900, 32}, 32)}};
        for (const auto& [matrix, points] : cases) {
            for (const std::size_t coils : {1, 3, 5}) {
                const Array<Complex> samples = noise(coils * points.size(), 13);
                CpuNufft alone(points, {matrix, coils}, 1);
                const Array<Complex> image = alone.adjoint(samples);
                const Array<Complex> back = alone.forward(image);
                for (const std::size_t threads : {1, 2, 7}) {
                    CpuNufft threaded(points, {matrix, coils}, threads);
                    QVERIFY(sameBits(threaded.forward(image), back));
                    QVERIFY(sameBits(threaded.adjoint(samples), image));
                }
            }
        }
    }

    void aNanInOneRunLeavesNoTraceInTheNext() {
        const Extent matrix{14, 15, 16};
        const Array<Point> points = randomPoints(500, matrix, 14);
        CpuNufft nufft(points, {matrix});
        const Array<Complex> image = nufft.adjoint(noise(500, 1));
        const Array<Complex> samples = nufft.forward(image);
        nufft.adjoint(Array<Complex>(500, static_cast<float>(qQNaN())));
        QVERIFY(sameBits(nufft.forward(image), samples));
        nufft.forward(Array<Complex>(image.size(), static_cast<float>(qQNaN())));
        QVERIFY(sameBits(nufft.adjoint(noise(500, 1)), image));
    }

    void noSamplesGiveAnEmptyImage() { QCOMPARE(CpuNufft({}, {{8, 8, 1}}).adjoint({}), Array<Complex>(64)); }

    void wrongBuffersAndTolerancesAreRefused() {
        const auto backend = makeCpuBackend(1);
        const Observer observer;
        const Array<Point> points(10);
        Buffer<Complex> samples = backend->allocate<Complex>(9);
        QVERIFY_THROWS_EXCEPTION(
            std::length_error,
            Nufft(*backend, points, {{8, 8, 1}}, observer).forward(backend->allocate<Complex>(64), samples));
        VERIFY_CONTAINS(refusalOf([&] { CpuNufft(points, {{8, 8, 1}, 1, 1e-6}); }), "--tolerance");
    }
};

QTEST_APPLESS_MAIN(NufftTest)
#include "nufft_test.moc"
