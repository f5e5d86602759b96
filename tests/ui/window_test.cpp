#include "tests/support/pulseq_fixture.hpp"
#include "tests/ui/workplace.hpp"
#include "ui/job/wording.hpp"

#include <QMenu>
#include <QTabBar>
#include <QTextBrowser>
#include <QToolButton>

using namespace volute;
using namespace volute::test;
using namespace volute::ui;

/// From opening a file to exporting its image, and the window round that.
class WindowTest : public QObject, Workplace {
    Q_OBJECT

private slots:
    void init() { begin(); }
    void cleanup() { end(); }

    void aScanInWrongUnitsIsMendedTunedAndExportedAsDicom() {
        click("example-wrong-units");
        QTRY_VERIFY_WITH_TIMEOUT(window->document().isCurrent(), 60'000);
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("banner"), "2 warnings");
        QTRY_COMPARE(extentOf(find("banner"), colours::warning).size(), find("banner")->size());
        QTRY_VERIFY(!extentOf(find("trajectoryCanvas"), colours::outOfRange).isEmpty());
        // The phantom is drawn 2π times too small, so where its rim belongs there is air.
        QTRY_VERIFY(greyAt(96, 150) < 25);
        click("banner");
        QVERIFY(settles());
        QVERIFY(find<QListWidget>("candidates")->item(0)->text().startsWith("Units: radians"));
        clickItem("candidates", "Units: radians");
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("banner"), "no warnings");
        QTRY_VERIFY(greyAt(96, 150) > 40 && extentOf(find("trajectoryCanvas"), colours::outOfRange).isEmpty());

        QCOMPARE(find<QComboBox>("method")->currentText(), "sense (auto)");
        choose("method", "tv");
        type("iterations", "12");
        QVERIFY(settles());
        QCOMPARE(curvesOf("residuals").at(0).points.size(), 12);
        const auto middle = [this] { return onScreen(find("imageCanvas")).copy(canvas().drawnRect().toRect()); };
        const QImage before = middle();
        QTest::keyClick(find("lambdaSlider"), Qt::Key_End);
        QVERIFY(settles());
        QCOMPARE(find<QLineEdit>("lambda")->text(), "1");
        VERIFY_CONTAINS(textOf("stage-screen"), "kept");
        QTRY_VERIFY(middle() != before);
        click("undo");
        QVERIFY(settles());
        QTRY_COMPARE(middle(), before);
        click("redo");
        QVERIFY(settles());

