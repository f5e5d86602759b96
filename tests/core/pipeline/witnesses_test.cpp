// Faults that fit the samples, and so need other witnesses than the consistency check.
#include "core/compute/cpu/cpu_backend.hpp"
#include "core/density/density.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "tests/support/mishaps.hpp"

#include <QRegularExpression>

using namespace volute;
using namespace volute::test;

namespace {

constexpr Extent square{64, 64, 1};
constexpr double golden = 180 / std::numbers::phi;

std::string headerStating(const std::string& counter, std::size_t count) {
    return QString::fromStdString(headerFor(square))
        .replace(QRegularExpression("<encodingLimits.*?(/encodingLimits>|/>)"), "")
        .replace(
            "</encoding>",
            QString("<encodingLimits><%1><minimum>0</minimum><maximum>%2</maximum></%1></encodingLimits></encoding>")
                .arg(QString::fromStdString(counter))
                .arg(count - 1))
        .toStdString();
}

/// Every other Cartesian line along this axis, and all of the central ones.
Array<Point> skippingLines(std::size_t axis) {
    Array<Point> points;
    for (std::size_t i = 0; i < volumeOf(square); ++i) {
        if (const double line = fromCentre(i / 64, 64); i / 64 % 2 == 0 || std::abs(line) < 9) {
            Point& k = points.emplace_back();
            k[axis] = 2 * pi * line / 64;
            k[1 - axis] = 2 * pi * fromCentre(i % 64, 64) / 64;
        }
    }
    return points;
}

} // namespace

class WitnessesTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    Acquired sound_ = goldenPhantom(101, 4);

    /// The sound scan once for each value of a counter.
    [[nodiscard]] std::vector<Record> repeated(std::uint16_t Record::* counter,
                                               std::initializer_list<std::uint16_t> values) const {
        std::vector<Record> all;
        for (const std::uint16_t value : values) {
            for (Record& record : recordsOf(sound_)) {
                record.*counter = value;
                all.push_back(std::move(record));
            }
        }
        return all;
    }

