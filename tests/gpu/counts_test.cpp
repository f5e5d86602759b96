// What whole jobs ask of a GPU, as the emulator counts it. The counts do not depend on the machine, and speed follows
// them.
#include "core/compute/gpu_module.hpp"
#include "core/selftest/conformance.hpp"
#include "tests/gpu/emulator/emulator.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/phantoms.hpp"

using namespace volute;
using namespace volute::test;

namespace {

struct Counts {
    std::size_t launches = emulator::counters.launches;
    std::size_t waits = emulator::counters.waits;
    std::size_t fftPlans = emulator::counters.fftPlans;
    std::size_t allocations = emulator::counters.allocations;
};

/// The counts at the end of each iteration.
struct Counter final : Observer {
    std::vector<Counts> iterations;

    void iterated(const Iterate& /*iterate*/) override { iterations.emplace_back(); }

    Counts run(const Scan& scan, const std::string& settings) {
        emulator::reset({.countsSectors = emulator::machine.countsSectors});
        iterations.clear();
        Report report;
        reconstruct(scan, options(settings), voluteGpuModule()->open(1), report, *this);
        return {};
    }
};

Scan spokes(std::size_t count, std::size_t coils = 8) {
    return simulated(
        {.trajectory = {TrajectoryKind::Golden, count, 48}, .matrix = {24, 24, 1}, .coils = coils, .noise = 0.01});
}

Scan volume(std::size_t planes) {
    return simulated(
        {.trajectory = {TrajectoryKind::Koosh, 60, 12}, .matrix = {8, 8, planes}, .coils = 2, .noise = 0.01});
}

} // namespace

class CountsTest : public QObject {
    Q_OBJECT

private slots:
    void init() { emulator::reset(); }

    void anIterationWaitsSeldom_data() {
        QTest::addColumn<Scan>("scan");
        QTest::addColumn<std::string>("method");
        QTest::addColumn<int>("waits");
        QTest::addColumn<int>("launches");
        QTest::newRow("sense, Toeplitz") << spokes(30) << std::string("sense") << 2 << 16;
        QTest::newRow("sense, direct") << spokes(8) << std::string("sense") << 2 << 18;
        QTest::newRow("wavelet") << spokes(30) << std::string("wavelet") << 2 << 31;
        QTest::newRow("tv") << spokes(30) << std::string("tv") << 2 << 27;
        QTest::newRow("temporal-tv") << spokes(30) << std::string("temporal-tv readouts-per-frame=15") << 2 << 32;
        QTest::newRow("learned") << spokes(30) << std::string("learned") << 12 << 250;
        QTest::newRow("learned, 4 planes") << volume(4) << std::string("learned") << 12 << 290;
        QTest::newRow("learned, 24 planes") << volume(24) << std::string("learned") << 12 << 290;
        QTest::newRow("learned, 24 dense planes") << volume(24) << std::string("learned support=none") << 12 << 290;
    }

    void anIterationWaitsSeldom() {
        const QFETCH(Scan, scan);
        const QFETCH(std::string, method);
        const QFETCH(int, waits);
        const QFETCH(int, launches);
        Counter counter;
        counter.run(scan, "iterations=3 method=" + method);
        QCOMPARE(counter.iterations.size(), 3U);
        const Counts& before = counter.iterations[1];
        const Counts& after = counter.iterations[2];
        qInfo("%zu waits, %zu launches", after.waits - before.waits, after.launches - before.launches);
        QCOMPARE_LE(after.waits - before.waits, static_cast<std::size_t>(waits));
        QCOMPARE_LE(after.launches - before.launches, static_cast<std::size_t>(launches));
        QCOMPARE(emulator::counters.pageableUploads.load(), 0U);
    }

    void theFirstIterationOfANetworkWaitsNoMoreForMorePlanes() {
        Counter counter;
        const std::size_t few = counter.run(volume(4), "method=learned iterations=1 support=none maps=joint").waits;
        // The estimate of the maps may take a few more steps.
        VERIFY_BELOW(counter.run(volume(24), "method=learned iterations=1 support=none maps=joint").waits, few + 20);
    }

