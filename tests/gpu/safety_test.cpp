// What the backend's types promise.
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/compute/gpu_module.hpp"
#include "core/nufft/host_nufft.hpp"
#include "core/selftest/conformance.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/gpu/emulator/emulator.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/faulty_backend.hpp"

#include <QRegularExpression>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

std::unique_ptr<Backend> open(bool reuses = true) {
    return voluteGpuModule()->openWith({.threads = 1, .reusesMemory = reuses});
}

void addReuseRows() {
    QTest::addColumn<bool>("reuses");
    QTest::newRow("memory is reused") << true;
    QTest::newRow("memory is freed") << false;
}

constexpr Extent matrix{8, 8, 1};

/// Calls every kind of CUDA and cuFFT function.
Array<Complex> smallJob(Backend& backend) {
    HostNufft nufft(backend, Array<Point>(300, {0.1, 0.2, 0}), {matrix, 1, 1e-2});
    Array<Complex> image = nufft.adjoint(nufft.forward(noise(volumeOf(matrix), 1)));
    backend.scan(backend.upload(image));
    return image;
}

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
        QCOMPARE_GE(emulator::bytesAllocated(), 100 * sizeof(float));
    }

    void uploadedValuesMayBeReusedAtOnce() {
        const auto backend = open();
        Array<float> values(100, 1);
        const Buffer<float> buffer = backend->upload(values);
        std::ranges::fill(values, 2);
        QCOMPARE(backend->download(buffer), Array<float>(100, 1));
    }

    void uploadsLongerThanTheirStagingArriveWhole() {
        const auto backend = open();
        const Array<Complex> first = noise(3'000'001, 1);
        const Array<Complex> second = noise(700'003, 2);
        emulator::reset();
        const std::array buffers{backend->upload(first), backend->upload(second), backend->upload(first)};
        // 54 MB through two halves of 8 MiB.
        QCOMPARE(emulator::counters.waits.load(), 5U);
        QVERIFY(backend->download(buffers[0]) == first && backend->download(buffers[1]) == second &&
                backend->download(buffers[2]) == first);
    }

    void manyBuffersFitAsTheirSizesSay() {
        emulator::reset({.totalBytes = 40'000'000});
        const auto backend = open();
        // Memory that an earlier stage left is no obstacle, and neither is rounding.
        backend->allocate<std::byte>(20'000'000);
        constexpr std::size_t each = 270'000;
        std::vector<Buffer<std::byte>> buffers;
        while (bytesOf(buffers.size() + 1, each) < backend->deviceMemory().value_or(DeviceMemory{}).room) {
            buffers.push_back(backend->allocate<std::byte>(each));
        }
        QCOMPARE_GT(buffers.size(), 130U);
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

    void everyFailedCallIsAnErrorThatNamesItsStage_data() { addReuseRows(); }

    void everyFailedCallIsAnErrorThatNamesItsStage() {
        const QFETCH(bool, reuses);
        std::size_t calls = 0;
        const auto job = [&] {
            const auto backend = open(reuses);
            smallJob(*backend);
            backend->finish();
            calls = emulator::counters.calls;
        };
        job();
        QCOMPARE_GT(calls, reuses ? 50U : 80U);
        QString all;
        for (std::size_t call = calls; call > 0; --call) {
            emulator::reset({.failingCall = call});
            const QString message = failureOf(job);
            QVERIFY2(message.contains(QRegularExpression(R"(^the GPU failed in \w.* \(.+\) \| Use --device cpu)")),
                     qPrintable(QString("call %1: %2").arg(call).arg(message)));
            QCOMPARE(emulator::bytesAllocated(), 0U);
            all += message;
        }
        for (const char* stage : {"spreading", "interpolation", "padding", "cropping", "listing the samples", "the FFT",
                                  "planning the FFT (CUFFT_INTERNAL_ERROR)", "an upload", "a download",
                                  "allocating memory", "non-finite values"}) {
            QVERIFY2(all.contains(stage), stage);
        }
        QCOMPARE(all.contains("freeing memory"), !reuses);
    }

    void runningOutOfMemoryAnywhereIsARefusalThatHarmsNothing_data() { addReuseRows(); }

    void runningOutOfMemoryAnywhereIsARefusalThatHarmsNothing() {
        const QFETCH(bool, reuses);
        const Array<Complex> expected = smallJob(*open());
        emulator::reset();
        const auto backend = open(reuses);
        const std::size_t held = emulator::bytesAllocated();
        std::size_t refusals = 0;
        QString all;
        for (Array<Complex> image; image.empty(); ++refusals) {
            emulator::reset({.memoryBytes = held + 200 * refusals});
            const QString message = refusalOf([&] { image = smallJob(*backend); });
            QVERIFY2(image == expected || message.contains(QRegularExpression("out of memory: .* is free")),
                     qPrintable(message));
            QVERIFY(reuses || emulator::bytesAllocated() == held);
            all += message;
        }
        VERIFY_CONTAINS(all, "out of memory: planning the FFT gave CUFFT_INTERNAL_ERROR");
        VERIFY_CONTAINS(all, "is needed for the oversampled grid");
        QCOMPARE_GT(refusals, 20U);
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