private slots:
    void undersamplingIsJudgedByTheMethod() {
        const Scan scan = acquirePhantom(square, spiralArms(4, 1500, 2), 1500).scan();
        const Findings gridded = run(scan).report.findings;
        QCOMPARE(warningsOf(gridded), "undersampled");
        QCOMPARE(fixOf(gridded, "undersampled"), "method=wavelet");
        QCOMPARE(warningsOf(run(scan, options("method=sense iterations=1")).report.findings), "");
        QCOMPARE(warningsOf(run(sound_.scan(), options("readouts-per-frame=4")).report.findings), "");
    }

    void aPriorDoesNotUnfoldOneCoil() {
        const Result folded =
            run(acquirePhantom(square, spiralArms(4, 1500, 2.5), 1500, 1).scan(), options("method=wavelet"));
        QVERIFY(phantomError(folded.image, 1) > 0.25);
        VERIFY_CONTAINS(warningsOf(folded.report.findings), "undersampled");
        const Result whole =
            run(acquirePhantom(square, spiralArms(4, 3000, 1), 3000, 1).scan(), options("method=wavelet"));
        VERIFY_BELOW(phantomError(whole.image, 1), 0.12);
        QCOMPARE(warningsOf(whole.report.findings), "");
    }

    void framesWithOneTrajectoryDoNotHelpEachOther() {
        const auto warned = [](double degrees) {
            const Scan scan = acquirePhantom(square, spokesAt(degrees, 48), 128, 2).scan();
            return warningsOf(
                run(scan, options("method=temporal-tv readouts-per-frame=4 iterations=2")).report.findings);
        };
        QCOMPARE(warned(45), "undersampled");
        QCOMPARE(warned(golden), "");
    }

    void framesThatAreWedgesAreNamed() {
        const auto said = [](double degrees, const std::string& settings) {
            const Scan scan = acquirePhantom(square, spokesAt(degrees, 128), 128, 2).scan();
            return messageOf(run(scan, options(settings + " iterations=2")).report.findings, "coverage-gap");
        };
        VERIFY_CONTAINS(said(180.0 / 128, "method=temporal-tv readouts-per-frame=8"), "lasts for 8 frames");
        VERIFY_CONTAINS(said(180.0 / 128, "method=temporal-tv readouts-per-frame=2"), "lasts for 32 frames");
        VERIFY_CONTAINS(said(180.0 / 32, "method=temporal-tv readouts-per-frame=2"), "lasts for 8 frames");
        VERIFY_CONTAINS(said(180.0 / 128, "method=low-rank readouts-per-frame=8 frame-step=2"), "lasts for 30 frames");
        // The seventh tiny golden angle, and a linear order that comes round in every other frame.
        QCOMPARE(said(180 / (std::numbers::phi + 6), "method=temporal-tv readouts-per-frame=3"), "");
        QCOMPARE(said(11.3, "method=temporal-tv readouts-per-frame=8"), "");
    }

    void spiralArmsInOrderAreNamed() {
        const auto said = [](std::size_t stride, std::size_t turns) {
            constexpr std::size_t arms = 16;
            constexpr std::size_t samples = 2048;
            const Array<Point> inOrder = spiralArms(arms, samples, 0.5);
            Array<Point> points;
            for (std::size_t i = 0; i < turns * inOrder.size(); ++i) {
                points.push_back(inOrder[i / samples * stride % arms * samples + i % samples]);
            }
            const Recipe recipe = options("method=temporal-tv readouts-per-frame=1 iterations=2");
            return messageOf(run(acquirePhantom({128, 128, 1}, points, samples, 2).scan(), recipe).report.findings,
                             "coverage-gap");
        };
        VERIFY_CONTAINS(said(1, 1), "of the 16 frames");
        QCOMPARE(said(7, 1), "");
        QCOMPARE(said(1, 4), "");
    }

    void lowRankNeedsFramesThatShareLines() {
        const auto findingsOf = [](bool sharesCentre, const std::string& method) {
            Array<Point> points;
            for (std::size_t i = 0; i < 4 * volumeOf(square); ++i) {
                // Every fourth line, one further on in each of 16 frames.
                const std::size_t line = sharesCentre && i / 64 % 16 == 0 ? 32 : i / 64 % 16 * 4 + i / 1024 % 4;
                points.push_back({2 * pi * fromCentre(i % 64, 64) / 64, 2 * pi * fromCentre(line, 64) / 64, 0});
            }
            const Recipe recipe = options("readouts-per-frame=16 iterations=2 method=" + method);
            return run(acquirePhantom(square, points, 64, 2).scan(), recipe).report.findings;
        };
        const Findings apart = findingsOf(false, "low-rank");
        QCOMPARE(warningsOf(apart), "undersampled");
        QCOMPARE(fixOf(apart, "undersampled"), "method=temporal-tv");
        QCOMPARE(warningsOf(findingsOf(false, "low-rank penalties=time=0")), "undersampled");
        QCOMPARE(messageOf(findingsOf(false, "low-rank penalties=time=1"), "undersampled"), "");
        QCOMPARE(messageOf(findingsOf(false, "temporal-tv"), "undersampled"), "");
        QCOMPARE(messageOf(findingsOf(true, "low-rank"), "undersampled"), "");
    }

    void aSolverThatIsStillOnItsWaySaysSo() {
        const Scan scan = goldenPhantom(36, 1, 0.002).scan();
        const std::string settings = "method=low-rank readouts-per-frame=3 ";
        const Result first = run(scan, options(settings));
        const Result second = run(scan, options(settings + fixOf(first.report.findings, "not-converged")));
        VERIFY_BELOW(phantomError(second.image, 1), 0.7 * phantomError(first.image, 1));
        QCOMPARE(warningsOf(second.report.findings), "");
        QCOMPARE(warningsOf(run(scan, options(settings + "iterations=30")).report.findings), "");
        const Findings noisy =
            run(goldenPhantom(34, 4, 0.05).scan(), options("method=wavelet lambda=1e-4")).report.findings;
        QVERIFY(fixOf(noisy, "not-converged").starts_with("lambda="));
    }

    /// The phantom is moved along y until it wraps round.
    void aBodyAtTheEdgeOfSkippedLinesIsNamed() {
        const auto findingsOf = [](std::size_t skipped, double voxels, double noise = 0.01) {
            const Acquired moved =
                multiplied(acquirePhantom(square, skippingLines(skipped), 64, 8, noise),
                           [&](std::size_t, const Point& k) { return std::polar(1.0, voxels * k[1]); });
            return run(moved.scan(), options("method=sense")).report.findings;
        };
        QCOMPARE(fixOf(findingsOf(1, 6), "body-outside"), "maps=joint");
        QCOMPARE(warningsOf(findingsOf(1, 0)), "");
        QCOMPARE(warningsOf(findingsOf(0, 6)), "");
        QCOMPARE(messageOf(findingsOf(1, 0, 0.3), "body-outside"), "");
    }

    /// The phantom is stretched along y. At 1.16 it just reaches the edges.
    void jointMapsDoNotHideABodyThatFoldsOver() {
        const auto findingsOf = [](double stretch) {
            Array<Point> points = skippingLines(1);
            std::ranges::for_each(points, [&](Point& k) { k[1] *= stretch; });
            Acquired large = acquirePhantom(square, points, 64, 8, 0.002);
            large.points = skippingLines(1);
            return run(large.scan(), options("method=wavelet maps=joint")).report.findings;
        };
        QCOMPARE(warningsOf(findingsOf(1.4)), "body-outside");
        const Findings touching = findingsOf(1.16);
        QCOMPARE(warningsOf(touching), "");
        VERIFY_CONTAINS(messageOf(touching, "body-outside"), "If it folds over");
    }

    void aGapAtTheCentreIsNamed() {
        Array<Point> points = spokesAt(2 * golden, 200);
        std::erase_if(points, [index = std::size_t{0}](const Point&) mutable { return index++ % 128 < 67; });
        VERIFY_CONTAINS(messageOf(run(acquirePhantom(square, points, 61, 2).scan()).report.findings, "coverage-gap"),
                        "1.5 cells");
    }

    void rootsOfWeightsAreUneven() {
        Scan scan = sound_.scan();
        scan.weights = mapped<Array<float>>(
            sound_.points, [](const Point& k) { return static_cast<float>(std::sqrt(length(k) + 0.01)); });
        QCOMPARE(warningsOf(run(scan, options("third-column=auto")).report.findings), ""); // found, and passed over
        const std::string path = scratch_.path("roots.npy");
        writeNpyArray(path, {{101, 128}, false, [&](const auto& at) { return scan.weights[at[0] * 128 + at[1]]; }},
                      "<f4", false);
        const Findings findings =
            runRecords(scratch_.path("w.h5"), recordsOf(sound_), headerFor(square), "density=" + path).report.findings;
        QCOMPARE(fixOf(findings, "weights-uneven"), "density=auto");
    }

    void aScanShorterThanItsHeaderIsIncomplete() {
        const std::string path = scratch_.path("short.h5");
        const auto said = [&](const std::vector<Record>& records, const std::string& header,
                              const char* settings = "") {
            return messageOf(runRecords(path, records, header, settings).report.findings, "scan-incomplete");
        };
        VERIFY_CONTAINS(said(repeated(&Record::slice, {0, 1}), headerStating("slice", 5)), "2 of the 5 slices");
        VERIFY_CONTAINS(said(repeated(&Record::echo, {0}), headerStating("contrast", 2)), "1 of the 2 echoes");
        QCOMPARE(said(repeated(&Record::slice, {0, 1}), headerStating("slice", 2)), "");
        QCOMPARE(said(repeated(&Record::slice, {0, 1}), headerStating("slice", 2), "readouts=0:101"), "");
        std::vector<Record> cut = repeated(&Record::repetition, {0, 1, 2});
        cut.resize(280);
        VERIFY_CONTAINS(said(cut, headerFor(square)), "78 readouts where most have 101");
    }

    void aLostFrameKeepsItsPlace() {
        const Result result =
            runRecords(scratch_.path("lost.h5"), repeated(&Record::repetition, {0, 1, 3}), headerFor(square));
        QCOMPARE(result.image.volumes(), 4U);
        VERIFY_CONTAINS(messageOf(result.report.findings, "empty-image"), "frame 2");
        QVERIFY(std::ranges::equal(result.image.volume(3), result.image.volume(0)));
        QCOMPARE(runRecords(scratch_.path("lost.h5"), repeated(&Record::repetition, {0, 2, 4}), headerFor(square))
                     .image.volumes(),
                 3U);
    }

    void aZeroedEndOfTheTrajectoryIsLeftOut() {
        Acquired acquired = sound_;
        std::fill(acquired.points.end() - 10L * 128 - 20, acquired.points.end(), Point{});
        const Result result = run(acquired.scan());
        QCOMPARE(tallyOf(result.report.findings, "trajectory-zeros"), "1300 at readout 90, sample 108");
        VERIFY_BELOW(magnitudeError(result.image.values, run(sound_.scan()).image.values), 0.08);
    }

    void kzInAnotherUnitIsNamedAndMended() {
        Array<Point> stack;
        for (std::size_t partition = 0; partition < 16; ++partition) {
            std::ranges::transform(spokesAt(golden, 40, 48), std::back_inserter(stack), [&](const Point& k) {
                return Point{k[0], k[1], 2 * pi * fromCentre(partition, 16) / 16};
            });
        }
        const Acquired right = acquirePhantom({24, 24, 16}, stack, 48, 1);
        Acquired mixed = right;
        std::ranges::for_each(mixed.points, [](Point& k) { k = k * Point{0.5 / pi, 0.5 / pi, 8 / pi}; });
        const std::string fix = fixOf(run(mixed.scan()).report.findings, "units-doubtful");
        QCOMPARE(fix, "traj-scale=24:24:1");
        VERIFY_BELOW(magnitudeError(run(mixed.scan(), options(fix)).image.values, run(right.scan()).image.values),
                     1e-3);
    }

    void cellsAsBartWritesThemDrawNoWarning() {
        Scan scan = sound_.scaledBy(32 / pi).scan();
        scan.encoded = scan.intended = {};
        const Result result = run(scan);
        QCOMPARE(warningsOf(result.report.findings), "");
        QCOMPARE(result.image.matrix, square);
    }

    void delaysMayPushPointsOutOfRange() {
        QCOMPARE(warningsOf(run(sound_.scan(), options("delays=-0.1:-0.1:0")).report.findings), "");
    }

    void delaysAreRightOnAnOffCentreScan() {
        const Array<Point> planned = spokesAt(golden, 101);
        Acquired acquired = acquirePhantom(square, spokesAt(golden, 101, 128, 1), 128, 4, 0.002);
        const Point pixels{25, -20, 0};
        for (std::size_t i = 0; i < acquired.samples.size(); ++i) {
            const std::size_t at = i % planned.size();
            acquired.samples[i] *= Complex(std::polar(1.0, dot(planned[at] - acquired.points[at], pixels)));
        }
        acquired.points = planned;
        std::vector<Record> records = recordsOf(acquired);
        std::ranges::for_each(records, [&](Record& record) {
            record.pose = {(200.0 / 64) * pixels, {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}}};
        });
        const Image wanted = run(sound_.scan()).image;
        const std::string path = scratch_.path("offcentre.h5");
        const std::string offered =
            fixOf(runRecords(path, records, headerFor(square)).report.findings, "model-mismatch");
        for (const std::string& settings :
             {std::string("delays=1:1:0"), std::string("delays=auto"), std::string("delays=refine"), offered}) {
            VERIFY_BELOW(magnitudeError(run(path, options(settings)).image.values, wanted.values), 0.06);
        }
    }

    void timeGoesOnThroughTheSegmentsOfAnArm() {
        Trajectory trajectory{
            .points = spiralArms(2, 400, 1), .runStart = {0, 200, 400, 600, 800}, .encodedMatrix = square};
        trajectory.survey(acquirePhantom(square, trajectory.points, 200, 1).scan(), 10);
        QCOMPARE(trajectory.secondsAt(250), 2.5e-3);
        QCOMPARE(trajectory.secondsAt(450), 0.5e-3);
    }

    void voronoiCellsTileTheDiscForAnyNumberOfSpokes() {
        const auto backend = makeCpuBackend(0);
        for (const std::size_t spokes : {144, 445, 610}) {
            const Sampling sampling{spokesAt(golden, spokes), {0, spokes * 128}, square};
            Findings findings;
            Observer observer;
            const Array<float> weights = backend->download(
                computeDensity(*backend, sampling, DensityMethod::Voronoi, findings, observer).weights);
            double area = 0;
            for (std::size_t i = 0; i < weights.size(); ++i) {
                area += length(sampling.inCells(sampling.points[i])) < 10.25 ? weights[i] : 0;
            }
            VERIFY_BELOW(std::abs(area / (pi * 10.25 * 10.25) - 1), 2e-3);
        }
    }

    void jacksonsWeightsKeepTheIntensity() {
        const Scan scan = acquire(ball(square, 20), square, {TrajectoryKind::Radial, 101, 128}).scan();
        VERIFY_BELOW(std::abs(meanWithin(run(scan, options("density=jackson")).image.values, square, 12) - 1), 0.04);
    }
};

QTEST_APPLESS_MAIN(WitnessesTest)
#include "witnesses_test.moc"
