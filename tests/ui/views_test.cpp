#include "core/io/images/export_image.hpp"
#include "tests/ui/workplace.hpp"

#include <QDropEvent>
#include <QMimeData>

using namespace volute;
using namespace volute::test;
using namespace volute::ui;

/// The viewer: one image, several side by side, and what is measured on them.
class ViewsTest : public QObject, Workplace {
    Q_OBJECT

    /// In the table of regions.
    [[nodiscard]] double cell(int row, const QString& heading) const {
        const auto* table = find<QTreeWidget>("regions");
        int column = 0;
        while (column < table->columnCount() && table->headerItem()->text(column) != heading) {
            ++column;
        }
        return table->topLevelItemCount() > row ? table->topLevelItem(row)->text(column).toDouble() : qQNaN();
    }

private slots:
    void init() { begin(); }
    void cleanup() { end(); }

    void aDroppedScanIsShownTheRightWayRoundAndMeasured() {
        QVERIFY(!find("export")->isEnabled());
        QMimeData dropped;
        dropped.setUrls({QUrl::fromLocalFile(written("one.h5", standardScan()).c_str())});
        QDragEnterEvent enter({50, 50}, Qt::CopyAction, &dropped, Qt::LeftButton, {});
        QDropEvent drop({50, 50}, Qt::CopyAction, &dropped, Qt::LeftButton, {});
        QApplication::sendEvent(window.get(), &enter);
        QApplication::sendEvent(window.get(), &drop);
        QVERIFY(settles());
        // The object has a bright spot at (39, 35), a dark one at (26, 24), and 1 between them.
        QTRY_VERIFY(greyAt(39, 35) > 240);
        QVERIFY(std::abs(greyAt(25, 40) - 170) < 10 && greyAt(26, 24) < 70 && greyAt(8, 14) < 10);

        QWidget* view = find("imageCanvas");
        const int before = greyAt(25, 40);
        drag(view, {0, 60});
        QTRY_VERIFY(before - greyAt(25, 40) > 30);
        QTest::mouseDClick(view, Qt::LeftButton);
        QTRY_COMPARE(greyAt(25, 40), before);

        click("region");
        dragOver({22, 36}, {26, 40});
        QCOMPARE(cell(0, "Pixels"), 25);
        VERIFY_BELOW(std::abs(cell(0, "Mean") - 1), 0.02);
        VERIFY_CONTAINS(textOf("imageCaption"), "Voxel (26, 40): ");
        click("line");
        dragOver({20, 35}, {60, 35}, {});
        const QPointF peak =
            std::ranges::max(curvesOf("profile").at(0).points, {}, [](const QPointF& point) { return point.y(); });
        VERIFY_BELOW(std::abs(peak.x() - 19 * 200.0 / 64), 8);
        VERIFY_BELOW(std::abs(peak.y() - 1.5), 0.03);
    }

    void anImageIsTurnedFlippedAndColoured() {
        QVERIFY(opens(clean_));
        click("rotate");
        QTRY_VERIFY(greyAt(63 - 35, 39) > 240 && greyAt(63 - 24, 26) < 70);
        click("flip");
        QTRY_VERIFY(greyAt(35, 39) > 240 && greyAt(24, 26) < 70);
        click("rotate");
        click("flip");
        QTRY_VERIFY(greyAt(39, 35) > 240);
        raise("displayDock");
        type("low", "0,5");
        type("high", "2.5");
        QTRY_VERIFY(std::abs(greyAt(25, 40) - 64) < 5);
        type("low", "0.01");
        type("high", "100");
        click("logScale");
        QTRY_VERIFY(std::abs(greyAt(25, 40) - 128) < 3);
        choose("colourMap", "Viridis");
        QTRY_VERIFY(std::abs(colourAt(25, 40).green() - 145) < 3 && colourAt(25, 40).red() < 40);
        click("logScale");
        click("autoLimits");
        QVERIFY(settles());
        auto* histogram = find<Plot>("histogram");
        const auto& counts = histogram->curves().at(0).points;
        VERIFY_BELOW(std::abs(std::max_element(counts.begin() + 10, counts.end(),
                                               [](const QPointF& a, const QPointF& b) { return a.y() < b.y(); })
                                  ->x() -
                              1),
                     0.03);
        drag(histogram, histogram->placeOf({histogram->guides()[1].at, 10}).toPoint(),
             histogram->placeOf({0.8, 10}).toPoint());
        QTRY_VERIFY(std::abs(find<QLineEdit>("high")->text().toDouble() - 0.8) < 0.02);
    }

