#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scans.hpp"
#include "tests/support/transforms.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;
using enum DensityMethod;

namespace {

constexpr Extent square{64, 64, 1};

Sampling samplingOf(const Array<Point>& points, std::size_t runLength, const Extent& matrix = square) {
    Sampling sampling{points, {}, matrix};
    for (std::size_t start = 0; start < points.size(); start += runLength) {
        sampling.runStart.push_back(start);
    }
    sampling.runStart.push_back(points.size());
    return sampling;
}

struct HostDensity {
    DensityMethod method;
    Array<float> weights;
};

HostDensity densityOf(const Sampling& sampling, DensityMethod method, std::size_t threads = 2) {
    Findings findings;
    Observer observer;
    const auto backend = makeCpuBackend(threads);
    const Density density = computeDensity(*backend, sampling, method, findings, observer);
    return {density.method, backend->download(density.weights)};
}

Array<Complex> gridded(const Array<Complex>& object, const Sampling& sampling, DensityMethod method) {
    Array<Complex> samples = exactForward(object, sampling.matrix, sampling.points);
    std::ranges::transform(samples, densityOf(sampling, method).weights, samples.begin(), std::multiplies{});
    return CpuNufft(sampling.points, {sampling.matrix}).adjoint(samples);
}

Array<Point> cartesian(std::size_t side) {
    Array<Point> points;
    const auto k = [&](std::size_t n) { return 2 * pi * static_cast<double>(n) / static_cast<double>(side) - pi; };
    for (std::size_t i = 0; i < side * side; ++i) {
        points.push_back({k(i % side), k(i / side), 0});
    }
    return points;
}

void addMethods() {
    QTest::addColumn<DensityMethod>("method");
    for (const DensityMethod method : {Auto, Pipe, Jackson, Voronoi, Analytic}) {
        QTest::newRow(nameOf(method).c_str()) << method;
    }
}

} // namespace

class DensityTest : public QObject {
    Q_OBJECT

private slots:
    void aDiscComesBackAtItsOwnIntensity_data() { addMethods(); }
    void aDiscComesBackAtItsOwnIntensity() {
        const QFETCH(DensityMethod, method);
        using enum TrajectoryKind;
        for (const TrajectoryDesign& design : {TrajectoryDesign{Radial, 101, 128},
                                               {Radial, 202, 128},
                                               {Radial, 404, 128},
                                               {Golden, 144, 128},
                                               {Spiral, 16, 640}}) {
            const Array<Complex> image =
                gridded(ball(square, 16), samplingOf(makeTrajectory(design, 64), design.samples), method);
            VERIFY_BELOW(std::abs(meanWithin(image, square, 12) - 1), method == Jackson ? 0.1 : 0.03);
        }
    }

    void aBallComesBackAtItsOwnIntensity() {
        const Extent cube{20, 20, 20};
        const Sampling koosh = samplingOf(makeTrajectory({TrajectoryKind::Koosh, 1300, 20}, 20), 20, cube);
        QCOMPARE(densityOf(koosh, Auto).method, Analytic);
        for (const DensityMethod method : {Analytic, Pipe}) {
            VERIFY_BELOW(std::abs(meanWithin(gridded(ball(cube, 5), koosh, method), cube, 3.5) - 1), 0.05);
        }
        VERIFY_CONTAINS(refusalOf([&] { densityOf(koosh, Voronoi); }), "2D");
    }

    void aStackIsWeighedPartitionByPartition() {
        const Extent slab{24, 24, 6};
        Array<Point> points;
        for (const double partition : {-3, -2, -1, 0, 1, 2}) {
            for (const Point& k : makeTrajectory({TrajectoryKind::Radial, 40, 48}, 24)) {
                points.push_back({k[0], k[1], partition * pi / 3});
            }
        }
        const Sampling stack = samplingOf(points, 48, slab);
        QCOMPARE(densityOf(stack, Auto).method, Analytic);
        for (const DensityMethod method : {Analytic, Voronoi, Pipe}) {
            VERIFY_BELOW(std::abs(meanWithin(gridded(ball(slab, 6), stack, method), slab, 3) - 1),
                         method == Pipe ? 0.05 : 0.04);
        }
    }

    void cartesianSamplesWeighOne() {
        const Sampling lattice = samplingOf(cartesian(64), 64);
        QCOMPARE(densityOf(lattice, Auto).method, Analytic);
        for (const auto& [method, slack] : {std::pair(Auto, 1e-9), std::pair(Voronoi, 1e-5), std::pair(Pipe, 0.01),
                                            std::pair(Jackson, 0.1), std::pair(None, 1e-9)}) {
            const auto [least, most] = std::ranges::minmax(densityOf(lattice, method).weights);
            VERIFY_BELOW(1 - least, slack);
            VERIFY_BELOW(most - 1, slack);
        }
    }

