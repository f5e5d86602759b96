#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/scans.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

constexpr double toCyclesPerPixel = 1 / (2 * pi);

Report::TrajectorySummary trajectoryOf(const Result& result) {
    return result.report.trajectory.value_or(Report::TrajectorySummary{});
}

Scan withoutHeader(const Acquired& acquired) {
    Scan scan = acquired.scan();
    scan.encoded = {};
    return scan;
}

} // namespace

class UnitsTest : public QObject {
    Q_OBJECT

    const Acquired radians_ = standardScan();
    const Array<Complex> reference_ = run(radians_.scan()).image.values;

private slots:
    void theReferenceIsTheObject() { VERIFY_BELOW(relativeError(reference_, asymmetricObject()), 0.02); }

    /// A long trajectory is judged on a spread of its points, which must not miss the ends of the readouts.
    void noLengthOfReadoutHidesTheReachOfALongTrajectory() {
        for (const std::size_t samples : {32, 37, 64, 74, 148}) {
            Array<Point> points(500'000 / samples * samples);
            for (std::size_t i = 0; i < points.size(); ++i) {
                const std::size_t spoke = i / samples;
                const auto k = std::polar(0.5 * static_cast<double>(i % samples) / static_cast<double>(samples - 1),
                                          static_cast<double>(spoke));
                points[i] = {k.real(), k.imag(), 0};
            }
            Findings findings;
            const std::array<std::size_t, 3> runStart{0, samples, points.size()};
            const UnitDecision decision =
                decideUnits(points, runStart, 2, {.matrix = Extent{64, 64, 1}}, Units::Auto, findings);
            QCOMPARE(decision.units, Units::CyclesPerPixel);
            QCOMPARE(warningsOf(findings), "");
        }
    }

    void everyUnitIsNamedAndGivesTheSameImage() {
        // 64 pixels over 0.2 m.
        for (const auto& [name, factor] : {std::pair("radians", 1.0),
                                           {"cycles-per-pixel", toCyclesPerPixel},
                                           {"cycles-per-fov", 64 * toCyclesPerPixel},
                                           {"cycles-per-m", 320 * toCyclesPerPixel},
                                           {"radians-per-m", 320.0}}) {
            const Scan scan = radians_.scaledBy(factor).scan();
            const Result found = run(scan);
            QCOMPARE(trajectoryOf(found).units, name);
            QCOMPARE(warningsOf(found.report.findings), "");
            VERIFY_CONTAINS(messageOf(found.report.findings, "units"), name);
            VERIFY_BELOW(relativeError(found.image.values, reference_), 1e-5);
            QVERIFY(sameBits(run(scan, options(text("traj-units={}", name))).image.values, found.image.values));
        }
    }

    void aSlightOvershootIsCountedAndNeverZooms() {
        for (const double overshoot : {1.00003, 1.001, 1.02, 1.2}) {
            const Acquired acquired = radians_.scaledBy(overshoot * toCyclesPerPixel);
            const Result result = run(acquired.scan());
            QCOMPARE(trajectoryOf(result).units, "cycles-per-pixel");
            const auto beyond = std::ranges::count_if(
                acquired.points, [](const Point& k) { return std::max(std::abs(k[0]), std::abs(k[1])) > 0.5000005; });
            QCOMPARE(trajectoryOf(result).outOfRange, static_cast<std::size_t>(beyond));
            QCOMPARE(warningsOf(result.report.findings),
                     overshoot < 1.1 ? "out-of-range" : "units-guessed out-of-range");
            VERIFY_BELOW(relativeError(result.image.values, reference_), 0.001 + 4 * (overshoot - 1));
        }
    }

    void halfTheReachGivesABlurredObjectOfTheSameSize() {
        Acquired inner = radians_.scaledBy(0.5);
        inner.samples = exactForward(asymmetricObject(), inner.matrix, inner.points);
        const Result result = run(inner.scaledBy(toCyclesPerPixel).scan());
        QCOMPARE(trajectoryOf(result).units, "cycles-per-pixel");
        QCOMPARE(warningsOf(result.report.findings), "units-guessed");
        VERIFY_BELOW(relativeError(result.image.values, asymmetricObject()), 0.03);
    }

    void wildPointsAndAWildReadoutDoNotChangeTheUnit() {
        Acquired acquired = radians_.scaledBy(toCyclesPerPixel);
        acquired.points[7 * 128 + 3][0] = 40;
        acquired.points[9 * 128 + 5][1] = 1e30;
        const Result result = run(acquired.scan());
        QCOMPARE(trajectoryOf(result).units, "cycles-per-pixel");
        QCOMPARE(tallyOf(result.report.findings, "out-of-range"), "2 at readout 7, sample 3");
        VERIFY_BELOW(relativeError(result.image.values, reference_), 1e-3);

        std::for_each_n(acquired.points.begin(), 128, [](Point& k) { k[0] *= 64; });
        QCOMPARE(trajectoryOf(run(acquired.scan())).units, "cycles-per-pixel");
    }

    void piAddedToEveryPointIsCountedAndLocated() {
        Acquired shifted = radians_;
        std::ranges::for_each(shifted.points, [](Point& k) { k = {k[0] + pi, k[1] + pi, 0}; });
        const auto beyond =
            std::ranges::count_if(radians_.points, [](const Point& k) { return k[0] > 4e-6 || k[1] > 4e-6; });
        const Result result = run(shifted.scan());
        QCOMPARE(trajectoryOf(result).units, "radians");
        QCOMPARE(warningsOf(result.report.findings), "units-guessed out-of-range coverage-gap");
        QCOMPARE(tallyOf(result.report.findings, "out-of-range"), QString("%1 at readout 0, sample 65").arg(beyond));
        QVERIFY(std::ranges::all_of(result.image.values, [](Complex value) { return isFinite(value); }));
    }

    void whenNoUnitFitsTheScaleIsALoudGuess() {
        for (const double factor : {1e-4, 1e5}) {
            const Result result = run(radians_.scaledBy(factor).scan());
            QCOMPARE(trajectoryOf(result).units, "unknown");
            QCOMPARE(warningsOf(result.report.findings), "units-guessed");
            VERIFY_CONTAINS(messageOf(result.report.findings, "units-guessed"), "THE SCALE IS A GUESS");
            VERIFY_BELOW(relativeError(result.image.values, reference_), 1e-4);
        }
    }

    void theUnitsThatAreOfferedKeepTheTrajectoryInRange() {
        const auto offered = [](const Scan& scan) {
            const Result result = run(scan);
            return join(result.report.findings.find("units-guessed")->remedy.fixes, " ",
                        [](const Fix& fix) { return fix.options.front().second; });
        };
        QCOMPARE(offered(radians_.scaledBy(1e5).scan()), "");
        QCOMPARE(offered(withoutHeader(radians_.scaledBy(0.5))), "radians cycles-per-fov");
        QCOMPARE(offered(withoutHeader(radians_.scaledBy(10))), "cycles-per-fov");
    }

    void twoUnitsThatBothFitAreDoubtful() {
        Scan scan = radians_.scaledBy(64 * toCyclesPerPixel).scan();
        scan.encoded.fovMm = Point{900, 900, 5};
        QCOMPARE(warningsOf(run(scan).report.findings), "units-guessed");
    }

    void aStatedUnitThatFillsLittleOfKSpaceIsQuestioned() {
        QCOMPARE(
            warningsOf(run(radians_.scaledBy(toCyclesPerPixel).scan(), options("traj-units=radians")).report.findings),
            "units-doubtful");
    }

    void aMissingMatrixIsInferredAndSaid() {
        const Result oversampled = run(withoutHeader(radians_));
        QCOMPARE(describe(oversampled.image.matrix), "128x128");
        VERIFY_CONTAINS(messageOf(oversampled.report.findings, "matrix-inferred"), "128x128");
        QCOMPARE(describe(run(withoutHeader(radians_.scaledBy(64 * toCyclesPerPixel))).image.matrix), "64x64");
        QCOMPARE(
            describe(
                run(withoutHeader(radians_.scaledBy(320)), options("traj-units=radians-per-m fov=200")).image.matrix),
            "64x64");
        // Arms 0.8 of a cell apart, and samples further apart than that.
        QCOMPARE(describe(run(withoutHeader(acquire(asymmetricObject(), {64, 64, 1}, {TrajectoryKind::Spiral, 8, 400})))
                              .image.matrix),
                 "80x80");
    }

    void whatCannotBeScaledIsRefused() {
        VERIFY_CONTAINS(
            refusalOf([&] { run(withoutHeader(radians_), options("traj-units=cycles-per-m matrix=64x64")); }), "--fov");
        VERIFY_CONTAINS(refusalOf([&] { run(radians_.scaledBy(0).scan()); }), "zero or not finite throughout");
        VERIFY_CONTAINS(refusalOf([&] { run(radians_.scan(), options("matrix=64x64x64")); }), "the trajectory is 2D");
    }
};

QTEST_APPLESS_MAIN(UnitsTest)
#include "core/trajectory/units.hpp"
#include "units_test.moc"
