#include "tests/support/tools.hpp"
#include "tests/ui/workplace.hpp"

using namespace volute;
using namespace volute::test;
using namespace volute::ui;

/// Series: their sliders, their film, their curves and their bins.
class TimeTest : public QObject, Workplace {
    Q_OBJECT

private slots:
    void init() { begin(); }
    void cleanup() { end(); }

    void aRegionAndALineAreFollowedThroughTime() {
        QVERIFY(opens(written("flow.h5", {.trajectory = {TrajectoryKind::Golden, 300},
                                          .matrix = {32, 32, 1},
                                          .coils = 1,
                                          .life = {.dynamic = true, .repetitionMs = 5}}),
                      "readouts-per-frame=50"));
        QTest::keyClick(find("Frame"), Qt::Key_End);
        QVERIFY2(textOf("FrameValue").contains(QRegularExpression("^5 of 0–5, 1.[23][0-9]* s$")),
                 qPrintable(textOf("FrameValue")));
        click("region");
        dragOver({15, 7}, {16, 7});
        const std::vector<QPointF> curve = curvesOf("timeCurves").at(0).points;
        QCOMPARE(curve.size(), 6);
        for (std::size_t frame = 0; frame < curve.size(); ++frame) {
            const auto at = [&](std::size_t x) {
                return std::abs(image().volume(frame)[indexIn(image().matrix, {x, 7, 0})]);
            };
            VERIFY_BELOW(std::abs(curve[frame].y() - (at(15) + at(16)) / 2), 1e-6);
            VERIFY_BELOW(std::abs(curve[frame].x() - curve[0].x() - 0.25 * static_cast<double>(frame)), 0.005);
        }
        click("line");
        dragOver({16, 4}, {16, 20}, {});
        const auto* timeLine = find<PlaneCanvas>("timeLine");
        QVERIFY(timeLine->isVisible() && timeLine->plane().width == 6);
        QCOMPARE(timeLine->plane().at(4, 3), std::abs(image().volume(4)[indexIn(image().matrix, {16, 7, 0})]));
        exportAs("Curves: Mean", "CSV", "curve");
        const QStringList rows =
            QString::fromStdString(readFile(scratch_.path("curve.csv"))).split('\n', Qt::SkipEmptyParts);
        QCOMPARE(rows.at(0), "curve,Frame (s),Mean");
        VERIFY_BELOW(std::abs(rows.at(6).section(',', 2).toDouble() - curve[5].y()), 1e-8);
    }

    void aGatedCineIsTunedAndSavedAsAMovie() {
        QVERIFY(opens(written("heart.h5", {.trajectory = {TrajectoryKind::Golden, 3000},
                                           .matrix = {32, 32, 1},
                                           .coils = 3,
                                           .noise = 0.005,
                                           .life = {.beats = true, .breathes = true, .repetitionMs = 6}})));
        raise("gatingDock");
        type("heartBins", "8");
        type("breathingBins", "2");
        QVERIFY(settles());
        QVERIFY(find("Heart")->isVisible() && find("Breathing")->isVisible());
        const auto binned = [this](std::size_t image) {
            return window->document().inspection()->prepared->binning.bins[image].readouts.size();
        };
        const std::size_t before = binned(0);
        auto* breathing = find<Plot>("breathingSignal");
        QTRY_VERIFY(!extentOf(breathing, colours::selection).isEmpty());
        const double raised = (breathing->guides().at(1).at + breathing->guides().at(2).at) / 2;
        drag(breathing, breathing->placeOf({5, breathing->guides().at(1).at}).toPoint(),
             breathing->placeOf({5, raised}).toPoint());
        QVERIFY(settles());
        QCOMPARE_GT(binned(0), before * 9 / 8);
        VERIFY_BELOW(
            std::abs(breathing->placeOf({5, breathing->guides().at(1).at}).y() - breathing->placeOf({5, raised}).y()),
            3);

        const Array<Complex> third(image().volume(2).begin(), image().volume(2).end());
        auto* heart = find<Plot>("heartSignal");
        drag(heart, heart->placeOf({0.25, 0}).toPoint(), heart->placeOf({0.5, 0}).toPoint());
        QVERIFY(settles());
        QVERIFY(window->document().recipe().gating.beat == std::vector{0.25});
        VERIFY_BELOW(magnitudeError(image().volume(0), third), 1e-6);

        exportAs("The image", "NIfTI, compressed", "cine");
        click("reference");
        answerFileDialog(scratch_.path("cine.nii.gz"));
        find<QSlider>("Breathing")->setValue(1);
        find<QSlider>("Heart")->setValue(3);
        QVERIFY(settles() && !find("Frame")->isVisible());
        VERIFY_CONTAINS(canvas().contents().footer.value_or(""), "reference: identical");
        click("hide1");
        QVERIFY(settles());

        QCOMPARE(find<QComboBox>("speed")->currentText(), "True speed");
        click("play");
        QTRY_COMPARE(find<QSlider>("Heart")->value() >= 5, true);
        QTRY_COMPARE(find<QSlider>("Heart")->value() < 3, true);
        click("play");
        QTest::keyClick(find("Heart"), Qt::Key_End);
        REQUIRE_TOOL("ffmpeg");
        for (const char* format : {"MP4", "GIF"}) {
            exportAs("Movie", format, "-a film");
            VERIFY_CONTAINS(promised_, "true speed");
            const std::string film = scratch_.path("-a film." + lowercase(format));
            const QStringList facts =
                QString(outputOf("ffprobe", {"-v", "error", "-count_frames", "-show_entries",
                                             "stream=nb_read_frames:format=duration", "-of", "csv=p=0", film}))
                    .split('\n');
            QCOMPARE(facts.at(0).toInt(), 8);
            VERIFY_BELOW(std::abs(facts.at(1).toDouble() - 60.0 / 70), 0.05);
            outputOf("ffmpeg", {"-y", "-i", film, "-update", "1", scratch_.path("last.png")});
            const QImage last(scratch_.path("last.png").c_str());
            for (const QPoint at : {QPoint(13, 16), {19, 16}, {3, 3}}) {
                VERIFY_BELOW(std::abs(qGray(last.pixel(canvas().placeOf(at).toPoint())) - greyAt(at.x(), at.y())), 6);
            }
        }
    }
};

int main(int argc, char** argv) {
    return withApplication(argc, argv, [&] {
        TimeTest test;
        return QTest::qExec(&test, argc, argv);
    });
}

#include "time_test.moc"
