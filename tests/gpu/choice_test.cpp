// How a GPU is chosen or turned down.
#include "core/io/onnx/onnx.hpp"
#include "core/methods/method.hpp"
#include "core/pipeline/job_demand.hpp"
#include "core/pipeline/session.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/gpu/emulator/emulator.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "tests/support/phantoms.hpp"

#include <list>

using namespace volute;
using namespace volute::test;
using emulator::Machine;

namespace {

constexpr std::size_t gibibyte = std::size_t{1} << 30;

JobSize jobOf(const std::string& settings, const Extent& matrix, std::size_t coils, std::size_t samples,
              std::size_t frames = 1) {
    static const network::Model shipped = loadModel("");
    const Recipe recipe = options(settings + " threads=1");
    return {.recipe = recipe,
            .fileCoils = coils,
            .positions = samples * frames,
            .longestRun = 512,
            .matrix = matrix,
            .encodedMatrix = matrix,
            .solvedMatrix = matrix,
            .axes = {{AxisKind::Frame, frames}},
            .imageSamples = samples,
            .sliceSamples = samples * frames,
            .centralShare = 0.1,
            .coils = coils,
            .model = recipe.method == &learnedMethod ? &shipped : nullptr};
}

JobSize largeJob(const std::string& settings = "method=wavelet") {
    return jobOf(settings, {128, 128, 128}, 8, 2'000'000);
}

struct Choice {
    std::shared_ptr<Backend> gpu;
    Findings findings;
    bool loaded = false;

    /// A module passes its quick check once for each address, so every choice gets a copy that is kept.
    explicit Choice(const JobSize& size, std::shared_ptr<Backend> earlier = nullptr) {
        static std::list<GpuModule> modules;
        gpu = chosenGpu(size.recipe, demandOf(size), findings, std::move(earlier), [&]() -> const GpuModule& {
            loaded = true;
            return modules.emplace_back(*voluteGpuModule());
        });
    }
};

} // namespace

class ChoiceTest : public QObject {
    Q_OBJECT

private slots:
    void init() { emulator::reset(); }

