#include "core/compute/gpu_module.hpp"
#include "tests/support/conformance.hpp"

#include <iostream>

using namespace volute;

/// The conformance suite on a real GPU.
class HardwareTest : public QObject {
    Q_OBJECT

private slots:
    void passes_data() { test::addConformanceRows(); }
    void passes() { test::judgeCurrentRow(*loadGpuModule().open(0)); }

    void twoThreadsRepeatThemselves() {
        Observer observer;
        QCOMPARE(selftest::countDifferingCalls([] { return loadGpuModule().open(1); }, 20'000, observer), 0U);
    }
};

int main(int argc, char** argv) {
    constexpr int skipped = 77;
    qunsetenv("VOLUTE_CUDA_MODULE"); // an emulated run must not pass for this one
    try {
        loadGpuModule().open(1)->finish();
    } catch (const Error& error) {
        // A GPU that is there and does not start is a failure.
        const bool absent = error.kind() == Error::Kind::Refused;
        std::cout << (absent ? "SKIP" : "FAIL") << "   : no CUDA code ran on a GPU, because " << error.what() << '\n';
        return absent ? skipped : 1;
    }
    HardwareTest test;
    return QTest::qExec(&test, argc, argv);
}

#include "hardware_test.moc"
