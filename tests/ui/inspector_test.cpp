#include "tests/support/pulseq_fixture.hpp"
#include "tests/ui/workplace.hpp"
#include "ui/scan/trajectory_view.hpp"

#include <QTextBrowser>

using namespace volute;
using namespace volute::test;
using namespace volute::ui;

/// What the inspectors show of a trajectory and its samples.
class InspectorTest : public QObject, Workplace {
    Q_OBJECT

    /// Whether a line passes within a pixel of this point.
    [[nodiscard]] bool isLit(const Point& k) const {
        const auto* view = dynamic_cast<TrajectoryView*>(find("trajectoryCanvas"));
        const QImage picture = onScreen(view);
        const auto [x, y] = view->projection()(k);
        bool lit = false;
        for (int near = 0; near < 9; ++near) {
            lit = lit || picture.pixelColor(static_cast<int>(x) + near % 3 - 1, static_cast<int>(y) + near / 3 - 1) ==
                             colours::accent;
        }
        return lit;
    }

private slots:
    void init() { begin(); }
    void cleanup() { end(); }

    void aPlantedNanIsFoundFromTheBanner() {
        Acquired faulty = standardScan(2);
        faulty.points[500] = {1e30, 0, 0};
        faulty.at(50, 1, 96) = static_cast<float>(qQNaN()); // at ky = +π/2
        click("openScan");
        answerFileDialog(written("faulty.h5", faulty));
        QVERIFY(settles());
        choose("method", "gridding");
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("stage-screen"), "1 NaN");
        QTRY_VERIFY(!extentOf(find("stage-screen"), colours::warning).isEmpty());
        QVERIFY(extentOf(find("stage-method"), colours::warning).isEmpty());
        const QWidget* map = find("signalMap");
        QTRY_VERIFY(extentOf(map, colours::notANumber).bottom() > map->height() * 3 / 4);

        QWidget* view = find("trajectoryCanvas");
        QTRY_VERIFY(!extentOf(view, colours::notANumber).isEmpty());
        QTest::qWait(200); // for the layout to settle
        const QPoint centre = view->rect().center();
        const int halfBox = centre.x() - extentOf(view, colours::boundary).left();
        const QPoint nan = extentOf(view, colours::notANumber).center();
        const QPoint wild = extentOf(view, colours::outOfRange).center();
        VERIFY_BELOW((nan - centre - QPoint(0, halfBox / 2)).manhattanLength(), 6);
        QVERIFY(wild.x() > centre.x() + halfBox && std::abs(wild.y() - centre.y()) < 3);

        click("banner");
        QTRY_VERIFY(textOf("readoutName").contains("Readout 50, coil 1, sample 96"));
        QTRY_COMPARE(curvesOf("readoutSignal").size(), 2);
        QTRY_VERIFY(!extentOf(find("readoutSignal"), colours::notANumber).isEmpty());
        QVERIFY(std::isnan(curvesOf("readoutSignal").at(1).points.at(96).y()));
        QTRY_VERIFY(extentOf(view, colours::selection).contains(nan));
        click("Save a failure bundle…");
        answerFileDialog(scratch_.path("bundle"));
        QTRY_VERIFY(QFile::exists(scratch_.path("bundle.h5").c_str()));