    void smallJobsNeverLoadTheModule() {
        for (const JobSize& size :
             {jobOf("", {256, 256, 1}, 16, 200'000), jobOf("method=sense", {256, 256, 1}, 8, 200'000),
              jobOf("method=learned", {256, 256, 1}, 8, 50'000), jobOf("", {128, 128, 128}, 8, 2'000'000),
              jobOf("method=wavelet", {64, 64, 1}, 8, 4000, 100'000), largeJob("method=wavelet device=cpu")}) {
            const Choice choice(size);
            QVERIFY(!choice.gpu && !choice.loaded);
            QCOMPARE(messageOf(choice.findings, "no-gpu").contains("too small"), size.recipe.device == Device::Auto);
        }
    }

    void largeJobsTakeTheGpuWhateverTheThreadsOrOtherPrograms() {
        emulator::reset({.memoryBytes = gibibyte / 2});
        for (JobSize size : {largeJob(), jobOf("method=temporal-tv", {256, 256, 1}, 8, 10'000, 40),
                             jobOf("", {256, 256, 256}, 16, 26'000'000), jobOf("device=cuda", {16, 16, 1}, 1, 100)}) {
            size.recipe.threads = 3;
            const Choice choice(size);
            QVERIFY(choice.gpu && choice.findings.all().empty());
        }
    }

    /// With 256 samples on each of 51,000 spokes. There are two frames, since one is gridded on the CPU.
    void aLargeVolumeWithSixteenCoilsFitsASmallCard() {
        for (const std::string method : {"gridding", "sense", "wavelet", "tv", "learned"}) {
            // A network keeps some channels of the whole volume.
            emulator::reset({.totalBytes = method == "learned" ? 10'000'000'000U : 8'000'000'000U});
            const JobSize size = jobOf(text("method={}", method), {256, 256, 256}, 16, 13'000'000, 2);
            const Choice choice(size);
            QVERIFY2(choice.gpu, qPrintable(messageOf(choice.findings, "gpu-unused")));
            qInfo("%s: %.2f GB", method.c_str(), demandOf(size).deviceBytes(*choice.gpu) / 1e9);
        }
    }

    void aJobThatTheCardCannotHoldRunsOnTheCpu() {
        emulator::reset({.totalBytes = 2 * gibibyte});
        const Choice choice(jobOf("method=wavelet", {256, 256, 256}, 16, 13'000'000));
        QVERIFY(!choice.gpu);
        VERIFY_CONTAINS(messageOf(choice.findings, "gpu-unused"), "GiB on a GPU, and the emulator");
        QCOMPARE(warningsOf(choice.findings), "");
        emulator::reset({.multiprocessors = 6});
        VERIFY_CONTAINS(messageOf(Choice(largeJob()).findings, "no-gpu"), "only 6 multiprocessors");
    }

    void withoutAGpuAutoSaysWhyAndCudaIsRefused_data() {
        QTest::addColumn<Machine>("machine");
        QTest::addColumn<QString>("code");
        QTest::addColumn<QString>("reason");
        QTest::newRow("no driver") << Machine{.driverVersion = 0, .cufft = 0} << "no-gpu" << "no NVIDIA driver";
        QTest::newRow("old driver") << Machine{.driverVersion = 11080} << "no-gpu"
                                    << "supports CUDA 11.8 and this build needs 12.0";
        QTest::newRow("no device") << Machine{.devices = 0} << "no-gpu" << "finds no GPU";
        QTest::newRow("old device") << Machine{.architecture = 61} << "no-gpu" << "capability 6.1";
        QTest::newRow("a cuFFT too new for the driver")
            << Machine{.driverVersion = 12040} << "gpu-unused" << "can use libcufft.so.11 or libcufft.so.10";
        QTest::newRow("a cuFFT too new for a V100")
            << Machine{.architecture = 70} << "gpu-unused" << "can use libcufft.so.11 or libcufft.so.10";
        QTest::newRow("a cuFFT too old for Blackwell")
            << Machine{.architecture = 120, .cufft = 10} << "gpu-unused" << "can use libcufft.so.12 or libcufft.so.11";
        QTest::newRow("a driver that fails")
            << Machine{.failingCall = 2} << "gpu-failed" << "failed in starting the driver";
        QTest::newRow("a context that fails") << Machine{.failingCall = 9} << "gpu-failed" << "the GPU failed in";
        QTest::newRow("full device") << Machine{.memoryBytes = 50'000} << "gpu-failed" << "out of memory";
        QTest::newRow("failed check") << Machine{.lostLaunch = 1} << "gpu-failed" << "failed its check (weights";
        QTest::newRow("a sticky fault") << Machine{.faultyKernel = "Cropping"} << "gpu-failed"
                                        << "until Volute is restarted";
    }

    void withoutAGpuAutoSaysWhyAndCudaIsRefused() {
        const QFETCH(Machine, machine);
        const QFETCH(QString, code);
        const QFETCH(QString, reason);
        emulator::reset(machine);
        const Choice choice(largeJob());
        QVERIFY(!choice.gpu);
        VERIFY_CONTAINS(messageOf(choice.findings, code.toStdString()), reason);
        QCOMPARE(warningsOf(choice.findings), code == "gpu-failed" ? code : "");
        emulator::reset(machine);
        VERIFY_CONTAINS(refusalOf([] { const Choice refused(largeJob("device=cuda")); }), reason);
    }

    void eachCufftThatSuitsIsFound() {
        for (const Machine& machine : {Machine{.driverVersion = 12020, .architecture = 70, .cufft = 10},
                                       Machine{.driverVersion = 12040, .cufft = 11}, Machine{.cufft = 10},
                                       Machine{.driverVersion = 14000, .architecture = 120, .cufft = 13}}) {
            emulator::reset(machine);
            QCOMPARE(voluteGpuModule()->findFft(voluteGpuModule()->card()).first,
                     text("libcufft.so.{}", machine.cufft));
        }
    }

    void afterAStickyFaultTheNextJobSaysToRestart() {
        const Choice first(largeJob());
        QCOMPARE(Choice(largeJob(), first.gpu).gpu, first.gpu);
        emulator::reset({.faultyKernel = "Classified"});
        VERIFY_CONTAINS(failureOf([&] { first.gpu->scan(first.gpu->allocate<float>(1)); }), "or restart Volute");
        const Choice next(largeJob(), first.gpu);
        QVERIFY(!next.gpu);
        VERIFY_CONTAINS(messageOf(next.findings, "gpu-failed"), "until Volute is restarted");
    }

    void aSessionMovesBetweenTheDevicesWithTheBitsOfFreshJobs() {
        struct Impatient final : Observer {
            bool takeFinishRequest() override { return true; }
        } observer;
        qputenv("VOLUTE_CUDA_MODULE", VOLUTE_EMULATED_MODULE);
        const Scratch scratch;
        const std::string file = scratch.path("scan.h5");
        const Acquired acquired = goldenPhantom(140, 8);
        writeRecords(file, headerFor(acquired.matrix), recordsOf(acquired));
        Session session;
        for (const auto& [iterations, device] :
             {std::pair(1, Device::Cpu), {1'000'000, Device::Cuda}, {2, Device::Cpu}}) {
            const Recipe recipe = options(text("method=sense check=off iterations={}", iterations));
            Report report;
            const Image image = session.reconstruct(file, recipe, report, observer);
            QCOMPARE(report.recipe.device, device);
            Report fresh;
            QVERIFY(selftest::sameBits(image.values, runJob({file, report.recipe}, fresh, observer).image.values));
        }
    }
};

QTEST_APPLESS_MAIN(ChoiceTest)
#include "choice_test.moc"