        exportAs("The image", "DICOM", "series");
        VERIFY_CONTAINS(promised_, "1 file: MR Images");
        VERIFY_CONTAINS(copiedCommand(), "--traj-units radians");
        QVERIFY(readFile(scratch_.path("series.dcm/000001.dcm")) ==
                resultOfCopiedCommand("image.dcm", "image.dcm/000001.dcm"));
    }

    void aKeptIterateAndItsCommandLineGiveTheSameBits() {
        window->open(golden_, options("method=tv lambda=0 iterations=100000 delays=-0.1:0:0"));
        QTRY_VERIFY(!curvesOf("residuals").empty());
        click("keepIterate");
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("banner"), "warning");
        QCOMPARE(find<QLineEdit>("iterations")->text().toULong(), curvesOf("residuals").at(0).points.size());
        exportAs("The image", "NIfTI, compressed", "kept");
        QVERIFY(resultOfCopiedCommand("image.nii.gz", "image.nii.gz") == readFile(scratch_.path("kept.nii.gz")));

        const QSize drawn = find("stage")->size();
        exportAs("The image", "NIfTI, compressed", "kept");
        QTRY_VERIFY(textOf("exportMessage").contains("already exists"));
        QVERIFY(find("exportMessage")->height() >=
                find("exportMessage")->heightForWidth(find("exportMessage")->width()));
        choose("exportWhat", "Picture of the image view");
        click("write");
        QTRY_COMPARE(QImage(scratch_.path("kept.png").c_str()).size(), drawn);
    }

    void aRecipeIsSavedAndLoaded() {
        QVERIFY(opens(clean_, "matrix=48x48 density=jackson"));
        trigger("saveRecipe");
        answerFileDialog(scratch_.path("mine"));
        QVERIFY(opens(clean_));
        trigger("loadRecipe");
        answerFileDialog(scratch_.path("mine.toml"));
        QTRY_VERIFY(window->document().recipe() == options("matrix=48x48 density=jackson"));
    }

    void aScanWithoutATrajectoryGetsAChooserWithTheLikeliestSelected() {
        const Scratch folder;
        const Acquired scan = acquire(asymmetricObject(), {64, 64, 1}, {TrajectoryKind::Golden, 101, 128});
        writeSamples(folder.path("data.npy"), scan);
        writeTrajectory(folder.path("a-linear.npy"), standardScan());
        writeTrajectory(folder.path("b-short.npy"), goldenPhantom(30));
        writeTrajectory(folder.path("c-right.npy"), scan);
        window->open(folder.path("data.npy"), std::nullopt);
        QVERIFY(settles());
        QVERIFY(QApplication::activeModalWidget() == nullptr && extentOf(window.get(), colours::error).isEmpty());
        const auto* list = find<QListWidget>("trajectories");
        QVERIFY(list->isVisible() && list->count() == 2 && list->currentRow() == 0);
        VERIFY_CONTAINS(list->currentItem()->text(), "c-right.npy");
        QVERIFY(qGray(onScreen(list->viewport()).pixel(list->visualItemRect(list->item(0)).center() - QPoint(0, 20))) >
                100);
        click("useTrajectory");
        QVERIFY(settles());
        QVERIFY(window->document().recipe().choosesMethod && !list->isVisible());
        click("import");
        type("matrix", "64x64");
        click("useImport");
        QVERIFY(settles());
        VERIFY_BELOW(magnitudeError(image().values, asymmetricObject()), 0.05);
    }

    void withoutAFileThePatternThatFitsIsFound() {
        const Scratch folder;
        writeSamples(folder.path("data.npy"), goldenPhantom(89, 2));
        window->open(folder.path("data.npy"), options("matrix=64x64"));
        QVERIFY(settles());
        QVERIFY(find<QListWidget>("trajectories")->currentItem()->text().startsWith("golden\n"));
        click("useTrajectory");
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("banner"), "1 warning");
        click("import");
        QTRY_VERIFY(find<QTextBrowser>("evidence")->toPlainText().contains("coil 2, readout 89, sample 128"));
        QTRY_COMPARE(find<PlaneCanvas>("preview")->plane().width, 64);
        click("useImport");
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("banner"), "no warnings");
    }

    void aWrongSpokeOrderIsShownAsThumbnailsAndMendedByOneClick() {
        Acquired scan = acquire(asymmetricObject(), {64, 64, 1}, {TrajectoryKind::Golden, 101, 128}, 2);
        scan.points = standardScan().points;
        QVERIFY(opens(written("order.h5", scan)));
        QCOMPARE(find<QListWidget>("findings")->item(0)->text(), "The readouts disagree");
        const auto* list = find<QListWidget>("candidates");
        QVERIFY(isSeen("candidates") && list->item(list->count() - 1)->text().startsWith("As it is now"));
        QVERIFY(greyAt(39, 35) < 240 && list->item(1)->text().startsWith("Mirrored"));
        clickItem("candidates", list->item(0)->text());
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("banner"), "no warnings");
        QTRY_VERIFY(greyAt(39, 35) > 240 && greyAt(26, 24) < 70 && !isSeen("candidates"));
    }

    void aPulseqScanBecomesDicomThatSaysWhatItIs() {
        const Scratch folder;
        SequenceWriter sequence;
        const Acquired scan = standardScan();
        for (std::size_t first = 0; first < scan.points.size(); first += 128) {
            constexpr double perMetre = 64 / (2 * pi * 0.2);
            sequence.excite();
            sequence.read(perMetre * scan.points[first], perMetre * (scan.points[first + 1] - scan.points[first]), 128);
        }
        writeFile(folder.path("radial.seq"), sequence.contents());
        writeSamples(folder.path("data.npy"), scan);
        QVERIFY(opens(folder.path("data.npy")));
        VERIFY_CONTAINS(find<QListWidget>("trajectories")->currentItem()->text(), "radial.seq");
        click("useTrajectory");
        QVERIFY(settles());
        click("export");
        choose("format", "DICOM");
        VERIFY_CONTAINS(textOf("exportMessage"), "Secondary Capture");
        find<QLineEdit>("series-description")->setText("Phantom & <b>spokes");
        type("exportPath", scratch_.path("pulseq").c_str());
        QTRY_VERIFY(QApplication::activeModalWidget() == nullptr);
        QVERIFY(readFile(scratch_.path("pulseq.dcm/000001.dcm")).find("Phantom & <b>spokes") != std::string::npos);
    }

    void aMistypedOptionStaysToBeMendedAndChangesShow() {
        QVERIFY(opens(clean_, "spikes=drop"));
        QCOMPARE(find<QToolButton>("Samples and coils")->text(), "Samples and coils (1 set)");
        QCOMPARE(find<QComboBox>("traj-units")->currentText(), "radians (auto)");
        type("matrix", "64");
        VERIFY_CONTAINS(textOf("problem"), "is not a matrix");
        QCOMPARE(find<QLineEdit>("matrix")->text(), "64");
        type("matrix", "32x32");
        QVERIFY(settles());
        QVERIFY(find("problem")->isHidden());
        QCOMPARE(canvas().plane().width, 32);
        find("matrix")->setFocus();
        QTest::keyClick(window->windowHandle(), Qt::Key_E, Qt::ControlModifier);
        QTRY_VERIFY(QApplication::activeModalWidget() != nullptr);
    }

    void theWindowSpeaksInItsOwnWords() {
        const QString manual = QString::fromStdString(readFile(sourcePath("docs/findings.md")));
        std::size_t codes = 0;
        for (const auto& row : QRegularExpression(R"(\n\| (`[^|]*) \| ([^|]*))").globalMatch(manual)) {
            for (const QString& code : row.captured(2).startsWith("in ") && row.captured(2).contains("Python")
                                           ? QStringList()
                                           : row.captured(1).remove('`').split(", ")) {
                QVERIFY2(!titleOfFinding(code.toStdString()).isEmpty(), qPrintable(code));
                ++codes;
            }
        }
        QVERIFY(codes > 100);
        QVERIFY(opens(golden_));
        for (const QWidget* widget : window->findChildren<QWidget*>()) {
            QVERIFY2(!widget->toolTip().contains("--"), qPrintable(widget->toolTip()));
        }
        trigger("shortcuts");
        VERIFY_CONTAINS(find<QTextBrowser>("helpPage")->toPlainText(), "F11\nMaximise");
    }

    void layoutsAreChosenMaximisedAndRemembered() {
        QVERIFY(opens(clean_));
        QVERIFY(isSeen("imageCanvas") && !isSeen("trajectoryCanvas") && !isSeen("findings"));
        for (int round = 0; round < 3; ++round) {
            click("trajectoryLayout");
            QTRY_VERIFY(!isSeen("imageCanvas") && isSeen("trajectoryCanvas") && isSeen("gradient") &&
                        isSeen("samplesCanvas"));
            click("diagnosisLayout");
            QTRY_VERIFY(isSeen("imageCanvas") && isSeen("trajectoryCanvas") && isSeen("findings") &&
                        isSeen("signalMap"));
            // A stray bar of tabs would lie over a panel.
            const auto bars = find("findingsDock")->parentWidget()->findChildren<QTabBar*>(Qt::FindDirectChildrenOnly);
            QTRY_COMPARE(
                std::ranges::count_if(bars, [](const QTabBar* bar) { return !bar->visibleRegion().isEmpty(); }), 2);
            trigger("resetLayout");
        }
        QCOMPARE(window->size(), QSize(1280, 800));
        QWidget* trajectory = find("trajectoryCanvas");
        QContextMenuEvent click(QContextMenuEvent::Mouse, {50, 50}, trajectory->mapToGlobal(QPoint(50, 50)));
        QApplication::sendEvent(trajectory, &click);
        auto* menu = qobject_cast<QMenu*>(QApplication::activePopupWidget());
        QTest::mouseClick(menu, Qt::LeftButton, {}, menu->actionGeometry(menu->actions().front()).center());
        QTRY_VERIFY(trajectory->width() > 1200 && !isSeen("imageCanvas") && !isSeen("method"));
        trigger("maximise");
        QTRY_VERIFY(isSeen("imageCanvas") && isSeen("method"));
        window->resize(900, 600);
        window->resize(1280, 800);
        QTRY_VERIFY(find("optionsDock")->width() > 260);

        find<QDockWidget>("trajectoryDock")->close();
        QVERIFY(window->close());
        showWindow();
        QVERIFY(opens(clean_));
        trigger("diagnosisLayout");
        QTRY_VERIFY(!isSeen("trajectoryCanvas") && isSeen("findings"));
    }

    void aJobIsCancelledOrClosedOn() {
        window->open(golden_, options("method=tv lambda=0 iterations=1000000 matrix=512x512"));
        QTRY_VERIFY(window->document().isBusy());
        click("cancelJob");
        VERIFY_CONTAINS(textOf("banner"), "Cancelled");
        QVERIFY(settles());
        click("reconstruct");
        QTRY_VERIFY_WITH_TIMEOUT(!canvas().plane().values.empty(), 60'000);
        QVERIFY(window->document().isBusy() && window->close());
    }
};

int main(int argc, char** argv) {
    return withApplication(argc, argv, [&] {
        WindowTest test;
        return QTest::qExec(&test, argc, argv);
    });
}

#include "window_test.moc"
