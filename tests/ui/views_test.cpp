#include "tests/ui/workplace.hpp"
#include "ui/scan/trajectory_view.hpp"
#include "ui/widgets/theme.hpp"

#include <QDropEvent>
#include <QMimeData>
#include <QSlider>
#include <QTextBrowser>
#include <QTreeWidget>

using namespace volute;
using namespace volute::test;
using namespace volute::ui;

/// What the views show of a scan and its image.
class ViewsTest : public QObject, Workplace {
    Q_OBJECT

private slots:
    void init() { begin(); }
    void cleanup() { end(); }

    void aDroppedScanIsShownTheRightWayRoundAndMeasured() {
        QVERIFY(!find("export")->isEnabled());
        QMimeData dropped;
        dropped.setUrls({QUrl::fromLocalFile(clean_.c_str())});
        QDragEnterEvent enter({50, 50}, Qt::CopyAction, &dropped, Qt::LeftButton, {});
        QDropEvent drop({50, 50}, Qt::CopyAction, &dropped, Qt::LeftButton, {});
        QApplication::sendEvent(window.get(), &enter);
        QApplication::sendEvent(window.get(), &drop);
        QVERIFY(settles());
        // The object has a bright spot at (39, 35), a dark one at (26, 24), and 1 between them.
        QTRY_VERIFY(greyAt(39, 35) > 240);
        QVERIFY(std::abs(greyAt(25, 40) - 170) < 10 && greyAt(26, 24) < 70 && greyAt(8, 14) < 10);

        auto* canvas = find<PlaneCanvas>("imageCanvas");
        const int before = greyAt(25, 40);
        drag(canvas, {0, 60});
        QTRY_VERIFY(before - greyAt(25, 40) > 30);
        QTest::mouseDClick(canvas, Qt::LeftButton);
        QTRY_COMPARE(greyAt(25, 40), before);

        click("region");
        QTest::qWait(50);
        drag(canvas, canvas->placeOf({22, 36}).toPoint() - QPoint(2, 2),
             canvas->placeOf({26, 40}).toPoint() + QPoint(2, 2));
        QVERIFY2(textOf("imageFigures").contains(QRegularExpression("25.*pixels.*mean (0.99|1.00)")),
                 qPrintable(textOf("imageFigures")));
        VERIFY_CONTAINS(textOf("imageCaption"), "Voxel (26, 40): ");
        click("line");
        QTest::qWait(50);
        drag(canvas, canvas->placeOf({20, 35}).toPoint(), canvas->placeOf({60, 35}).toPoint());
        const QPointF peak =
            std::ranges::max(curvesOf("profile").at(0).points, {}, [](const QPointF& point) { return point.y(); });
        VERIFY_BELOW(std::abs(peak.x() - 19 * 200.0 / 64), 8);
        VERIFY_BELOW(std::abs(peak.y() - 1.5), 0.03);
    }

    void aPlantedNanIsFoundFromTheBanner() {
        Acquired faulty = standardScan(2);
        faulty.points[500] = {1e30, 0, 0};
        faulty.at(50, 1, 96) = static_cast<float>(qQNaN()); // at ky = +π/2
        click("openScan");
        answerFileDialog(written("faulty.h5", faulty));
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("stage-screen"), "1 NaN");
        QTRY_VERIFY(!extentOf(find("stage-screen"), colours::warning).isEmpty());
        QVERIFY(extentOf(find("stage-method"), colours::warning).isEmpty());
        const QWidget* map = find("signalMap");
        QTRY_VERIFY(extentOf(map, colours::notANumber).bottom() > map->height() * 3 / 4);

        QWidget* canvas = find("trajectoryCanvas");
        QTRY_VERIFY(!extentOf(canvas, colours::notANumber).isEmpty());
        QTest::qWait(200); // for the layout to settle
        const QPoint centre = canvas->rect().center();
        const int halfBox = centre.x() - extentOf(canvas, colours::boundary).left();
        const QPoint nan = extentOf(canvas, colours::notANumber).center();
        const QPoint wild = extentOf(canvas, colours::outOfRange).center();
        VERIFY_BELOW((nan - centre - QPoint(0, halfBox / 2)).manhattanLength(), 6);
        QVERIFY(wild.x() > centre.x() + halfBox && std::abs(wild.y() - centre.y()) < 3);

