#include "core/compute/cpu/cpu_backend.hpp"
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scans.hpp"

#include <atomic>

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

/// Asks to stop the nth time that it is asked.
class Impatient final : public Observer {
public:
    explicit Impatient(int patience) : patience_(patience) {}
    [[nodiscard]] bool stopRequested() const override { return patience_-- <= 0; }

private:
    mutable std::atomic<int> patience_;
};

} // namespace

class ReconstructTest : public QObject {
    Q_OBJECT

    const Acquired scan_ = standardScan(11);
    const Array<Complex> reference_ = run(scan_.scan()).image.values;

private slots:
    void coilsCombineToTheObject() { VERIFY_BELOW(relativeError(reference_, asymmetricObject()), 0.02); }

    void oneCoilKeepsItsPhase() {
        Acquired turned = standardScan();
        std::ranges::for_each(turned.samples, [](Complex& value) { value *= Complex(0, 1); });
        VERIFY_BELOW(std::abs(run(turned.scan()).image.values[32 * 64 + 32] - Complex(0, 1)), 0.05);
    }

    void theBitsDoNotDependOnThreads() {
        for (const char* density : {"density=auto", "density=pipe"}) {
            const Array<Complex> alone = run(scan_.scan(), options(text("{} threads=1", density))).image.values;
            QVERIFY(sameBits(run(scan_.scan(), options(text("{} threads=7", density))).image.values, alone));
        }
    }

    void theResolvedRecipeGivesTheSameBits() {
        Scan scan = scan_.scaledBy(0.5 / pi).scan();
        for (const StatedSpace& space : {scan.encoded, StatedSpace{}}) {
            scan.encoded = space;
            const Result first = run(scan);
            QCOMPARE(first.report.recipe.units, Units::CyclesPerPixel);
            QVERIFY(sameBits(run(scan, first.report.recipe).image.values, first.image.values));
        }
    }

    void anotherMatrixOrFieldOfViewKeepsTheIntensity() {
        const Scan disc = acquire(ball({64, 64, 1}, 16), {64, 64, 1}, {TrajectoryKind::Radial, 101, 128}).scan();
        // The disc's radius is 50 mm.
        for (const auto& [settings, pixelMm] : {std::pair("matrix=32x32", 6.25),
                                                {"matrix=160x160", 1.25},
                                                {"matrix=64x64 fov=150", 150.0 / 64},
                                                {"matrix=128x128 fov=400", 3.125}}) {
            const Result result = run(disc, options(settings));
            const Image& image = result.image;
            QCOMPARE(warningsOf(result.report.findings), "");
            QCOMPARE(result.report.findings.find("resolution-cut") != nullptr, pixelMm > 3.2);
            VERIFY_BELOW(std::abs(meanWithin(image.values, image.matrix, 37 / pixelMm) - 1), 0.02);
            VERIFY_BELOW(std::abs(meanWithin(image.values, image.matrix, 70 / pixelMm) - 50.0 * 50 / 70 / 70), 0.02);
        }
    }

    void theHeadersImageIsCutFromAnOversampledEncoding() {
        Scan scan = scan_.scan();
        scan.intended = {Extent{32, 64, 1}, Point{100, 200, 4}};
        const Image image = run(scan).image;
        QCOMPARE(describe(image.matrix), "32x64");
        VERIFY_BELOW(relativeError(std::span(image.values).subspan(std::size_t{30} * 32, 32),
                                   std::span(reference_).subspan(30 * 64 + 16, 32)),
                     2e-4);
    }

    void hugeAndTinyDataScaleExactly() {
        for (const int exponent : {-100, 100}) {
            Acquired scaled = scan_;
            Array<Complex> expected = reference_;
            for (Array<Complex>* values : {&scaled.samples, &expected}) {
                std::ranges::for_each(*values, [&](Complex& value) { value *= std::ldexp(1.0F, exponent); });
            }
            VERIFY_BELOW(relativeError(run(scaled.scan()).image.values, expected), 1e-7);
        }
    }

    void anImageBeyondSinglePrecisionFailsAndIsNotReturned() {
        Acquired loud = scan_;
        std::ranges::fill(loud.samples, 3e38F);
        QVERIFY_THROWS_EXCEPTION(Error, run(loud.scan()));
    }

    void aMissingImageIsSaid() {
        Scan scan = scan_.scan();
        for (std::size_t i = 0; i < 60; ++i) {
            (i < 30 ? scan.readouts[i].slice : scan.readouts[i].echo) = 1;
        }
        const Result result = run(scan);
        VERIFY_CONTAINS(messageOf(result.report.findings, "empty-image"), "slice 1, echo 1, frame 0");
    }

    void stoppingAnywhereFreesEverything() {
        const Scan scan = scan_.scan();
        const Recipe recipe = options("density=jackson");
        const std::shared_ptr backend = makeCpuBackend();
        const std::size_t before = bytesInUse();
        for (const int patience : {0, 1, 2, 3, 10, 100, 300, 400}) {
            Report report;
            Impatient observer(patience);
            QVERIFY_THROWS_EXCEPTION(Cancelled, reconstruct(scan, recipe, backend, report, observer));
            QCOMPARE(bytesInUse(), before);
        }
    }
};

QTEST_APPLESS_MAIN(ReconstructTest)
#include "reconstruct_test.moc"
