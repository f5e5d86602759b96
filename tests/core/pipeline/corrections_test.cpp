// Gradient delays and off-resonance.
#include "core/selftest/exact_sum.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/phantoms.hpp"

using namespace volute;
using namespace volute::selftest;
using namespace volute::test;

namespace {

constexpr Extent square{64, 64, 1};

double largestMiss(const Report& report, const Delays& wanted) {
    double largest = 0;
    for (std::size_t term = 0; term < 6; ++term) {
        largest = std::max(largest, std::abs(report.delays.value_or(Delays{}).terms[term] - wanted.terms[term]));
    }
    return largest;
}

} // namespace

class CorrectionsTest : public QObject {
    Q_OBJECT

    Scratch scratch_;

    std::string writeFieldMap(const Simulation& simulation, double sign = 1) {
        const Array<float> hertz = simulatedFieldMap(simulation);
        writeNpyArray(scratch_.path("field.npy"),
                      {{64, 64}, false, [&](const auto& i) { return sign * hertz[i[1] * 64 + i[0]]; }}, "<f4", false);
        return " field-map=" + scratch_.path("field.npy");
    }

private slots:
    void aSpokeMovesByTheDelaysTimesItsStep() {
        Array<Point> points{{0, 0, 0}, {NAN, 0, 0}, {0.1, 0.2, 0}, {0.2, 0.4, 0}, {0.3, 0.6, 0}, {1e30, 0, 0}};
        applyDelays(points, std::vector<std::size_t>{0, 6}, {{0.5, -1, 0.25}});
        VERIFY_BELOW(distance(points[2], {0.2, 0.025, 0}) + distance(points[4], {0.4, 0.425, 0}), 1e-12);
        QVERIFY(points[0] == Point{} && std::isnan(points[1][0]) && points[5][0] == 1e30);
    }

    void delaysAreRecovered_data() {
        using enum TrajectoryKind;
        QTest::addColumn<TrajectoryDesign>("design");
        QTest::addColumn<Delays>("delays");
        QTest::addColumn<QString>("mode");
        QTest::newRow("opposed spokes") << TrajectoryDesign{Golden, 300, 128} << Delays{{1.7, 1.64, 0.02}} << "auto";
        QTest::newRow("opposed spokes, unequal axes")
            << TrajectoryDesign{Golden, 100, 128} << Delays{{1.7, 1.4, 0.15}} << "auto";
        QTest::newRow("few spokes, unequal axes")
            << TrajectoryDesign{Golden, 34, 128} << Delays{{0.7, -0.4, 0.15}} << "refine";
        QTest::newRow("half a turn, far off") << TrajectoryDesign{Radial, 40, 128} << Delays{{-2.5, -2, 0.1}} << "auto";
        QTest::newRow("spiral") << TrajectoryDesign{Spiral} << Delays{{0.7, -0.4, 0.15}} << "refine";
        QTest::newRow("3D") << TrajectoryDesign{Koosh, 1000, 32} << Delays{{0.5, -0.4, 0.15, 0.3, 0, -0.1}} << "refine";
    }

    void delaysAreRecovered() {
        const QFETCH(TrajectoryDesign, design);
        const QFETCH(Delays, delays);
        const QFETCH(QString, mode);
        Simulation simulation{
            design, design.kind == TrajectoryKind::Koosh ? Extent{24, 24, 24} : square, {240, 240, 240}, 8, 0.01};
        const Image clean = run(simulated(simulation), options("method=sense")).image;
        simulation.delays = delays;
        const Scan scan = simulated(simulation);
        const Result result = run(scan, options("method=sense delays=" + mode.toStdString()));
        const bool opposed = messageOf(result.report.findings, "delays-estimated").contains("opposed");
        QCOMPARE(opposed, design.readouts == 300);
        VERIFY_BELOW(largestMiss(result.report, delays), 0.02);
        QVERIFY(result.report.findings.find("delays-doubtful") == nullptr);
        VERIFY_BELOW(magnitudeError(result.image.values, clean.values),
                     0.5 * magnitudeError(run(scan, options("method=sense")).image.values, clean.values));
        QVERIFY(sameBits(run(scan, result.report.recipe).image.values, result.image.values));
    }

    void delaysThatTheDataCannotShowAreDoubtedOrRefused() {
        QVERIFY(run(simulated({.trajectory = {TrajectoryKind::Golden, 30}, .matrix = square, .noise = 2}),
                    options("delays=auto"))
                    .report.findings.find("delays-doubtful") != nullptr);
        VERIFY_CONTAINS(refusalOf([] { run(goldenPhantom(1).scan(), options("delays=auto")); }), "cannot be estimated");
        VERIFY_CONTAINS(refusalOf([] { run(goldenPhantom(9).scan(), options("delays=1:1:0:1:0:0")); }), "is 2D");
        VERIFY_CONTAINS(refusalOf([] { options("delays=0,5:0,5:0"); }), "X:Y:XY");
    }

    void aFieldMapUndoesTheBlurOfALongSpiral() {
        Simulation simulation{
            .trajectory = {TrajectoryKind::Spiral, 4}, .matrix = square, .noise = 0.005, .dwellMicroseconds = 8};
        const Scan still = simulated(simulation);
        simulation.offResonanceHz = 60;
        const Scan blurred = simulated(simulation);
        for (const std::string method : {"method=gridding", "method=sense", "method=tv"}) {
            const Image wanted = run(still, options(method)).image;
            const auto errorWith = [&](const std::string& settings) {
                return magnitudeError(run(blurred, options(method + settings)).image.values, wanted.values);
            };
            VERIFY_BELOW(errorWith(writeFieldMap(simulation)), errorWith("") / 4); // 12 dB
        }
    }

    void aFieldMapIsScreenedAndNeedsADwellTime() {
        const Simulation simulation{.matrix = square, .offResonanceHz = 50};
        const Scan scan = goldenPhantom(9).scan();
        const std::string map = writeFieldMap(simulation);
        VERIFY_CONTAINS(refusalOf([&] { run(scan, options(map)); }), "--dwell");
        VERIFY_CONTAINS(refusalOf([&] { run(scan, options(map + " dwell=10000")); }), "time segments");
        VERIFY_CONTAINS(refusalOf([&] { run(scan, options(map + " dwell=4 matrix=32x32")); }), "needs (32, 32)");
        const Result result = run(scan, options(writeFieldMap(simulation, NAN) + " dwell=4"));
        QCOMPARE(warningsOf(result.report.findings), "bad-field-map undersampled");
        VERIFY_BELOW(relativeError(result.image.values, run(scan).image.values), 1e-6);
    }
};

QTEST_APPLESS_MAIN(CorrectionsTest)
#include "corrections_test.moc"