    void regionsAreNamedAndGiveTheSnrAndATable() {
        QVERIFY(opens(written("noisy.h5", goldenPhantom(101, 1, 0.05))));
        click("region");
        dragOver({28, 40}, {35, 44});
        click("ellipse");
        dragOver({2, 26}, {8, 38});
        auto* table = find<QTreeWidget>("regions");
        table->topLevelItem(1)->setText(0, "=air, left");
        table->topLevelItem(1)->setCheckState(1, Qt::Checked);
        QVERIFY(settles());
        double sum = 0;
        for (std::size_t pixel = 0; pixel < 40; ++pixel) {
            sum += std::abs(image().values[(40 + pixel / 8) * 64 + 28 + pixel % 8]);
        }
        VERIFY_BELOW(std::abs(cell(0, "Mean") / (sum / 40) - 1), 1e-3);
        VERIFY_BELOW(std::abs(cell(0, "SNR") * cell(1, "SD") / cell(0, "Mean") - 1), 2e-3);
        VERIFY_BELOW(std::abs(cell(1, "Pixels") / (pi / 4 * 6.6 * 12.6) - 1), 0.15);
        exportAs("Table of the regions", "CSV", "regions");
        VERIFY_CONTAINS(promised_, "2 rows");
        VERIFY_CONTAINS(readFile(scratch_.path("regions.csv")).c_str(), "\n\"'=air, left\",yes,gridding,");
        type("matrix", "128x128");
        QVERIFY(settles());
        VERIFY_BELOW(std::abs(cell(0, "Pixels") - 150), 20);
        QTest::mouseClick(find("imageCanvas"), Qt::LeftButton, {}, canvas().placeOf({62, 84}).toPoint());
        window->activateWindow();
        QVERIFY(QTest::qWaitForWindowActive(window.get()));
        QTest::keyClick(window->windowHandle(), Qt::Key_Delete);
        QTRY_COMPARE(table->topLevelItemCount(), 1);
        click("undo");
        QTRY_COMPARE(table->topLevelItemCount(), 2);
        QCOMPARE(canvas().plane().width, 128);
    }

    void aVolumeIsInspectedInPlanesAndProjections() {
        QVERIFY(opens(volume("3d.h5")));
        QTRY_VERIFY(greyAt(10, 16) > 40 && greyAt(10, 16, "imageCanvas2") > 40);
        QCOMPARE(join(find<PlaneCanvas>("imageCanvas1")->plane().sides, ""), "RLHF");
        QWidget* rendered = find("volumeCanvas");
        QTRY_VERIFY(qGray(onScreen(rendered).pixel(rendered->rect().center())) > 100);
        auto* side = find<PlaneCanvas>("imageCanvas1");
        QTest::mouseClick(side, Qt::LeftButton, {}, side->placeOf({12, 23}).toPoint());
        QCOMPARE(find<QSlider>("z")->value(), 0);
        QTRY_VERIFY(greyAt(10, 16) < 20);
        choose("arrangement", "Volume");
        raise("displayDock");
        const auto middle = [rendered] { return qGray(onScreen(rendered).pixel(rendered->rect().center())); };
        QTRY_VERIFY(middle() > 100);
        QTest::keyClick(find("volumeOpacity"), Qt::Key_Home);
        QTRY_VERIFY(middle() < 80);
        const QImage marker = onScreen(rendered).copy(0, rendered->height() - 70, 70, 70);
        drag(rendered, {80, 10});
        QTRY_VERIFY(onScreen(rendered).copy(0, rendered->height() - 70, 70, 70) != marker);
        choose("arrangement", "Sagittal");
        choose("source", "Coil images");
        QTRY_VERIFY(find("Coil")->isVisible() && find("x")->isVisible());
        QCOMPARE(find<QSlider>("Coil")->maximum(), 2);
    }

