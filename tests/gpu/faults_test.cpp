// Faults planted in the kernels' results, on the CPU and on the emulated CUDA backend.
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/compute/gpu_module.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/gpu/emulator/emulator.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/faulty_backend.hpp"
#include "tests/support/phantoms.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

constexpr float notANumber = std::numeric_limits<float>::quiet_NaN();

struct Trial final : Observer {
    Report report;
    Array<Complex> image;
    std::size_t keptIteration = 0;
    Array<Complex> lastIterate;
    QString failure;
    /// The iteration that is running, once the first has ended.
    std::size_t iteration = 0;
    /// The kernels that each stage has run.
    std::map<std::string, std::size_t> calls;

    void iterated(const Iterate& iterate) override {
        iteration = iterate.iteration + 1;
        lastIterate = iterate.iteration == keptIteration ? iterate.values() : lastIterate;
    }

    void run(const Scan& scan, const std::string& settings, const std::function<std::optional<float>()>& fault = {}) {
        QFETCH_GLOBAL(const bool, emulated);
        const std::shared_ptr backend = withFaults(emulated ? voluteGpuModule()->open(1) : makeCpuBackend(2), [&] {
            ++calls[report.runningStage];
            return fault ? fault() : std::nullopt;
        });
        failure = failureOf([&] { image = reconstruct(scan, options(settings), backend, report, *this).values; });
    }
};

} // namespace

class FaultsTest : public QObject {
    Q_OBJECT

    const Scan scan_ =
        simulated({.trajectory = {TrajectoryKind::Golden, 16, 32}, .matrix = {16, 16, 1}, .coils = 3, .noise = 0.01});

private slots:
    void initTestCase_data() {
        QTest::addColumn<bool>("emulated");
        QTest::newRow("CPU") << false;
        QTest::newRow("emulated CUDA") << true;
    }

    void aPassingFaultIsBlamedOnItsStageAndLeavesNoTrace_data() {
        QTest::addColumn<QString>("stage");
        QTest::addColumn<QString>("settings");
        for (const auto& [stage, settings] : {std::pair("correct", "delays=refine"),
                                              {"density", "density=pipe"},
                                              {"density", "method=sense iterations=2"},
                                              {"coils", "method=sense iterations=2"},
                                              {"coils", "method=sense iterations=2 maps=joint"},
                                              {"method", ""},
                                              {"method", "method=sense iterations=3"},
                                              {"method", "method=wavelet iterations=3"},
                                              {"method", "method=temporal-tv iterations=3 readouts-per-frame=8"}}) {
            QTest::addRow("%s: %s", stage, settings) << stage << settings;
        }
    }

    /// A value that is overwritten or only steers a step may pass unseen, but then it must not reach the image.
    void aPassingFaultIsBlamedOnItsStageAndLeavesNoTrace() {
        QFETCH_GLOBAL(const bool, emulated);
        const QFETCH(QString, stage);
        const QFETCH(QString, settings);
        const std::string name = stage.toStdString();
        Trial clean;
        clean.run(scan_, settings.toStdString());
        const std::size_t calls = clean.calls[name];
        const std::size_t tries = std::min<std::size_t>(calls, emulated ? 2 : 48);
        std::size_t caught = 0;
        for (std::size_t index = 0; index < tries; ++index) {
            const std::size_t call = calls - index * calls / tries;
            Trial trial;
            trial.run(scan_, settings.toStdString(), [&]() -> std::optional<float> {
                const bool now = trial.report.runningStage == name && trial.calls[name] == call;
                return now ? std::optional(index % 2 == 0 ? notANumber : qInf()) : std::nullopt;
            });
            QCOMPARE(trial.failure, "");
            QVERIFY2(sameBits(trial.image, clean.image), qPrintable(QString("call %1 of %2").arg(call).arg(calls)));
            for (const Incident& incident : trial.report.incidents) {
                ++caught;
                QCOMPARE(incident.values.stage, name);
                QCOMPARE(incident.cause, Cause::Device);
                QCOMPARE(incident.repeats, false);
                QCOMPARE(incident.repeatsOnCpu, emulated ? std::optional(false) : std::nullopt);
                QCOMPARE(trial.report.findings.find("transient-fault")->stage, name);
                QCOMPARE(trial.report.findings.all().size(), clean.report.findings.all().size() + 1);
            }
        }
        QVERIFY(2 * caught >= tries && caught > 0);
    }

