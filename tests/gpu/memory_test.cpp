// The memory plan, on the CPU and on the emulated CUDA backend.
#include "core/calibration/map_estimation.hpp"
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/compute/gpu_module.hpp"
#include "core/pipeline/pipeline.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/recipe/option.hpp"
#include "core/selftest/cases.hpp"
#include "core/selftest/exact_sum.hpp"
#include "core/solvers/problem.hpp"
#include "tests/gpu/emulator/emulator.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "tests/support/networks.hpp"
#include "tests/support/phantoms.hpp"
#include "tests/support/twix_fixture.hpp"

#include <atomic>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

std::atomic<std::size_t> heapCalls;

/// Notes how much was allocated between the end of the first iteration and the end of the last.
struct Accountant final : Observer {
    std::size_t iterations = 0;
    std::array<std::size_t, 3> atFirst{};
    std::array<std::size_t, 3> atLast{};

    void iterated(const Iterate& iterate) override {
        if (iterate.iteration == 1) {
            resetPeakBytes();
        }
        iterations = iterate.iteration;
        atLast = {peakBytes(), emulator::counters.allocations, heapCalls};
        atFirst = iterate.iteration == 1 ? atLast : atFirst;
    }
};

MemoryPlan planOf(const Report& report) { return report.memory.value_or(MemoryPlan{}); }

/// With just too little memory for the plan that this result had.
Recipe tighter(Recipe recipe, const Result& result) {
    recipe.memoryBytes = static_cast<std::size_t>(planOf(result.report).peak.host) - 1;
    return recipe;
}

Result runEmulated(const Scan& scan, const Recipe& recipe, Observer& observer) {
    Result result;
    result.image = reconstruct(scan, recipe, voluteGpuModule()->open(1), result.report, observer);
    return result;
}

} // namespace

