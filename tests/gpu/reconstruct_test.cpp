// Whole reconstructions through the emulated CUDA backend.
#include "core/compute/gpu_module.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/gpu/emulator/emulator.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/phantoms.hpp"

#include <future>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

Result runEmulated(const Scan& scan, const Recipe& recipe) {
    Result result;
    Observer observer;
    result.image = reconstruct(scan, recipe, voluteGpuModule()->open(1), result.report, observer);
    return result;
}

Acquired smallScan(const Extent& matrix, std::size_t coils) {
    const bool flat = dimensionsOf(matrix) == 2;
    return acquire(ball(matrix, 0.3 * static_cast<double>(matrix[0])), matrix,
                   {flat ? TrajectoryKind::Radial : TrajectoryKind::Koosh, flat ? 40U : 150U, flat ? 48U : 12U}, coils);
}

} // namespace

class EmulatedReconstructTest : public QObject {
    Q_OBJECT

private slots:
    void init() { emulator::reset(); }

    void aFaultyScanComesBackAsItsObject() {
        Acquired acquired = standardScan(10);
        acquired.at(7, 2, 31) = std::nanf("");
        acquired.points[500] = {40, 0, 0};
        const Result result = runEmulated(acquired.scan(), {});
        QCOMPARE(warningsOf(result.report.findings), "non-finite-sample out-of-range");
        QCOMPARE(result.report.recipe.device, Device::Cuda);
        VERIFY_BELOW(relativeError(result.image.values, asymmetricObject()), 0.03);
        VERIFY_BELOW(relativeError(result.image.values, run(acquired.scan(), options("device=cpu")).image.values),
                     1e-4);
    }

    void agreesWithTheCpuAndDownloadsOnlyTheImage_data() {
        QTest::addColumn<Extent>("matrix");
        QTest::addColumn<int>("coils");
        QTest::addColumn<QString>("settings");
        QTest::newRow("Pipe, 2D") << Extent{24, 24, 1} << 3 << "density=pipe";
        QTest::newRow("Pipe, 3D") << Extent{12, 12, 12} << 2 << "density=pipe";
        QTest::newRow("Jackson, a smaller matrix") << Extent{24, 24, 1} << 1 << "density=jackson matrix=16x16";
        QTest::newRow("Voronoi, a larger matrix") << Extent{24, 24, 1} << 9 << "density=voronoi matrix=37x37";
    }

    void agreesWithTheCpuAndDownloadsOnlyTheImage() {
        const QFETCH(Extent, matrix);
        const QFETCH(int, coils);
        const QFETCH(QString, settings);
        const Scan scan = smallScan(matrix, static_cast<std::size_t>(coils)).scan();
        const Recipe recipe = options(settings.toStdString() + " device=cpu");
        const Array<Complex> image = runEmulated(scan, recipe).image.values;
        VERIFY_BELOW(relativeError(image, run(scan, recipe).image.values), recipe.tolerance);
        // And a few figures for each array that is watched. Jackson's weights are scaled on the host.
        const std::size_t weights = recipe.density == DensityMethod::Jackson ? scan.sampleCount() : 0;
        // The lengths of the work lists.
        const std::size_t listCounts = 4 * volumeOf(matrix) * dimensionsOf(matrix) + 2048;
        VERIFY_BELOW(emulator::counters.downloadedBytes.load(),
                     image.size() * sizeof(Complex) + weights * sizeof(float) + 40 * sizeof(ValueScan) + listCounts);
    }

    void everyMethodAgreesWithTheCpu_data() {
        QTest::addColumn<QString>("settings");
        for (const char* settings :
             {"method=sense virtual-coils=10", "method=wavelet maps=joint", "method=tv shading=correct",
              "method=learned", "method=temporal-tv readouts-per-frame=8", "method=sense field-map=FIELD",
              "method=low-rank readouts-per-frame=4 penalties=time=1",
              "method=subspace basis=inversion-recovery repetition-time=200 rank=3",
              "field-map=FIELD delays=refine virtual-coils=1"}) {
            QTest::newRow(settings) << settings;
        }
    }

    void everyMethodAgreesWithTheCpu() {
        QFETCH(QString, settings);
        const Scratch scratch;
        writeNpyArray(scratch.path("field.npy"),
                      {{20, 20}, false, [](const auto& i) { return 100.0 * static_cast<double>(i[0]); }}, "<f4", false);
        const Recipe recipe = options(settings.replace("FIELD", scratch.path("field.npy").c_str()).toStdString() +
                                      " iterations=4 tolerance=3e-5 device=cpu");
        const Scan scan = simulated(
            {.trajectory = {TrajectoryKind::Golden, 16, 40}, .matrix = {20, 20, 1}, .coils = 10, .noise = 0.01});
        VERIFY_BELOW(relativeError(runEmulated(scan, recipe).image.values, run(scan, recipe).image.values), 2e-3);
    }

    void aVolumeIsSolvedAsOnTheCpu() {
        const Scan scan = smallScan({12, 12, 12}, 1).scan();
        for (const char* settings : {"method=wavelet iterations=3 device=cpu", "method=tv iterations=3 device=cpu"}) {
            VERIFY_BELOW(relativeError(runEmulated(scan, options(settings)).image.values,
                                       run(scan, options(settings)).image.values),
                         1e-3);
        }
    }

    void aSmallCardTakesOneCoilAtATimeAndAgrees() {
        const Scan scan = simulated(
            {.trajectory = {TrajectoryKind::Golden, 16, 40}, .matrix = {20, 20, 1}, .coils = 5, .noise = 0.01});
        for (const char* settings : {"", "method=sense iterations=4", "method=wavelet iterations=4 maps=joint"}) {
            // Less than 16 times the grids of 8 coils.
            emulator::reset({.totalBytes = 800'000, .memoryBytes = 100'000'000});
            QCOMPARE(Nufft::lanesFor(*voluteGpuModule()->open(1), 640, {{20, 20, 1}, 5}), 1U);
            VERIFY_BELOW(relativeError(runEmulated(scan, options(settings)).image.values,
                                       run(scan, options(settings)).image.values),
                         2e-3);
        }
    }

    void twoAtOnceDoNotDisturbEachOther() {
        const auto job = [](const Extent& matrix) {
            return runEmulated(smallScan(matrix, 4).scan(), options("density=jackson")).image.values;
        };
        const std::array matrices{Extent{24, 24, 1}, Extent{12, 12, 12}};
        const std::array alone{job(matrices[0]), job(matrices[1])};
        auto other = std::async(std::launch::async, job, matrices[1]);
        do {
            QVERIFY(sameBits(job(matrices[0]), alone[0]));
        } while (other.wait_for(std::chrono::seconds(0)) != std::future_status::ready);
        QVERIFY(sameBits(other.get(), alone[1]));
    }

    void aLostKernelIsFoundAndMadeUpFor() {
        const Scan scan = smallScan({24, 24, 1}, 3).scan();
        const Array<Complex> expected = runEmulated(scan, {}).image.values;
        emulator::reset(
            {.lostLaunch = 7}); // the spreading, after a scan, the three of listing, a fill and the weighting
        const Result result = runEmulated(scan, {});
        VERIFY_CONTAINS(messageOf(result.report.findings, "transient-fault"), "in the coil images");
        QVERIFY(sameBits(result.image.values, expected));
    }
};

QTEST_APPLESS_MAIN(EmulatedReconstructTest)
#include "reconstruct_test.moc"
