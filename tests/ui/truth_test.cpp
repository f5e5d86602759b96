#include "tests/ui/workplace.hpp"
#include "ui/scan/trajectory_view.hpp"

#include <QWheelEvent>

using namespace volute;
using namespace volute::test;
using namespace volute::ui;

/// Displays that could mislead.
class TruthTest : public QObject, Workplace {
    Q_OBJECT

private slots:
    void init() { begin(); }
    void cleanup() { end(); }

    void thinningInventsNoBundlesOrWedges() {
        QVERIFY(
            opens(written("900.h5", {.trajectory = {TrajectoryKind::Golden, 900}, .matrix = {32, 32, 1}, .coils = 1})));
        click("trajectoryLayout");
        const auto* view = dynamic_cast<TrajectoryView*>(find("trajectoryCanvas"));
        QVERIFY(settles());
        const QImage picture = onScreen(view);
        for (int degrees = 0; degrees < 360; ++degrees) {
            const auto [x, y] =
                view->projection()({2.5 * std::cos(degrees * pi / 180), 2.5 * std::sin(degrees * pi / 180), 0});
            QCOMPARE(picture.pixelColor(static_cast<int>(x), static_cast<int>(y)), colours::accent);
        }
    }

    void thinningKeepsATrueGapAndMakesNoOther_data() {
        QTest::addColumn<TrajectoryKind>("kind");
        QTest::newRow("golden") << TrajectoryKind::Golden;
        QTest::newRow("linear") << TrajectoryKind::Radial;
    }
    void thinningKeepsATrueGapAndMakesNoOther() {
        QFETCH(const TrajectoryKind, kind);
        Trajectory trajectory{.points = makeTrajectory({kind, 20'000, 32}, 16), .encodedMatrix = {16, 16, 1}};
        const auto angleAt = [&](std::size_t position) {
            return std::fmod(std::atan2(trajectory.points[position][1], trajectory.points[position][0]) + 2 * pi, pi);
        };
        std::vector<std::size_t> runs;
        for (std::size_t run = 0; run <= 20'000; ++run) {
            trajectory.runStart.push_back(32 * run);
            runs.insert(runs.end(), run < 20'000 && std::abs(angleAt(32 * run) - 1) > 0.05 ? 1 : 0, run);
        }
        const TrajectorySketch sketch = sketchTrajectory(trajectory, trajectory.points, runs);
        auto gaps = mapped<std::vector<double>>(std::span(sketch.lineStart).first(sketch.runsShown),
                                                [&](std::size_t line) { return angleAt(sketch.positions[line]); });
        std::ranges::sort(gaps);
        std::adjacent_difference(gaps.begin(), gaps.end(), gaps.begin());
        std::ranges::sort(gaps, std::greater{});
        VERIFY_BELOW(sketch.runsShown, 3000);
        VERIFY_BELOW(std::abs(gaps[0] - 0.1), 0.005);
        VERIFY_BELOW(gaps[1], 6 * pi / static_cast<double>(sketch.runsShown));
    }

    void slicesArePairedInMillimetres() {
        QVERIFY(opens(volume("paired.h5")));
        choose("arrangement", "Axial");
        find<QSlider>("z")->setValue(18);
        const Plane before = canvas().plane();
        click("pin");
        type("matrix", "16x16x12");
        QVERIFY(settles());
        QCOMPARE(textOf("zValue"), "9 of 0–11, 60 mm");
        QVERIFY(canvas(1).plane().values == before.values);
    }

    void fieldsOfViewAreDrawnAndScoredAtTheirSize() {
        const auto scanOf = [this](const char* name, double fov) {
            return written(name, {.matrix = {48, 48, 1}, .fovMm = {fov, fov, 5}, .coils = 1});
        };
        QVERIFY(opens(scanOf("small.h5", 120)));
        click("pin");
        QVERIFY(opens(scanOf("large.h5", 240)));
        VERIFY_BELOW(std::abs(canvas(0).drawnRect().width() - 2 * canvas(1).drawnRect().width()), 3);
        VERIFY_CONTAINS(canvas(1).contents().layer.title, "small.h5: gridding");
        VERIFY_BELOW(canvas(1).contents().footer.value_or("SSIM 1").section("SSIM ", 1).section(',', 0, 0).toDouble(),
                     0.5);
    }

    void theValueUnderTheCursorFollowsTheFilm() {
        QVERIFY(opens(golden_, "readouts-per-frame=10"));
        QTest::mouseMove(find("imageCanvas"), canvas().placeOf({30, 20}).toPoint());
        QTRY_VERIFY(textOf("imageCaption").contains("(30, 20)"));
        QTest::keyClick(window->windowHandle(), Qt::Key_Space);
        QTRY_COMPARE(find<QSlider>("Frame")->value(), 2);
        VERIFY_CONTAINS(textOf("imageCaption"),
                        "(30, 20): " + QString::number(std::abs(image().volume(2)[20 * 64 + 30]), 'g', 4));
    }

    void anOldZoomHidesNoMarker() {
        QVERIFY(opens(clean_));
        click("diagnosisLayout");
        QWidget* view = find("trajectoryCanvas");
        const auto zoomIn = [&] {
            for (int turn = 0; turn < 15; ++turn) {
                QWheelEvent wheel(view->rect().center(), {}, {}, {0, 120}, {}, {}, Qt::NoScrollPhase, false);
                QApplication::sendEvent(view, &wheel);
            }
        };
        QVERIFY(settles());
        zoomIn();
        Acquired faulty = standardScan();
        faulty.at(50, 0, 120) = static_cast<float>(qQNaN());
        QVERIFY(opens(written("nan.h5", faulty)));
        QTRY_VERIFY(!extentOf(view, colours::notANumber).isEmpty());
        zoomIn();
        QTRY_VERIFY(extentOf(view, colours::notANumber).isEmpty());
        click("banner");
        QTRY_VERIFY(!extentOf(view, colours::notANumber).isEmpty());
    }

    void aMissingPhaseIsExplainedAndAPhaseIsCyclic() {
        QVERIFY(opens(golden_));
        choose("part", "Phase");
        QVERIFY(canvas().plane().values.empty());
        VERIFY_CONTAINS(canvas().contents().layer.title, "leaves no phase");
        choose("source", "Coil images");
        QVERIFY(settles());
        const Contrast& contrast = *canvas().contents().layer.contrast;
        QCOMPARE(shadeOf(contrast.map, contrast.partOf(-pi)), shadeOf(contrast.map, contrast.partOf(pi)));
        QVERIFY(shadeOf(contrast.map, contrast.partOf(0)) != shadeOf(contrast.map, contrast.partOf(pi)) &&
                colourAt(32, 32).saturation() > 60);
    }

    void whatIsShownIsWhatIsExported() {
        QVERIFY(opens(golden_, "method=sense"));
        choose("source", "Coil maps");
        QVERIFY(settles());
        double squares = 0;
        for (int coil = 0; coil < 8; ++coil) {
            squares += std::pow(canvas().plane().at(32, 32), 2);
            QTest::keyClick(find("Coil"), Qt::Key_Right);
        }
        VERIFY_BELOW(std::abs(squares - 1), 1e-4);
        click("export");
        VERIFY_CONTAINS(textOf("exportMessage"), "Coil maps, not the image");
        type("exportPath", scratch_.path("shown.npy").c_str());
        QTRY_VERIFY(QApplication::activeModalWidget() == nullptr);
        QVERIFY(readFile(scratch_.path("shown.npy")) ==
                resultOfCopiedCommand("image.nii --save maps=own.npy", "own.npy"));
        for (const auto& [title, name] : {std::pair("SNR", "snr"),
                                          {"g-factor", "g-factor"},
                                          {"Coil images", "coil-images"},
                                          {"Density", "weights"},
                                          {"Trajectory", "trajectory"}}) {
            exportAs(title, "NumPy", name);
            QVERIFY2(readFile(scratch_.path(name + std::string(".npy"))) ==
                         resultOfCopiedCommand(QString("image.nii --save %1=own.npy").arg(name), "own.npy"),
                     name);
        }
    }

    void aLongJobShowsWhatIsKnownSoFar() {
        QVERIFY(opens(clean_));
        click("diagnosisLayout");
        Acquired faulty = goldenPhantom(30);
        faulty.at(5, 0, 100) = static_cast<float>(qQNaN());
        window->open(written("long.h5", faulty), options("method=tv lambda=0 iterations=1000000 matrix=256x256"));
        QTRY_VERIFY(window->document().isBusy());
        QVERIFY(!textOf("banner").contains("no warnings") && !textOf("stage-method").contains(" ms"));
        QTRY_VERIFY_WITH_TIMEOUT(textOf("stage-method").contains("running"), 60'000);
        QTRY_VERIFY(!extentOf(find("trajectoryCanvas"), colours::notANumber).isEmpty() &&
                    !extentOf(find("banner"), colours::warning).isEmpty());
        VERIFY_CONTAINS(textOf("stage-screen"), "1 NaN");
        QVERIFY(window->document().isBusy() &&
                !find<QListWidget>("findings")->findItems("Samples not finite", Qt::MatchExactly).empty());
        type("lambda", "1e-9");
        QVERIFY(extentOf(find("banner"), colours::sound).isEmpty());
    }

    void aFaultMarksItsStage() {
        const auto isMarked = [this](const char* stage, const QColor& colour) {
            return !extentOf(find(QString("stage-") + stage), colour).isEmpty();
        };
        const Scratch folder;
        writeSamples(folder.path("bare.npy"), goldenPhantom(4, 1));
        QVERIFY(opens(folder.path("bare.npy")));
        QTRY_VERIFY(isMarked("read", colours::warning));
        writeTrajectory(folder.path("points.npy"), goldenPhantom(4, 1));
        QVERIFY(opens(folder.path("bare.npy"), "delays=1:0:0us matrix=64x64 traj=" + folder.path("points.npy")));
        VERIFY_CONTAINS(textOf("banner"), "Dwell");
        QTRY_VERIFY(isMarked("correct", colours::error));
        QVERIFY(opens(golden_, "matrix=2048x2048 method=tv memory=100M"));
        QTRY_VERIFY(isMarked("memory", colours::error));
        QVERIFY(opens(written("far.h5", standardScan().scaledBy(1.4)), "traj-units=radians"));
        QTRY_VERIFY(isMarked("range", colours::warning) && !isMarked("method", colours::warning));
        Acquired faulty = standardScan();
        faulty.at(50, 0, 120) = static_cast<float>(qQNaN());
        QVERIFY(opens(written("refused.h5", faulty), "non-finite=error"));
        QTRY_VERIFY(isMarked("screen", colours::error) &&
                    !extentOf(find("trajectoryCanvas"), colours::notANumber).isEmpty());
    }

    void thePatientIsUprightWhateverTheScansAxes() {
        // x runs to the feet, y to the front and z to the right. The object's bright spot has the larger x and y.
        QVERIFY(opens(clean_, "orientation=0:0:-1:0:-1:0"));
        QCOMPARE(join(canvas().plane().sides, ""), "APHF");
        QTRY_VERIFY(greyAt(63 - 35, 39) > 240 && greyAt(63 - 24, 26) < 70);
        QVERIFY(opens(volume("sideways.h5"), "orientation=0:0:-1:0:-1:0"));
        for (int index = 0; const char* sides : {"RLAP", "RLHF", "APHF"}) {
            QCOMPARE(join(canvas(index++).plane().sides, ""), sides);
        }
        QCOMPARE(canvas(0).plane().at(5, 7), std::abs(image().values[indexIn(image().matrix, {12, 23 - 7, 23 - 5})]));
    }
};

int main(int argc, char** argv) {
    return withApplication(argc, argv, [&] {
        TruthTest test;
        return QTest::qExec(&test, argc, argv);
    });
}

#include "truth_test.moc"
