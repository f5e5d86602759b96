// What the backend's types promise, and how a GPU is chosen or turned down.
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/compute/gpu_module.hpp"
#include "core/nufft/host_nufft.hpp"
#include "core/pipeline/stages/device.hpp"
#include "core/report/report.hpp"
#include "core/selftest/conformance.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/gpu/emulator/emulator.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/faulty_backend.hpp"

#include <QRegularExpression>

#include <list>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;
using emulator::Machine;

namespace {

std::unique_ptr<Backend> open() { return voluteGpuModule()->open(1); }

constexpr Extent matrix{8, 8, 1};

/// Calls every kind of CUDA and cuFFT function.
Array<Complex> smallJob(Backend& backend) {
    HostNufft nufft(backend, Array<Point>(300, {0.1, 0.2, 0}), {matrix, 1, 1e-2});
    Array<Complex> image = nufft.adjoint(nufft.forward(noise(volumeOf(matrix), 1)));
    backend.scan(backend.upload(image));
    return image;
}

/// A module passes its quick check once for each address, so every choice gets a copy that is kept.
Report choose(Device device) {
    static std::list<GpuModule> modules;
    const GpuModule& module = modules.emplace_back(*voluteGpuModule());
    Report report;
    report.device = makeBackend({.device = device, .threads = 1}, report.findings, [&]() -> const GpuModule& {
                        return module;
                    })->info();
    return report;
}

QString backendOf(const Report& report) { return QString::fromStdString(report.device.value_or(DeviceInfo{}).backend); }

} // namespace

class SafetyTest : public QObject {
    Q_OBJECT

private slots:
    void init() { emulator::reset(); }
    void cleanup() { QCOMPARE(emulator::bytesAllocated(), 0U); }

    void aBufferMayGoWhileItsWorkIsQueued() {
        const auto backend = open();
        Buffer<Complex> roots = backend->allocate<Complex>(1000);
        {
            Buffer<float> squares = backend->allocate<float>(1000);
            backend->fill(squares, 9);
            backend->squareRoot(squares, roots);
        }
        QCOMPARE(backend->download(roots), Array<Complex>(1000, 3));
    }

    void aPlanMayGoWhileItsWorkIsQueued() {
        const auto backend = open();
        const Observer observer;
        const Buffer<Complex> sample = backend->upload(Array<Complex>{8});
        Buffer<Complex> image = backend->allocate<Complex>(volumeOf(matrix));
        Nufft(*backend, Array<Point>(1), {matrix}, observer).adjoint(sample, image);
        VERIFY_BELOW(relativeError(backend->download(image), Array<Complex>(image.size(), 1)), 1e-4);
    }

    void aBufferMayOutliveItsBackend() {
        auto backend = open();
        Buffer<float> values = backend->allocate<float>(100);
        backend->fill(values, 1);
        backend.reset();
        QCOMPARE(emulator::bytesAllocated(), 100 * sizeof(float));
    }

    void uploadedValuesMayBeReusedAtOnce() {
        const auto backend = open();
        Array<float> values(100, 1);
        const Buffer<float> buffer = backend->upload(values);
        std::ranges::fill(values, 2);
        QCOMPARE(backend->download(buffer), Array<float>(100, 1));
    }

    void anotherBackendsBufferIsRefused() {
        const std::array backends{open(), open(), makeCpuBackend(1)};
        for (const auto& owner : backends) {
            Buffer<float> values = owner->allocate<float>(4);
            for (const auto& other : backends) {
                if (other != owner) {
                    QVERIFY_THROWS_EXCEPTION(ForeignBuffer, other->fill(values, 1));
                    QVERIFY_THROWS_EXCEPTION(ForeignBuffer, other->download(values));
                }
            }
        }
    }