    void aLaterFrameMakesNoPlanAndNoAllocation_data() {
        QTest::addColumn<std::string>("settings");
        for (const char* settings :
             {"", "density=pipe", "method=sense", "method=wavelet", "method=learned support=none"}) {
            QTest::newRow(settings) << std::string(settings);
        }
    }

    /// Each frame has other spokes, and so other lists.
    void aLaterFrameMakesNoPlanAndNoAllocation() {
        const QFETCH(std::string, settings);
        const bool iterates = settings.starts_with("method");
        Counter counter;
        const Counts all =
            counter.run(spokes(65), settings + " readouts-per-frame=13" + (iterates ? " iterations=1" : ""));
        if (iterates) {
            QCOMPARE(counter.iterations.size(), 5U);
        } else {
            QCOMPARE(all.fftPlans, 1U);
        }
        const Counts first = iterates ? counter.iterations.front() : counter.run(spokes(13), settings);
        QCOMPARE(all.fftPlans, first.fftPlans);
        QCOMPARE(all.allocations, first.allocations);
    }

    void aLaterSliceOfAStackMakesNoPlanAndNoAllocation() {
        const Extent matrix{16, 16, 6};
        const Acquired plane = acquire(ball({16, 16, 1}, 5), {16, 16, 1}, {TrajectoryKind::Golden, 12, 32}, 3);
        Acquired stack{matrix, 32, {}, 3};
        for (std::size_t z = 0; z < matrix[2]; ++z) {
            std::ranges::transform(plane.points, std::back_inserter(stack.points), [&](const Point& k) {
                return Point{k[0], k[1], pi * fromCentre(z, matrix[2]) / 3};
            });
        }
        // Partitions of these strengths give every slice the same object, in a strength of its own.
        for (std::size_t i = 0; i < stack.points.size() * plane.coils(); ++i) {
            const std::size_t count = plane.points.size();
            stack.samples.push_back(plane.samples[i / stack.points.size() * count + i % count] *
                                    (i / count % 6 == 3 ? 1.0F : 0.1F));
        }
        Counter counter;
        const Counts all = counter.run(stack.scan(), "method=sense iterations=1 check=off");
        QCOMPARE(counter.iterations.size(), matrix[2]);
        QCOMPARE(all.fftPlans, counter.iterations.front().fftPlans);
        QCOMPARE(all.allocations, counter.iterations.front().allocations);
    }

    void theDeviceMakesTheListsFromOneCopyOfTheSamples() {
        const Scan scan = spokes(200, 1);
        Counter().run(scan, "");
        // A sample's value, its weight and its place, and a little for the tasks.
        VERIFY_BELOW(emulator::counters.uploadedBytes.load(),
                     scan.sampleCount() * (sizeof(Complex) + sizeof(float) + sizeof(GridSample) + 2));
    }

    /// A warp's 32 complex values fill 8 sectors, or 9 if they are not aligned.
    void aRequestTouchesFewSectors() {
        emulator::reset({.countsSectors = true});
        const auto backend = voluteGpuModule()->open(1);
        for (const selftest::Case& problem : selftest::allCases()) {
            if (problem.quick || problem.name.find("19 coils, for") != std::string::npos) {
                problem.compute(*backend);
            }
        }
        QStringList seen;
        const QRegularExpression named(
            "ScaleRows|DotRows<8>|AlongAxis|MapChannels|Pairwise|Blend|Padding|Cropping|Combining|Convolve");
        for (const auto& [signature, traffic] : emulator::traffic()) {
            const QString name = named.match(signature.c_str()).captured();
            const double each = static_cast<double>(traffic.sectors) / static_cast<double>(traffic.requests);
            if (!name.isEmpty()) {
                seen << name;
                qInfo("%s: %.1f", qPrintable(name), each);
                QVERIFY2(each <= 9, qPrintable(QString("%1: %2").arg(name).arg(each)));
            }
        }
        seen.removeDuplicates();
        QCOMPARE(seen.size(), 10);
    }
};

QTEST_APPLESS_MAIN(CountsTest)
#include "counts_test.moc"
