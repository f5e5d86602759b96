#include "core/compute/gpu_module.hpp"
#include "core/nufft/nufft.hpp"
#include "core/selftest/exact_sum.hpp"
#include "core/selftest/gpu_benchmark.hpp"
#include "tests/gpu/emulator/emulator.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/conformance.hpp"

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
        // Each way: deapodisation, an FFT for each eight coils, and gridding. Then the scan's two.
        QCOMPARE(emulator::counters.launches.load(), 2 * (1 + 4 + 1) + 2U);
        QCOMPARE(emulator::counters.allocations.load(), 0U);
    }

    void aLargeGridTakesItsCoilsInEqualBlocks() {
        GridPlan plan;
        plan.axes[0].gridSize = plan.axes[1].gridSize = plan.axes[2].gridSize = 192; // 54 MiB for a coil
        QCOMPARE(open()->lanesFor(plan, 1000, 32), 32U);
        QCOMPARE(open()->lanesFor(plan, 1000, 40), 24U);
        QCOMPARE(open()->lanesFor(plan, 100'000'000, 40), 8U);
    }

    void theBenchmarkChecksWhatItTimes() {
        const GpuModule& module = *voluteGpuModule();
        const Workload small{"", {20, 18, 1}, 9, randomPoints(500, {20, 18, 1}, 3)};
        const GpuTiming timing = timeWorkload(module, small, copyBytesPerMillisecond(module, 1 << 20), 1);
        VERIFY_BELOW(timing.error, 1e-4);
        QVERIFY(timing.forward > 0 && timing.adjoint > 0 && timing.floor > 0);
    }
};

QTEST_APPLESS_MAIN(EmulatedConformanceTest)
#include "emulated_conformance_test.moc"