    /// A spoke's sample at radius r, half a cell from the next, owns π·r / spokes · 1/2 cells, however few the spokes.
    void undersampledSpokesKeepTheirRamp() {
        const Sampling spokes = samplingOf(makeTrajectory({TrajectoryKind::Radial, 13, 128}, 64), 128);
        for (const DensityMethod method : {Auto, Voronoi}) {
            VERIFY_BELOW(std::abs(densityOf(spokes, method).weights[3 * 128 + 64 + 56] / (pi * 28 / 13 / 2) - 1), 0.01);
        }
    }

    void crowdingAndLonelinessChangeNothing_data() { addMethods(); }
    void crowdingAndLonelinessChangeNothing() {
        const QFETCH(DensityMethod, method);
        Array<Point> spokes = makeTrajectory({TrajectoryKind::Radial, 101, 128}, 64);
        const Array<Complex> object = asymmetricObject();
        const Array<Complex> plain = gridded(object, samplingOf(spokes, 128), method);

        Array<Point> doubled = spokes;
        doubled.insert(doubled.end(), spokes.begin(), spokes.end());
        VERIFY_BELOW(relativeError(gridded(object, samplingOf(doubled, 128), method), plain), 1e-3);

        Sampling crowded = samplingOf(spokes, 128);
        crowded.points.resize(spokes.size() + 2000);
        crowded.runStart.push_back(crowded.points.size());
        VERIFY_BELOW(relativeError(gridded(object, crowded, method), plain), 1e-3);

        std::ranges::for_each(spokes, [](Point& k) { k = {k[0] / 2, k[1] / 2, 0}; });
        const Array<Complex> blurred = gridded(object, samplingOf(spokes, 128), method);
        spokes.push_back({3, 3, 0});
        const Array<float> weights = densityOf(samplingOf(spokes, 128), method).weights;
        QVERIFY(std::ranges::all_of(weights, [](float weight) { return weight >= 0 && weight < 8; }));
        VERIFY_BELOW(relativeError(gridded(object, samplingOf(spokes, 128), method), blurred), 0.01);
    }

    void degenerateTrajectoriesStillGetFiniteWeights() {
        const Array<Point> line = makeTrajectory({TrajectoryKind::Radial, 1, 64}, 64);
        for (const Array<Point>& points : {Array<Point>{{1, 1, 0}}, Array<Point>(50, {0.5, 0, 0}), Array<Point>(3),
                                           line, randomPoints(3000, square, 1)}) {
            for (const DensityMethod method : {Auto, Pipe, Jackson, Analytic}) {
                const Array<float> weights = densityOf(samplingOf(points, 64), method).weights;
                QCOMPARE(weights.size(), points.size());
                QVERIFY(
                    std::ranges::all_of(weights, [](float weight) { return std::isfinite(weight) && weight >= 0; }));
            }
        }
    }

    void analyticWeightsAreNotTakenWhereTheyWouldBeWrong() {
        Array<Point> hemisphere = makeTrajectory({TrajectoryKind::Koosh, 2000, 16}, 16);
        hemisphere.resize(hemisphere.size() / 2);
        QCOMPARE(densityOf(samplingOf(hemisphere, 16, {16, 16, 16}), Auto).method, Pipe);

        Array<Point> partialEcho;
        const Array<Point> spokes = makeTrajectory({TrajectoryKind::Radial, 101, 128}, 64);
        for (std::size_t i = 0; i < spokes.size(); ++i) {
            if (i % 128 >= 40) {
                partialEcho.push_back(spokes[i]);
            }
        }
        QCOMPARE(densityOf(samplingOf(partialEcho, 88), Auto).method, Voronoi);

        Findings findings;
        Observer observer;
        computeDensity(*makeCpuBackend(1), samplingOf(cartesian(60), 60), Analytic, findings, observer);
        QCOMPARE(warningsOf(findings), "density-misfit");
    }

    void weightsHaveTheSameBitsAtEveryThreadCount() {
        const Sampling spiral = samplingOf(makeTrajectory({TrajectoryKind::Spiral, 16, 640}, 64), 640);
        for (const DensityMethod method : {Pipe, Voronoi}) {
            QVERIFY(densityOf(spiral, method, 1).weights == densityOf(spiral, method, 7).weights);
        }
    }
};

QTEST_APPLESS_MAIN(DensityTest)
#include "density_test.moc"