    void aLastingFaultHasItsIterationVoxelMaskAndLastGoodImage() {
        QFETCH_GLOBAL(const bool, emulated);
        Trial trial;
        trial.keptIteration = 3;
        // An iteration begins with the Toeplitz form, whose middle value belongs to voxel (0, 8).
        trial.run(scan_, "method=sense maps=joint",
                  [&] { return std::exchange(trial.iteration, 0) == 4 ? std::optional(notANumber) : std::nullopt; });
        VERIFY_CONTAINS(trial.failure,
                        "method stage of image 0, iteration 4: 1 NaN value in the operator's result, the first at "
                        "index 128 (voxel 0, 8)");
        VERIFY_CONTAINS(trial.failure, emulated ? "clean on the CPU | Use --device cpu" : "A second run failed too |");
        QVERIFY(trial.image.empty());
        const Incident& incident = trial.report.incidents.at(0);
        QCOMPARE(incident.cause, emulated ? Cause::Device : Cause::Unknown);
        QCOMPARE(std::ranges::count(incident.values.mask, true), 1);
        QVERIFY(incident.values.mask.at(128));
        QVERIFY(incident.lastGood != nullptr && sameBits(incident.lastGood->values, trial.lastIterate));
    }

    void overflowIsTheDatasFaultOnEveryDevice() {
        QFETCH_GLOBAL(const bool, emulated);
        Acquired loud = acquire(ball({16, 16, 1}, 5), {16, 16, 1}, {TrajectoryKind::Radial, 26, 32});
        std::ranges::for_each(loud.samples, [](Complex& value) { value *= 3e37F; });
        Trial trial;
        trial.run(loud.scan(), "density=none");
        VERIFY_CONTAINS(trial.failure, "that arose there, by overflow");
        const Incident& incident = trial.report.incidents.at(0);
        QCOMPARE(incident.repeats, true);
        QCOMPARE(incident.repeatsOnCpu, emulated ? std::optional(true) : std::nullopt);
        QVERIFY(incident.values.mask.at(8 * 16 + 8) && !incident.values.mask.at(0));
    }

    void aDivisionByZeroIsToldFromAnOverflow() {
        QFETCH_GLOBAL(const bool, emulated);
        Trial trial;
        const volatile float zero = 0;
        trial.run(scan_, "density=jackson", [&] { return 1 / zero; });
        VERIFY_CONTAINS(trial.failure, "in the density stage");
        VERIFY_CONTAINS(trial.failure, "(readout 8, sample 0)");
        QCOMPARE(trial.report.incidents.at(0).cause, emulated ? Cause::Device : Cause::DivisionByZero);
    }

    void aWildButFiniteValueShowsAsDivergence() {
        QFETCH_GLOBAL(const bool, emulated);
        Trial trial;
        trial.run(scan_, "method=tv", [&] {
            return trial.iteration > 0 && trial.report.runningStage == "method" ? std::optional(1e6F) : std::nullopt;
        });
        VERIFY_CONTAINS(trial.failure, "iteration 2: the solver diverged");
        QCOMPARE(trial.report.incidents.at(0).cause, emulated ? Cause::Device : Cause::Divergence);
    }

    void badInputIsSaidToHaveComeWithTheData() {
        Acquired spoilt = acquire(ball({16, 16, 1}, 5), {16, 16, 1}, {TrajectoryKind::Radial, 26, 32}, 2);
        spoilt.at(7, 1, 3) = notANumber;
        spoilt.points[70][1] = qInf();
        Scan scan = spoilt.scan();
        scan.weights.assign(scan.sampleCount(), 1);
        scan.weights[33] = notANumber;
        Trial trial;
        trial.run(scan, "");
        QStringList found;
        for (const Incident& incident : trial.report.incidents) {
            QCOMPARE(incident.cause, Cause::Data);
            found << QString::fromStdString(incident.values.stage + ": " + describe(incident.values.inFile));
        }
        QCOMPARE(found.join("; "),
                 "screen: readout 7, coil 1, sample 3; screen: readout 1, sample 1; range: readout 2, sample 6");
        const auto method =
            std::ranges::find(trial.report.stages, "method", &Report::Stage::name)->values.value_or(ValueScan{});
        QVERIFY(method.allFinite());
        QCOMPARE(method.largest, std::ranges::max(trial.image, {}, [](Complex value) { return value.real(); }).real());
    }
};

QTEST_APPLESS_MAIN(FaultsTest)
#include "faults_test.moc"