    void resultsAreComparedInEveryWay() {
        QVERIFY(opens(golden_));
        click("pin");
        choose("method", "wavelet");
        click("line");
        dragOver({10, 30}, {50, 30});
        click("region");
        dragOver({28, 28}, {33, 33});
        QVERIFY(window->size() == QSize(1280, 800) && canvas(0).drawnRect().height() >= 380 &&
                canvas(1).drawnRect().height() >= 380);
        QCOMPARE(curvesOf("profile").size(), 2);
        VERIFY_CONTAINS(canvas(1).contents().footer.value_or(""), "PSNR");
        const Image gridded = run(golden_).image;
        QCOMPARE(canvas(1).plane().at(30, 30), std::abs(gridded.values[30 * 64 + 30]));
        click("pan");
        drag(find("imageCanvas"), {30, 0});
        VERIFY_BELOW(std::abs(canvas(1).placeOf({5, 5}).x() - canvas(0).placeOf({5, 5}).x()), 1.5);
        QTest::mouseDClick(find("imageCanvas"), Qt::LeftButton);
        choose("comparison", "Difference");
        VERIFY_BELOW(std::abs(canvas(1).plane().at(30, 30) - std::abs(image().values[30 * 64 + 30]) +
                              std::abs(gridded.values[30 * 64 + 30])),
                     1e-6);

        // Gridding leaves streaks in the air, and the prior clears them.
        const auto isStreaked = [this](int x) {
            const auto* shown = canvas(0).isVisible() ? "imageCanvas" : "imageCanvas1";
            int sum = 0;
            for (int y = 8; y < 56; y += 4) {
                sum += greyAt(x, y, shown);
            }
            return sum > 12 * 10;
        };
        choose("comparison", "Wipe");
        QTRY_VERIFY(!canvas(1).isVisible() && !isStreaked(4) && isStreaked(60));
        drag(find("imageCanvas"), canvas().placeOf({32, 32}).toPoint(), canvas().placeOf({0, 32}).toPoint());
        QTRY_VERIFY(isStreaked(4));
        choose("comparison", "Flicker");
        for (const bool streaked : {true, false, true}) {
            QTRY_COMPARE(isStreaked(4), streaked);
        }
    }

    void aSweepOfLambdaIsPickedFrom() {
        QVERIFY(opens(golden_, "method=tv lambda=0.01 iterations=10"));
        click("sweep");
        QVERIFY(settles());
        QCOMPARE(canvas(4).plane().at(30, 30),
                 std::abs(run(golden_, options("method=tv lambda=0.1 iterations=10")).image.values[30 * 64 + 30]));
        QVERIFY(canvas(1).x() < canvas(2).x() && canvas(2).x() < canvas(0).x());
        click("use3");
        QVERIFY(settles());
        VERIFY_CONTAINS(listed(), "| tv, λ 0.01 | tv, λ 0.001 |");
        QVERIFY(window->document().recipe().lambda == 0.03 && !canvas(1).isVisible());
    }

