#include "core/compute/cpu/cpu_backend.hpp"
#include "core/selftest/gpu_benchmark.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/conformance.hpp"

#include <sstream>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

class CpuConformanceTest : public QObject {
    Q_OBJECT

private slots:
    void passes_data() { addConformanceRows(); }
    void passes() {
        judgeCurrentRow(*makeCpuBackend(2));
        const QFETCH(Case, problem);
        QVERIFY(sameBits(problem.compute(*makeCpuBackend(1)), problem.compute(*makeCpuBackend(7))));
    }

    void repeatsItself() {
        Observer observer;
        QCOMPARE(countDifferingCalls([] { return makeCpuBackend(2); }, 200, observer), 0U);
    }

    void theJudgeFindsEachKindOfFault() {
        const auto backend = makeCpuBackend(2);
        const auto faultOf = [&](const std::function<float(Backend&)>& value) {
            const Case problem{"", 0.1, [&](Backend& own) { return Results{{value(own)}}; },
                               [] { return Results{{1}}; }};
            return QString::fromStdString(judge(problem, *backend).fault);
        };
        QCOMPARE(faultOf([](Backend&) { return 1.05F; }), "");
        VERIFY_CONTAINS(faultOf([](Backend&) { return 1.2F; }), "exact result by 0.2");
        VERIFY_CONTAINS(faultOf([](Backend&) { return std::nanf(""); }), "not finite");
        VERIFY_CONTAINS(faultOf([&](Backend& own) { return &own == backend.get() ? 1.08F : 0.92F; }), "the CPU");
        VERIFY_CONTAINS(faultOf([drift = 1.0F](Backend&) mutable { return drift += 1e-6F; }), "other bits");
        VERIFY_CONTAINS(faultOf([](Backend&) -> float { throw failure("broken", ""); }), "broken");
    }

    /// The expected points are what tests/bench/workloads.py gives.
    void theGpuWorkloadsAreThoseOfTheBenchmark() {
        const std::vector<Workload> workloads = standardWorkloads();
        const std::array<std::pair<std::size_t, Point>, 3> expected{{{205824, {2.3226089, -0.3964087, 0.0000000}},
                                                                     {196608, {0.8330405, -0.8330405, 0.0000000}},
                                                                     {2097152, {0.1081484, -1.2260289, 0.9759909}}}};
        for (std::size_t i = 0; i < expected.size(); ++i) {
            QCOMPARE(workloads[i].points.size(), expected[i].first);
            VERIFY_BELOW(distance(workloads[i].points[123'456], expected[i].second), 1e-6);
        }
    }
};

QTEST_APPLESS_MAIN(CpuConformanceTest)
#include "cpu_conformance_test.moc"