    void everyFailedCallIsAnErrorThatNamesItsStage() {
        std::size_t calls = 0;
        const auto job = [&] {
            const auto backend = open();
            smallJob(*backend);
            backend->finish();
            calls = emulator::counters.calls;
        };
        job();
        QCOMPARE_GT(calls, 80U);
        QString all;
        for (std::size_t call = calls; call > 0; --call) {
            emulator::reset({.failingCall = call});
            const QString message = failureOf(job);
            QVERIFY2(message.contains(QRegularExpression(R"(^the GPU failed in \w.* \(.+\) \| Use --device cpu)")),
                     qPrintable(QString("call %1: %2").arg(call).arg(message)));
            QCOMPARE(emulator::bytesAllocated(), 0U);
            all += message;
        }
        for (const char* stage :
             {"spreading", "interpolation", "deapodisation", "the FFT", "planning the FFT", "an upload", "a download",
              "allocating memory", "freeing memory", "non-finite values"}) {
            QVERIFY2(all.contains(stage), stage);
        }
    }

    void runningOutOfMemoryAnywhereIsARefusalThatHarmsNothing() {
        const auto backend = open();
        const Array<Complex> expected = smallJob(*backend);
        const std::size_t held = emulator::bytesAllocated();
        std::size_t refusals = 0;
        for (Array<Complex> image; image.empty(); ++refusals) {
            emulator::reset({.memoryBytes = held + 200 * refusals});
            const QString message = refusalOf([&] { image = smallJob(*backend); });
            QVERIFY2(image == expected ||
                         message.contains(QRegularExpression("out of memory: .* needed for .* is free")),
                     qPrintable(message));
            QCOMPARE(emulator::bytesAllocated(), held);
        }
        QCOMPARE_GT(refusals, 20U);
    }

    void autoTakesAWorkingGpuAndCpuNeverTouchesIt() {
        QCOMPARE(backendOf(choose(Device::Cpu)), "cpu");
        QCOMPARE(emulator::counters.calls.load(), 0U);
        const Report report = choose(Device::Auto);
        QCOMPARE(backendOf(report), "cuda");
        QVERIFY(report.findings.all().empty());
    }

    void withoutAGpuAutoSaysWhyAndCudaIsRefused_data() {
        QTest::addColumn<Machine>("machine");
        QTest::addColumn<QString>("code");
        QTest::addColumn<QString>("reason");
        QTest::newRow("no driver") << Machine{.driverVersion = 0} << "no-gpu" << "no NVIDIA driver";
        QTest::newRow("old driver") << Machine{.driverVersion = 12040} << "no-gpu"
                                    << "supports CUDA 12.4 and this build needs 13.0";
        QTest::newRow("no device") << Machine{.devices = 0} << "no-gpu" << "finds no GPU";
        QTest::newRow("old device") << Machine{.architecture = 61} << "no-gpu" << "capability 6.1";
        QTest::newRow("full device") << Machine{.memoryBytes = 50'000} << "gpu-failed" << "out of memory";
        QTest::newRow("failed check") << Machine{.lostLaunch = 1} << "gpu-failed" << "failed its check (weights";
    }

    void withoutAGpuAutoSaysWhyAndCudaIsRefused() {
        const QFETCH(Machine, machine);
        const QFETCH(QString, code);
        const QFETCH(QString, reason);
        emulator::reset(machine);
        const Report report = choose(Device::Auto);
        QCOMPARE(backendOf(report), "cpu");
        VERIFY_CONTAINS(messageOf(report.findings, code.toStdString()), reason);
        QCOMPARE(warningsOf(report.findings), code == "no-gpu" ? "" : code);
        emulator::reset(machine);
        VERIFY_CONTAINS(refusalOf([] { choose(Device::Cuda); }), reason);
    }

    void theQuickCheckNoticesAnyOneKernelThatDoesNothing() {
        for (const Case& problem : allCases()) {
            if (!problem.quick) {
                continue;
            }
            // A network's watch changes no result, and its kernels have a case of their own.
            const bool watches = problem.name.find("network") != std::string::npos;
            const auto backend = [watches] { return watches ? withHostWatch(open()) : open(); };
            emulator::reset();
            QVERIFY(!quickFault(problem, *backend()));
            for (std::size_t launch = emulator::counters.launches; launch > 0; --launch) {
                emulator::reset({.lostLaunch = launch});
                QVERIFY2(quickFault(problem, *backend()),
                         qPrintable(QString("%1, launch %2").arg(problem.name.c_str()).arg(launch)));
            }
        }
    }
};

QTEST_APPLESS_MAIN(SafetyTest)
#include "safety_test.moc"