        click("banner");
        VERIFY_CONTAINS(textOf("readoutName"), "Readout 50, coil 1, sample 96");
        QTRY_COMPARE(curvesOf("readoutSignal").size(), 2);
        QTRY_VERIFY(!extentOf(find("readoutSignal"), colours::notANumber).isEmpty());
        QVERIFY(std::isnan(curvesOf("readoutSignal").at(1).points.at(96).y()));
        QTRY_VERIFY(extentOf(canvas, colours::selection).contains(nan));
        click("Save a failure bundle…");
        answerFileDialog(scratch_.path("bundle"));
        QTRY_VERIFY(QFile::exists(scratch_.path("bundle.h5").c_str()));

        click("Leave out readout 50");
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("banner"), "1 warning");
        VERIFY_CONTAINS(find<QTextBrowser>("scan")->toPlainText(), "100 of the file's 101");
        QTest::mouseClick(canvas, Qt::LeftButton, {}, extentOf(canvas, colours::outOfRange).center());
        VERIFY_CONTAINS(textOf("readoutName"), "Readout 3, sample 116");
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
        clickFinding("no image");
        QVERIFY(find<QSlider>("y")->value() < 5);
        click("Density: auto");
        QVERIFY(settles());
        QTRY_VERIFY(greyAt(8, 8) > 200);
    }

    void aVolumeIsInspectedInPlanesAndProjections() {
        QVERIFY(opens(written(
            "3d.h5",
            {.trajectory = {TrajectoryKind::Koosh}, .matrix = {24, 24, 24}, .fovMm = {240, 240, 240}, .coils = 3})));
        QTRY_VERIFY(greyAt(10, 16) > 40 && greyAt(10, 16, "imageCanvas2") > 40);
        QCOMPARE(join(find<PlaneCanvas>("imageCanvas1")->plane().sides, ""), "RLFH");
        QWidget* volume = find("volumeCanvas");
        QTRY_VERIFY(qGray(onScreen(volume).pixel(volume->rect().center())) > 100);
        auto* side = find<PlaneCanvas>("imageCanvas1");
        QTest::mouseClick(side, Qt::LeftButton, {}, side->placeOf({12, 0}).toPoint() - QPoint(0, 1));
        QVERIFY(side->placeOf({12, 0}).y() > side->placeOf({12, 23}).y());
        QCOMPARE(find<QSlider>("z")->value(), 0);
        QTRY_VERIFY(greyAt(10, 16) < 20);
        choose("arrangement", "Volume");
        for (QWidget* turned : {volume, find("trajectoryCanvas")}) {
            QTest::qWait(300);
            const QImage before = onScreen(turned);
            drag(turned, {50, 10});
            QTRY_VERIFY(onScreen(turned) != before);
        }
        choose("arrangement", "y–z");
        choose("source", "Coil images");
        QTRY_VERIFY(find("Coil")->isVisible() && find("x")->isVisible());
        QCOMPARE(find<QSlider>("Coil")->maximum(), 2);
    }

    void theTrajectoryIsColouredAndItsGapsMapped() {
        QVERIFY(opens(golden_));
        QWidget* canvas = find("trajectoryCanvas");
        QTRY_VERIFY(!extentOf(canvas, colours::accent).isEmpty());
        const auto yellowNear = [&](double radius) {
            const QImage picture = onScreen(canvas);
            const int halfBox = picture.width() / 2 - extentOf(canvas, colours::boundary).left();
            int most = 0;
            for (int degrees = 0; degrees < 360; ++degrees) {
                const QColor colour = picture.pixelColor(
                    picture.rect().center() + QLineF::fromPolar(radius * halfBox, degrees + 0.5).p2().toPoint());
                most = std::max(most, colour.green() - colour.blue());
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
        VERIFY_CONTAINS(textOf("readoutName"), "Readout 29<");
        QTRY_COMPARE(curvesOf("readoutSignal").size(), 8);

        QVERIFY(opens(written("small.h5", standardScan().scaledBy(0.5 / pi))));
        choose("trajectoryStage", "As stored");
        QTRY_VERIFY(std::abs(extentOf(canvas, colours::boundary).width() / (2 * pi) -
                             extentOf(canvas, colours::accent).width()) < 4);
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

    void resultsArePinnedComparedAndLookedInto() {
        QVERIFY(opens(golden_));
        click("pin");
        choose("method", "wavelet");
        QVERIFY(settles());
        QTRY_VERIFY(textOf("imageFigures").contains("PSNR"));
        QVERIFY(find<PlaneCanvas>("imageCanvas1")->plane().at(30, 30) ==
                std::abs(run(golden_).image.values[30 * 64 + 30]));
        click("pan");
        drag(find("imageCanvas"), {30, 0});
        VERIFY_BELOW(std::abs(find<PlaneCanvas>("imageCanvas1")->placeOf({5, 5}).x() -
                              find<PlaneCanvas>("imageCanvas")->placeOf({5, 5}).x()),
                     1.5);
        choose("comparison", "as a difference");
        VERIFY_BELOW(std::abs(find<PlaneCanvas>("imageCanvas1")->plane().at(30, 30) -
                              std::abs(image().values[30 * 64 + 30]) +
                              std::abs(run(golden_).image.values[30 * 64 + 30])),
                     1e-6);
        choose("source", "Point spread");
        const auto* canvas = find<PlaneCanvas>("imageCanvas");
        QTRY_VERIFY(!canvas->plane().values.empty() && std::abs(canvas->plane().at(32, 32) - 1) < 1e-5);
        choose("source", "Coil maps");
        QTRY_COMPARE(find<QSlider>("Coil")->maximum(), 7);
        double squares = 0;
        for (int coil = 0; coil < 8; ++coil) {
            squares += std::pow(canvas->plane().at(32, 32), 2);
            QTest::keyClick(find("Coil"), Qt::Key_Right);
        }
        VERIFY_BELOW(std::abs(squares - 1), 1e-4);
    }

    void theLearnedMethodShowsItsMaskItsLayersAndAClassicalResult() {
        const std::string mask = "support=" + scratch_.path("mask.npy");
        writeNpyArray(scratch_.path("mask.npy"), {{64, 64}, false, [](const auto& i) { return i[0] > 4 ? 1 : 0; }},
                      "<f4", false);
        QVERIFY(opens(golden_, mask));
        QVERIFY(!find("support")->isVisible() && !find("layers")->isVisible());
        choose("method", "learned");
        QVERIFY(settles());
        QVERIFY(find("support")->isVisible() &&
                !find<QTreeWidget>("layers")->findItems("relu", Qt::MatchContains).empty());
        click("showMask");
        QTRY_VERIFY(greyAt(32, 32) == 255 && greyAt(1, 20) == 0);
        click("compareWithWavelet");
        QTRY_VERIFY_WITH_TIMEOUT(textOf("imageFigures").contains("PSNR"), 60'000);
        QVERIFY(find<QComboBox>("pins")->currentText().contains(QRegularExpression("wavelet.*residual 0")));
        QVERIFY(find<PlaneCanvas>("imageCanvas1")->plane().at(30, 30) ==
                std::abs(run(golden_, options("method=wavelet")).image.values[30 * 64 + 30]));
        QVERIFY(find<PlaneCanvas>("imageCanvas")->plane().at(30, 30) ==
                std::abs(run(golden_, options("method=learned " + mask)).image.values[30 * 64 + 30]));
    }

    void framesPlayAsAFilm() {
        QVERIFY(opens(golden_, "readouts-per-frame=10"));
        click("play");
        QTRY_COMPARE(find<QSlider>("Frame")->value(), 2);
        QTRY_COMPARE(find<QSlider>("Frame")->value(), 0);
    }
};

int main(int argc, char** argv) {
    return withApplication(argc, argv, [&] {
        ViewsTest test;
        return QTest::qExec(&test, argc, argv);
    });
}

#include "tests/support/files.hpp"
#include "views_test.moc"