#if !defined(VOLUTE_SANITIZED) && !defined(__clang__)
[[gnu::noinline]] void* operator new(std::size_t bytes) {
    ++heapCalls;
    if (void* memory = std::malloc(std::max<std::size_t>(bytes, 1))) {
        return memory;
    }
    throw std::bad_alloc();
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
#endif

class MemoryTest : public QObject {
    Q_OBJECT

    const Scratch scratch_;
    Observer observer_;

private slots:
    void init() { emulator::reset(); }

    void theBudgetChangesNoBit_data() {
        QTest::addColumn<QString>("settings");
        QTest::addColumn<int>("plans");
        QTest::newRow("gridding") << "spikes=drop fov-shift=3:1" << 2;
        QTest::newRow("frames") << "readouts-per-frame=100 delays=auto virtual-coils=10" << 2;
        QTest::newRow("ESPIRiT") << "method=sense iterations=2 virtual-coils=20 matrix=200x200" << 4;
        QTest::newRow("joint maps")
            << "method=temporal-tv iterations=2 virtual-coils=16 maps=joint readouts-per-frame=250 matrix=400x400" << 4;
    }

    /// Down to the smallest budget that is not refused.
    void theBudgetChangesNoBit() {
        const QFETCH(QString, settings);
        static const Scan scan =
            simulated({.trajectory = {TrajectoryKind::Golden, 500, 256},
                       .matrix = {128, 128, 1},
                       .coils = 24,
                       .noise = 0.01,
                       .faults = {Fault::NanSample, Fault::Spike, Fault::DeadCoil, Fault::EmptyReadout}});
        const Recipe recipe = options(settings.toStdString() + " device=cpu");
        const Result roomy = run(scan, recipe);
        QVERIFY(planOf(roomy.report).residence.samples);
        int plans = 1;
        for (Result last = roomy; refusalOf([&] { last = run(scan, tighter(recipe, last)); }).isEmpty(); ++plans) {
            QVERIFY(sameBits(last.image.values, roomy.image.values));
            QCOMPARE(last.image.recipe, roomy.image.recipe);
            QCOMPARE(warningsOf(last.report.findings), warningsOf(roomy.report.findings));
            QCOMPARE(tallyOf(last.report.findings, "spike"), tallyOf(roomy.report.findings, "spike"));
        }
        QTEST(plans, "plans");
    }

    void everyReaderGivesAnyStretchOfItsSamples() {
        const Acquired acquired = goldenPhantom(9, 3);
        const auto arrayOf = [&](const TestArray::Index& shape, const std::array<std::size_t, 3>& axes) {
            return TestArray{shape, true, [&, axes](const auto& i) {
                                 return acquired.samples[(i[axes[0]] * 9 + i[axes[1]]) * 128 + i[axes[2]]];
                             }};
        };
        writeNpyArray(scratch_.path("a.npy"), arrayOf({3, 9, 128}, {0, 1, 2}), "<c8", false);
        writeNpyArray(scratch_.path("b.npy"), arrayOf({9, 3, 128}, {1, 0, 2}), ">c16", false);
        writeNpyArray(scratch_.path("c.npy"), arrayOf({3, 9, 128}, {0, 1, 2}), "<c8", true);
        writeRecords(scratch_.path("d.h5"), headerFor(acquired.matrix), recordsOf(acquired));
        writeFile(scratch_.path("e.dat"), twixMeasurement(TwixVersion::Vb, "", recordsOf(acquired)));
        const Array<std::size_t> indices{900, 5, 6, 127, 128, 6, 1151, 300, 380};
        ThreadPool pool(1);
        for (const char* name : {"a.npy", "b.npy", "c.npy", "d.h5", "e.dat"}) {
            Findings findings;
            const Scan scan =
                readScan(scratch_.path(name),
                         options(name[0] < 'd' ? text("traj=golden axes={}",
                                                      name[0] == 'b' ? "readout,coil,sample" : "coil,readout,sample")
                                               : "traj=golden"),
                         findings, observer_);
            SampleStore store(scan);
            store.fileCoils = {0, 2};
            const Array<Complex> expected = tabulate(2 * indices.size(), [&](std::size_t i) {
                return acquired.samples[i % 2 * 2 * 9 * 128 + indices[i / 2]];
            });
            QVERIFY2(sameBits(store.scaledRows(indices, pool), expected), name);
            store.hold(false, observer_);
            QVERIFY2(sameBits(store.scaledRows(indices, pool), expected), name);
        }
    }

    void aJobThatCannotFitIsRefusedBeforeItsSamplesAreRead() {
        Scan scan = goldenPhantom(40, 16).scan();
        const Recipe recipe = options("method=wavelet virtual-coils=16 matrix=1024x1024 memory=320M device=cpu");
        const auto reader = std::exchange(scan.readSamples, nullptr);
        const QString refusal = refusalOf([&] { run(scan, recipe); });
        VERIFY_CONTAINS(refusal, "MiB of memory, and --memory allows 320 MiB | Use --memory ");
        scan.readSamples = reader;
        const QStringList remedies = refusal.section("| Use ", 1).chopped(1).split(", or ");
        QVERIFY(remedies.size() >= 3);
        for (const QString& remedy : remedies) {
            Recipe changed = recipe;
            const QStringList words = remedy.split(' ');
            for (qsizetype word = 0; word < words.size(); word += 2) {
                recipeOption(words[word].mid(2).toStdString()).set(changed, words[word + 1].toStdString());
            }
            Report report;
            runJob({.recipe = changed, .goal = Goal::Plan, .scan = scan}, report, observer_);
            QVERIFY2(planOf(report).complete && planOf(report).fits(), qPrintable(remedy));
        }
    }

    void aGpusMemoryIsForecastAndRespected() {
        const Scan scan = simulated(
            {.trajectory = {TrajectoryKind::Golden, 24, 48}, .matrix = {96, 96, 1}, .coils = 8, .noise = 0.01});
        for (const char* settings :
             {"", "method=sense iterations=2", "method=temporal-tv iterations=2 readouts-per-frame=8",
              "method=learned iterations=1 support=none"}) {
            emulator::reset();
            const Report report = runEmulated(scan, options(settings), observer_).report;
            VERIFY_BELOW(std::abs(planOf(report).peak.device / report.peakDeviceBytes - 1), 0.15);
            emulator::reset({.memoryBytes = static_cast<std::size_t>(0.8 * report.peakDeviceBytes)});
            VERIFY_CONTAINS(refusalOf([&] { runEmulated(scan, options(settings), observer_); }),
                            "of GPU memory, and there is room for");
            QCOMPARE(emulator::counters.launches.load(), 0);
        }
    }

    void nothingIsAllocatedInAnIteration() {
        const Scan scan = simulated(
            {.trajectory = {TrajectoryKind::Golden, 16, 32}, .matrix = {16, 16, 1}, .coils = 10, .noise = 0.01});
        const Scan dense = simulated(
            {.trajectory = {TrajectoryKind::Golden, 900, 32}, .matrix = {16, 16, 1}, .coils = 3, .noise = 0.01});
        for (const char* method : {"method=sense", "method=wavelet", "method=tv",
                                   "method=temporal-tv readouts-per-frame=8", "method=learned"}) {
            const Recipe recipe = options(text("{} iterations=4 virtual-coils=10", method));
            for (const Scan* own : {&scan, &dense}) {
                Accountant onCpu;
                Report report;
                reconstruct(*own, recipe, makeCpuBackend(2), report, onCpu);
                QCOMPARE(onCpu.atLast, onCpu.atFirst);
            }
            // The emulator's own queue is on the heap.
            Accountant emulated;
            runEmulated(scan, recipe, emulated);
            QVERIFY(std::ranges::equal(std::span(emulated.atLast).first(2), std::span(emulated.atFirst).first(2)));
        }
    }

    void twoThousandIterationsShowNoGrowth() {
        const NufftShape shape{{24, 24, 1}, 2, 1e-4, 1};
        const auto backend = makeCpuBackend(1);
        const Array<Point> points = makeTrajectory({TrajectoryKind::Golden, 12, 48}, 24);
        const std::vector<Measurement> frames{
            {points, positiveNoise(points.size(), 1), {}, 2, heldRows(noise(2 * points.size(), 2), 2)}};
        CoilMaps maps = uploadMaps(*backend, heldRows(noise(2 * volumeOf(shape.matrix), 3), 2), shape);
        Encoding encoding(*backend, frames, shape, maps, {}, 1, observer_);
        Accountant accountant;
        const auto hook = [&](const SolverLog& log, Input /*series*/) {
            accountant.iterated({log.residuals.size()});
            return false;
        };
        solveByFista({encoding, encoding.backProject(), {waveletPenalty(*backend, {shape.matrix}, 1e-3)}},
                     {2000, hook, -1});
        QCOMPARE(accountant.iterations, 2000);
        QCOMPARE(accountant.atLast, accountant.atFirst);
    }

    void twoThousandIterationsOfANetworkWithTransformsShowNoGrowth() {
        writeFile(scratch_.path("model.onnx"),
                  onnxBytes("g (float[1,2,H,W] x) => (float[1,2,H,W] y) <float[1] s = {-0.1}> { y = Mul(x, s) }",
                            {{"volute.residual", "true"}, {"volute.phase", "remove"}}));
        const Scan scan = simulated({.trajectory = {TrajectoryKind::Golden, 4, 8}, .matrix = {4, 4, 1}, .coils = 1});
        const Recipe recipe =
            options("method=learned iterations=2000 tolerance=1e-2 model=" + scratch_.path("model.onnx"));
        Accountant onCpu;
        Report report;
        reconstruct(scan, recipe, makeCpuBackend(1), report, onCpu);
        QVERIFY(onCpu.iterations == 2000 && onCpu.atLast == onCpu.atFirst);
        Accountant emulated;
        runEmulated(scan, recipe, emulated);
        QVERIFY(emulated.iterations == 2000 &&
                std::ranges::equal(std::span(emulated.atLast).first(2), std::span(emulated.atFirst).first(2)));
    }

    void amountsOfMemoryReadAsPeopleWriteThem() {
        for (const auto& [written, shown] : {std::pair("2G", "2G"),
                                             {"1.5 GiB", "1.5G"},
                                             {"512mb", "512M"},
                                             {"2048M", "2G"},
                                             {"1000", "1000"},
                                             {"1t", "1024G"},
                                             {"7.3G", "7.3G"}}) {
            QCOMPARE(formatBytes(parseBytes(written)), shown);
        }
        QCOMPARE(parseBytes("7G"), std::size_t{7} << 30);
        for (const char* wrong : {"0", "-1G", "2,5G", "G", "1.5", "2X", "nanG", "1e30G", "5ib"}) {
            VERIFY_CONTAINS(refusalOf([&] { parseBytes(wrong); }), "such as 2G");
        }
    }
};

QTEST_APPLESS_MAIN(MemoryTest)
#include "memory_test.moc"