        click("Leave out readout 50");
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("banner"), "1 warning");
        VERIFY_CONTAINS(find<QTextBrowser>("scan")->toPlainText(), "100 of the file's 101");
        QTest::mouseClick(view, Qt::LeftButton, {}, extentOf(view, colours::outOfRange).center());
        QTRY_VERIFY(textOf("readoutName").contains("Readout 3, sample 116"));
        click("leaveOut");
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("banner"), "no warnings");
    }

    void anOverflowShowsItsVoxelsInTheirOwnColour() {
        Acquired loud = acquire(ball({16, 16, 1}, 5), {16, 16, 1}, {TrajectoryKind::Radial, 26, 32});
        std::ranges::for_each(loud.samples, [](Complex& value) { value *= 3e37F; });
        QVERIFY(opens(written("loud.h5", loud), "density=none"));
        VERIFY_CONTAINS(textOf("banner"), "by overflow");
        QTRY_COMPARE(colourAt(8, 8), colours::infinite);
        QVERIFY(greyAt(1, 4) == 0 && !extentOf(find("stage-method"), colours::error).isEmpty());
        clickItem("findings", "No image");
        QVERIFY(window->document().scan()->view.crosshair.value_or(Point{})[1] < -40);
        click("Density: auto");
        QVERIFY(settles());
        QTRY_VERIFY(greyAt(8, 8) > 200);
    }

    void theTrajectoryIsColouredAndItsGapsMapped() {
        QVERIFY(opens(golden_));
        click("diagnosisLayout");
        QWidget* view = find("trajectoryCanvas");
        QTRY_VERIFY(!extentOf(view, colours::accent).isEmpty());
        const auto yellowNear = [&](double radius) {
            const QImage picture = onScreen(view);
            const int halfBox = picture.width() / 2 - extentOf(view, colours::boundary).left();
            int most = 0;
            for (int degrees = 0; degrees < 360; ++degrees) {
                const QColor colour = picture.pixelColor(
                    picture.rect().center() + QLineF::fromPolar(radius * halfBox, degrees + 0.5).p2().toPoint());
                most = std::max(most, std::max(colour.red(), colour.green()) - colour.blue());
            }
            return most > 40;
        };
        choose("colouring", "By weight");
        QTRY_VERIFY(yellowNear(0.9) && !yellowNear(0.02));
        choose("colouring", "By signal");
        QTRY_VERIFY(!yellowNear(0.9) && yellowNear(0.02));
        // 30 spokes are a cell apart at a radius of 9.5 cells of the 32.
        choose("colouring", "Nyquist");
        QTRY_VERIFY(textOf("trajectoryLegend").contains("falls") && yellowNear(0.9) && !yellowNear(0.15));
        choose("colouring", "One colour");
        QTest::keyClick(find("runs"), Qt::Key_End);
        QTRY_VERIFY(textOf("readoutName").contains("Readout 29<"));
        QTRY_COMPARE(curvesOf("readoutSignal").size(), 8);

        QVERIFY(opens(written("small.h5", standardScan().scaledBy(0.5 / pi))));
        click("diagnosisLayout");
        choose("trajectoryStage", "As stored");
        QTRY_VERIFY(std::abs(extentOf(view, colours::boundary).width() / (2 * pi) -
                             extentOf(view, colours::accent).width()) < 4);
    }

    void everyScreenCellWithAnOffenderKeepsAMarker() {
        Acquired faulty = acquirePhantom({64, 64, 1}, makeTrajectory({TrajectoryKind::Golden, 1500, 128}, 64), 128, 1);
        for (std::size_t readout = 0; readout < 1500; ++readout) {
            std::fill_n(&faulty.points[readout * 128], 5, Point{3.3 + 1e-5 * static_cast<double>(readout), 2, 0});
        }
        faulty.points[701 * 128 + 9] = {-3.3, -1, 0};
        QVERIFY(opens(written("many.h5", faulty), "traj-units=radians density=none"));
        const auto* view = dynamic_cast<TrajectoryView*>(find("trajectoryCanvas"));
        for (const Point& k : {Point{-3.3, -1, 0}, Point{3.31, 2, 0}}) {
            QTRY_COMPARE(onScreen(view).pixelColor(qRound(view->projection()(k)[0]), qRound(view->projection()(k)[1])),
                         colours::outOfRange);
        }
    }

    void aRangeOfReadoutsOrOneFrameIsDrawn() {
        QVERIFY(opens(clean_, "readouts-per-frame=25"));
        click("diagnosisLayout");
        const Acquired scan = standardScan();
        const auto isDrawn = [&](std::size_t readout) { return isLit(scan.points[readout * 128 + 120]); };
        QTRY_VERIFY(isDrawn(10) && isDrawn(35) && isDrawn(60));
        type("firstReadout", "30");
        type("lastReadout", "40");
        QTRY_VERIFY(!isDrawn(10) && isDrawn(35) && !isDrawn(60));
        type("firstReadout", "0");
        type("lastReadout", "100");
        click("thisFrame");
        QTRY_VERIFY(isDrawn(10) && !isDrawn(35) && !isDrawn(60));
        find<QSlider>("Frame")->setValue(2);
        QTRY_VERIFY(!isDrawn(10) && !isDrawn(35) && isDrawn(60));
    }

    void aSequenceAloneShowsItsGradientsAgainstTheLimits() {
        SequenceWriter sequence;
        for (int line = -16; line < 16; ++line) {
            sequence.excite();
            // One line is read at twice the speed: 5 cycles/m in 10 µs is 11.74 mT/m.
            sequence.read({-80, 5.0 * line, 0}, {line == 3 ? 10.0 : 5, 0, 0}, line == 3 ? 16 : 32);
        }
        writeFile(scratch_.path("lines.seq"), sequence.contents());
        QVERIFY(opens(scratch_.path("lines.seq")));
        QVERIFY(find("trajectoryCanvas")->isVisible() && extentOf(window.get(), colours::error).isEmpty());
        QTRY_VERIFY(!extentOf(find("trajectoryCanvas"), colours::accent).isEmpty());
        VERIFY_BELOW(std::abs(curvesOf("gradient").at(0).points.at(9).y() - 11.743), 0.01);
        VERIFY_CONTAINS(textOf("gradientPeak"), ">23.5 while sampling");
        // Its ramps take 100 µs, and no sample shows them.
        VERIFY_CONTAINS(textOf("slewPeak"), ">0.0 while sampling");
        VERIFY_CONTAINS(textOf("slewPeak"), "⚠ 234.9 in all");
        type("gradientLimit", "20");
        QTRY_VERIFY(textOf("gradientPeak").contains("⚠ 23.5"));
        // A box of k-space gives a sinc, whose width is 1.207 pixels.
        VERIFY_CONTAINS(textOf("spreadWidth"), "x&nbsp;1.21&nbsp;px&nbsp;(7.5");
    }

    void aTrajectoryAloneIsCorrectedAgainstItsNominalCourse() {
        writeTrajectory(scratch_.path("spokes.npy"), standardScan());
        QVERIFY(opens(scratch_.path("spokes.npy"), "matrix=64x64 delays=-4:0:0"));
        click("trajectoryLayout");
        choose("trajectoryStage", "With nominal");
        QVERIFY(settles());
        QTRY_VERIFY(!extentOf(find("trajectoryCanvas"), colours::nominal).isEmpty());
        // The first spoke runs along x, with two samples in each cell.
        VERIFY_BELOW(std::abs(std::abs(curvesOf("readoutShift").at(0).points.at(60).y()) - 2), 1e-3);
        // A disc gives 2 J1(x) / x, whose width is 1.41 pixels.
        VERIFY_CONTAINS(textOf("spreadWidth"), "y&nbsp;1.4");
        QCOMPARE(find<PlaneCanvas>("spreadCanvas")->plane().at(32, 32), 1.0F);
    }

    void rawSamplesAndMisfitsLeadToTheirReadout() {
        Acquired scan = standardScan(2);
        for (std::size_t sample = 0; sample < 256; ++sample) {
            scan.at(70, sample / 128, sample % 128) *= -1;
        }
        QVERIFY(opens(written("odd.h5", scan)));
        click("trajectoryLayout");
        QVERIFY(settles());
        type("samplesCoil", "1");
        choose("samplesPart", "Phase");
        QVERIFY(settles());
        auto* samples = find<PlaneCanvas>("samplesCanvas");
        QCOMPARE(samples->plane().at(60, 20), std::arg(scan.at(20, 1, 60)));
        QTest::mouseClick(samples, Qt::LeftButton, {}, samples->placeOf({60, 20}).toPoint());
        QVERIFY(settles());
        // A row is about one pixel high.
        VERIFY_CONTAINS(textOf("readoutName"), QRegularExpression("Readout (19|20|21), coil 1, sample 60"));
        raise("misfitDock");
        auto* misfits = find<Plot>("misfits");
        const QPointF worst =
            std::ranges::max(misfits->curves().at(0).points, {}, [](const QPointF& point) { return point.y(); });
        QCOMPARE(worst.x(), 70);
        QTest::mouseClick(misfits, Qt::LeftButton, {}, misfits->placeOf(worst).toPoint());
        raise("readoutDock");
        VERIFY_CONTAINS(textOf("readoutName"), "Readout 70");
    }
};

int main(int argc, char** argv) {
    return withApplication(argc, argv, [&] {
        InspectorTest test;
        return QTest::qExec(&test, argc, argv);
    });
}

#include "inspector_test.moc"
