#include "core/base/memory.hpp"
#include "core/base/random.hpp"
#include "core/base/statistics.hpp"
#include "core/base/text.hpp"
#include "core/base/thread_pool.hpp"
#include "tests/support/checks.hpp"

#include <atomic>

using namespace volute;
using namespace volute::test;

namespace {

[[gnu::noinline]] float imaginaryThenRealSquares(const Complex* values, std::size_t count) {
    float sum = 0;
    for (std::size_t i = 0; i < count; ++i) {
        sum += values[i].imag() * values[i].imag();
        sum += values[i].real() * values[i].real();
    }
    return sum;
}

} // namespace

class BaseTest : public QObject {
    Q_OBJECT

private slots:
    /// GCC 12 returns 320 or 384 unless loop vectorisation is off.
    void theCompilerSumsCorrectly() {
        const std::vector<Complex> values(128, {1, 1});
        QCOMPARE(imaginaryThenRealSquares(values.data(), values.size()), 256.0F);
    }

    void arraysAreCountedAndAligned() {
        const std::size_t before = bytesInUse();
        resetPeakBytes();
        {
            const Array<double> values(1000);
            QCOMPARE(bytesInUse(), before + 8000);
            QCOMPARE(reinterpret_cast<std::uintptr_t>(values.data()) % 64, 0U);
        }
        QCOMPARE(bytesInUse(), before);
        QCOMPARE(peakBytes(), before + 8000);
    }

    void anImpossibleNeedIsRefusedWithItsSize() {
        VERIFY_CONTAINS(refusalOf([] { requireMemory(0x1p50, "this", "Less."); }), "this needs 1.049e+06 GiB");
        QCOMPARE(refusalOf([] { requireMemory(1e6, "this", "Less."); }), "");
    }

    void everyTaskRunsOnce() {
        ThreadPool pool(5);
        for (std::size_t tasks = 0; tasks < 200; ++tasks) {
            std::vector<std::atomic<int>> runs(tasks);
            pool.run(tasks, [&](std::size_t task, std::size_t worker) { runs[task] += worker < 5 ? 1 : 100; });
            QVERIFY(std::ranges::all_of(runs, [](const auto& count) { return count == 1; }));
        }
    }

    void aTaskMayUseItsOwnPoolOrAnother() {
        ThreadPool outer(3);
        std::atomic<std::size_t> done = 0;
        outer.run(6, [&](std::size_t /*task*/, std::size_t /*worker*/) {
            ThreadPool(1).run(2, [&](std::size_t /*task*/, std::size_t /*worker*/) {
                outer.run(5, [&](std::size_t task, std::size_t /*worker*/) { done += task; });
            });
        });
        QCOMPARE(done.load(), 120U);
    }

    void aTaskErrorReachesTheCallerAndThePoolGoesOn() {
        ThreadPool pool(3);
        const auto throwAtSeven = [](std::size_t task, std::size_t /*worker*/) {
            if (task == 7) {
                throw refusal("seven", "none");
            }
        };
        QCOMPARE(refusalOf([&] { pool.run(50, throwAtSeven); }), "seven | none");
        std::atomic<std::size_t> covered = 0;
        pool.runRanges(100'001, [&](std::size_t begin, std::size_t end) { covered += end - begin; });
        QCOMPARE(covered.load(), 100'001U);
    }

    void aQuantileIsTheValueOfTheSortedList() {
        Random random(5);
        for (const double levels : {1.0, 3.0, 1e9}) {
            std::vector<double> values(20'000);
            std::ranges::generate(values, [&] { return std::floor(levels * random.uniform()); });
            std::vector<double> sorted = values;
            std::ranges::sort(sorted);
            for (const double fraction : {0.0, 0.002, 0.049, 0.5, 0.951, 0.98, 0.999, 1.0}) {
                const double expected = sorted[static_cast<std::size_t>(fraction * 19'999)];
                std::vector<double> ordered = sorted;
                QVERIFY(quantile(values, fraction) == expected && quantile(ordered, fraction) == expected);
            }
        }
    }

    void numbersAreParsedWholeOrNotAtAll() {
        QCOMPARE(parseReal(" 240.5 "), std::optional(240.5));
        QCOMPARE(parseReal(exact(0.1 + 0.2)), std::optional(0.1 + 0.2));
        for (const char* bad : {"", "240,5", "1e999", "nan", "12mm"}) {
            QVERIFY2(!parseReal(bad), bad);
        }
        QVERIFY(!parseCount("-1") && !parseCount("1.0") && !parseCount("99999999999999999999"));
    }

    void textFromAFileCannotDriveTheTerminal() { QCOMPARE(printable("a\033[2Jπ\n"), "a?[2Jπ?"); }
};

QTEST_APPLESS_MAIN(BaseTest)
#include "base_test.moc"
