#include "core/base/text.hpp"
#include "core/compute/gpu_module.hpp"
#include "core/nufft/host_nufft.hpp"
#include "core/selftest/exact_sum.hpp"
#include "core/selftest/gpu_benchmark.hpp"
#include "tests/gpu/emulator/emulator.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/conformance.hpp"

#include <sstream>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

class EmulatedConformanceTest : public QObject {
    Q_OBJECT

    static std::unique_ptr<Backend> open() { return voluteGpuModule()->open(2); }

private slots:
    void init() { emulator::reset(); }
    void cleanup() { QCOMPARE(emulator::bytesAllocated(), 0U); }

    void passes_data() { addConformanceRows(); }
    void passes() { judgeCurrentRow(*open()); }

    void givesTheSameBitsInEveryOrderOfThreads() {
        for (const Case& problem : allCases()) {
            if (!problem.quick) {
                continue;
            }
            emulator::reset();
            const Results shuffled = problem.compute(*voluteGpuModule()->open(1));
            for (const emulator::Order order : {emulator::Order::Forward, emulator::Order::Reversed}) {
                emulator::reset({.order = order});
                QVERIFY2(sameBits(problem.compute(*voluteGpuModule()->open(3)), shuffled), problem.name.c_str());
            }
        }
    }

    void theSelfTestEndsWithAStickyFault() {
        emulator::reset({.faultyKernel = "Classified"});
        std::ostringstream out;
        Observer observer;
        QVERIFY(!runSelftest(open, 1, true, out, observer));
        QCOMPARE(QString(out.str().c_str()).count("FAIL"), 1);
        VERIFY_CONTAINS(out.str().c_str(), "the other checks were not run");
    }

    void twoThreadsRepeatThemselves() {
        Observer observer;
        QCOMPARE(countDifferingCalls(open, 40, observer), 0U);
    }

    void oneLostKernelSpoilsOneRepeatedCall() {
        Observer observer;
        countDifferingCalls(open, 0, observer);
        emulator::reset({.lostLaunch = emulator::counters.launches + 1});
        QCOMPARE(countDifferingCalls(open, 6, observer), 1U);
    }

    void allCoilsShareOneLaunchAndARunAllocatesNothing() {
        const Extent matrix{16, 16, 1};
        const auto backend = open();
        const Observer observer;
        Nufft nufft(*backend, randomPoints(100, matrix, 1), {matrix, 30}, observer);
        QCOMPARE(nufft.blocks(), 1U);
        Buffer<Complex> images = backend->upload(noise(volumeOf(matrix) * nufft.lanes(), 2));
        Buffer<Complex> samples = backend->allocate<Complex>(100 * nufft.lanes());
        emulator::reset();
        nufft.forward(images, samples);
        nufft.adjoint(samples, images);
        QVERIFY(backend->scan(images).allFinite());
        // Each way: padding or cropping, an FFT for each eight coils, and gridding. Then the scan's two.
        QCOMPARE(emulator::counters.launches.load(), 2 * (1 + 4 + 1) + 2U);
        QCOMPARE(emulator::counters.allocations.load(), 0U);
    }

    void aLargeGridTakesItsCoilsInEqualBlocks() {
        GridPlan plan;
        plan.axes[0].gridSize = plan.axes[1].gridSize = plan.axes[2].gridSize = 192; // 54 MiB for a coil
        QCOMPARE(open()->lanesFor(plan, 1000, 32), 8U);
        QCOMPARE(open()->lanesFor(plan, 100'000'000, 32), 1U);
        emulator::reset({.totalBytes = std::size_t{32} << 30});
        QCOMPARE(open()->lanesFor(plan, 1000, 32), 32U);
        QCOMPARE(open()->lanesFor(plan, 1000, 40), 24U);
    }

    void everyVariantOfTheKernelsPasses_data() {
        QTest::addColumn<GpuTuning>("tuning");
        const auto row = [](const char* name, const GriddingTuning& gridding, const ConvolutionTuning& convolution) {
            QTest::newRow(name) << GpuTuning{0, {gridding, gridding}, convolution, {}};
        };
        row("broad", {1.25, 0, true, true, 8, 128, false, true, 8}, {32, 64, true});
        row("broad and stored", {2, 0, true, true, 4, 2048, true, true, 2}, {64, 16, false});
        row("stored", {1.5, 100, false, false, 8, 512, true, true, 4}, {128, 32, true});
        row("four coils", {1.5, 0, false, false, 4, 256, false, false, 4}, {64, 64, true});
        row("two coils", {1.25, 0, true, true, 4, 256, false, false, 2}, {32, 16, false});
    }

    void everyVariantOfTheKernelsPasses() {
        const QFETCH(GpuTuning, tuning);
        const auto backend = voluteGpuModule()->openWith({1, tuning});
        for (const Case& problem : allCases()) {
            if (problem.quick ||
                QString(problem.name.c_str()).contains(QRegularExpression("network|Toeplitz|maps|thin"))) {
                const Verdict verdict = judge(problem, *backend);
                QVERIFY2(verdict.fault.empty(), (problem.name + ": " + verdict.fault).c_str());
            }
        }
    }

    /// The device finds a box's samples by their order, which changes at the edge of each strip.
    void aGridOfSeveralStripsIsListedRightly() {
        for (const Extent& matrix : {Extent{300, 5, 1}, {150, 4, 3}}) {
            const Array<Point> points = randomPoints(2000, matrix, 5);
            const Array<Complex> image = noise(volumeOf(matrix), 6);
            const Array<Complex> samples = noise(points.size(), 7);
            const auto backend = open();
            HostNufft nufft(*backend, points, {matrix});
            VERIFY_BELOW(relativeError(nufft.forward(image), exactForward(image, matrix, points)), 1e-4);
            VERIFY_BELOW(relativeError(nufft.adjoint(samples), exactAdjoint(samples, matrix, points)), 1e-4);
        }
    }

    void theBenchmarkChecksWhatItTimes() {
        const Workload small{"", {20, 18, 1}, 9, randomPoints(500, {20, 18, 1}, 3)};
        const Probe probe(small);
        const TransformTiming timing = timeTransform(*open(), probe, 1, voluteGpuModule());
        VERIFY_BELOW(timing.error, 1e-4);
        QCOMPARE(join(timing.kernels, ", ", [](const auto& kernel) { return kernel.second > 0 ? kernel.first : ""; }),
                 "padding, the FFT, interpolation, spreading, the FFT, cropping");
        // The last spreading, which leaves the grid as it was.
        emulator::reset({.lostLaunch = emulator::counters.launches - 3});
        QCOMPARE_GT(timeTransform(*open(), probe, 1, voluteGpuModule()).error, 0.1);
    }
};

QTEST_APPLESS_MAIN(EmulatedConformanceTest)
#include "emulated_conformance_test.moc"