    void aReferenceLiesWhereItsFileSays() {
        QVERIFY(opens(volume("lead.h5")));
        // The same voxels with x and z changed over, y reversed, and a thousand times the values.
        Image turned = image();
        const Pose pose = turned.geometry.poses.at(0);
        turned.geometry.poses = {
            {pose.position + -10 * pose.directions[1], {pose.directions[2], -pose.directions[1], pose.directions[0]}}};
        for (std::size_t index = 0; index < turned.values.size(); ++index) {
            const auto [x, y, z] = placeIn(turned.matrix, index);
            turned.values[index] = 1000 * std::abs(image().values[indexIn(turned.matrix, {z, 23 - y, x})]);
        }
        exportImage(scratch_.path("turned.nii.gz"), turned, Overwrite::Yes);
        exportImage(scratch_.path("turned.dcm"), turned, Overwrite::Yes);
        for (const char* name : {"turned.nii.gz", "turned.dcm/000003.dcm"}) {
            click("reference");
            answerFileDialog(scratch_.path(name));
            QVERIFY(settles());
            VERIFY_CONTAINS(canvas(0).contents().footer.value_or(""), "SSIM 1.000");
            VERIFY_CONTAINS(canvas(1).contents().footer.value_or(""), "times 0.001 ");
            choose("arrangement", "Coronal");
            QTest::keyClick(find("y"), Qt::Key_Left);
            for (const QPoint at : {QPoint(9, 9), {14, 6}, {5, 15}}) {
                QTRY_VERIFY(std::abs(greyAt(at.x(), at.y()) - greyAt(at.x(), at.y(), "imageCanvas1")) < 6);
            }
            click("hide1");
            QVERIFY(settles());
        }
    }

    void aCoilIsLeftOutFromTheMosaic() {
        Acquired scan = standardScan(3);
        QVERIFY(opens(written("three.h5", scan)));
        choose("source", "All coils");
        QVERIFY(settles());
        const auto* mosaic = find<QListWidget>("coilMosaic");
        QVERIFY(mosaic->isVisible() && mosaic->count() == 3);
        clickItem("coilMosaic", "Coil 2");
        QVERIFY(settles());
        QVERIFY(mosaic->item(2)->checkState() == Qt::Unchecked && mosaic->item(2)->text().endsWith("left out"));
        scan.samples.resize(2 * scan.points.size());
        VERIFY_BELOW(magnitudeError(image().values, run(scan.scan()).image.values), 1e-6);
        clickItem("coilMosaic", "Coil 2");
        QVERIFY(settles() && window->document().recipe() == Recipe());
    }

    void aMapIsLaidOverTheImageWithItsUnit() {
        const Simulation inverted{.trajectory = {TrajectoryKind::Golden, 800},
                                  .matrix = {32, 32, 1},
                                  .coils = 1,
                                  .life = {.isInverted = true}};
        QVERIFY(opens(written("t1.h5", inverted), "fit=t1"));
        VERIFY_CONTAINS(find<QComboBox>("method")->currentText(), "subspace");
        const float t1 = image().values[22 * 32 + 16].real();
        VERIFY_BELOW(std::abs(t1 - 900), 150);
        click("region");
        dragOver({0, 20}, {16, 22});
        QVERIFY(cell(0, "Least") > 0 && cell(0, "Without a value") > 10);
        click("Motion and contrast");
        choose("fit", "none");
        raise("displayDock");
        QVERIFY(colourAt(16, 22).red() == colourAt(16, 22).blue());
        choose("overlay", "subspace");
        QTRY_VERIFY(colourAt(16, 22).red() < colourAt(16, 22).blue() - 20);
        QTest::mouseMove(find("imageCanvas"), canvas().placeOf({16, 22}).toPoint());
        QTRY_VERIFY(textOf("imageCaption").contains(QString("| %1 ms").arg(t1, 0, 'g', 4)));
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
        QVERIFY(settles());
        VERIFY_CONTAINS(canvas(1).contents().layer.title, "residual 0");
        click("showAdditions");
        QVERIFY(canvas().contents().overlay.has_value());
        QVERIFY(find<PlaneCanvas>("imageCanvas1")->plane().at(30, 30) ==
                std::abs(run(golden_, options("method=wavelet")).image.values[30 * 64 + 30]));
        QVERIFY(find<PlaneCanvas>("imageCanvas")->plane().at(30, 30) ==
                std::abs(run(golden_, options("method=learned " + mask)).image.values[30 * 64 + 30]));
    }
};

int main(int argc, char** argv) {
    return withApplication(argc, argv, [&] {
        ViewsTest test;
        return QTest::qExec(&test, argc, argv);
    });
}

#include "views_test.moc"
