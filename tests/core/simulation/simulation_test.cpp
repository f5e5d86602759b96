#include "core/selftest/exact_sum.hpp"
#include "core/simulation/phantom.hpp"
#include "core/simulation/simulation.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scans.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

Scan scanOf(const Simulation& simulation, std::size_t threads = 2) {
    ThreadPool pool(threads);
    Observer observer;
    return simulateScan(simulation, pool, observer);
}

Array<Complex> samplesOf(const Scan& scan) {
    Array<Complex> values(scan.coils * scan.sampleCount());
    Observer observer;
    scan.readSamples(scan, values, observer);
    return values;
}

/// Evaluates a function of the position at each voxel.
Array<Complex> rasterise(const Extent& matrix, const std::function<std::complex<double>(const Point&)>& valueAt) {
    Array<Complex> image(volumeOf(matrix));
    for (std::size_t voxel = 0; voxel < image.size(); ++voxel) {
        const auto at = [&](std::size_t index, std::size_t axis) {
            return matrix[axis] == 1
                       ? 0
                       : static_cast<double>(index % matrix[axis]) / static_cast<double>(matrix[axis]) - 0.5;
        };
        image[voxel] = Complex(valueAt({at(voxel, 0), at(voxel / matrix[0], 1), at(voxel / matrix[0] / matrix[1], 2)}));
    }
    return image;
}

} // namespace

class SimulationTest : public QObject {
    Q_OBJECT

private slots:
    void theClosedFormEqualsTheSumOverAFinePicture() {
        for (const Extent& matrix : {Extent{600, 600, 1}, {120, 120, 120}}) {
            const Phantom phantom(dimensionsOf(matrix), 5);
            const Array<Complex> picture =
                rasterise(matrix, [&](const Point& at) { return phantom.intensity(at) * phantom.sensitivity(3, at); });
            Array<Point> points = randomPoints(12, matrix, 1);
            points[0] = {};
            Array<Complex> closedForm;
            for (Point& k : points) {
                std::vector<std::complex<double>> byCoil(5);
                phantom.spectrum(k, byCoil);
                closedForm.emplace_back(byCoil[3] * std::sqrt(volumeOf(matrix)));
                std::ranges::for_each(k, [&](double& cycles) { cycles *= 2 * pi / static_cast<double>(matrix[0]); });
            }
            VERIFY_BELOW(relativeError(closedForm, exactForward(picture, matrix, points)), 0.005);
        }
    }

    void everyTrajectoryReconstructsToThePhantom() {
        using enum TrajectoryKind;
        for (const auto& [kind, units] : {std::pair(Radial, Units::Radians),
                                          {Golden, Units::CyclesPerFov},
                                          {Spiral, Units::CyclesPerMetre},
                                          {Koosh, Units::RadiansPerMetre}}) {
            const Extent matrix = kind == Koosh ? Extent{32, 32, 32} : Extent{96, 96, 1};
            const Result result = run(
                scanOf({.trajectory = {kind}, .matrix = matrix, .fovMm = {240, 240, 240}, .coils = 3, .units = units}));
            QCOMPARE(warningsOf(result.report.findings), "");
            QCOMPARE(result.report.recipe.units, units);
            QCOMPARE(result.report.recipe.density, DensityMethod::Analytic);
            const Phantom phantom(dimensionsOf(matrix), 3);
            const Array<Complex> expected = rasterise(matrix, [&](const Point& at) {
                return phantom.intensity(at) * std::hypot(std::abs(phantom.sensitivity(0, at)),
                                                          std::abs(phantom.sensitivity(1, at)),
                                                          std::abs(phantom.sensitivity(2, at)));
            });
            // What is left is the ringing of sharp edges at this resolution.
            VERIFY_BELOW(relativeError(result.image.values, expected), kind == Koosh ? 0.32 : 0.16);
        }
    }

    void noiseHasItsDeviationAndFollowsItsSeedAlone() {
        Simulation simulation{.matrix = {48, 48, 1}, .coils = 2};
        const Array<Complex> clean = samplesOf(scanOf(simulation));
        simulation.noise = 0.25;
        const Array<Complex> noisy = samplesOf(scanOf(simulation));
        double squares = 0;
        for (std::size_t i = 0; i < clean.size(); ++i) {
            squares += std::norm(noisy[i] - clean[i]);
        }
        VERIFY_BELOW(std::abs(std::sqrt(squares / 2 / static_cast<double>(clean.size())) - 0.25), 0.005);
        QVERIFY(sameBits(samplesOf(scanOf(simulation, 5)), noisy));
        simulation.seed = 2;
        QVERIFY(!sameBits(samplesOf(scanOf(simulation)), noisy));
    }

    void plantedFaultsAreFound() {
        const Result result = run(scanOf({.matrix = {48, 48, 1}, .faults = {Fault::OutOfRange, Fault::NanSample}}));
        QCOMPARE(warningsOf(result.report.findings), "non-finite-sample out-of-range");
    }
};

QTEST_APPLESS_MAIN(SimulationTest)
#include "simulation_test.moc"
