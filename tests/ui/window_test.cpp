#include "core/selftest/exact_sum.hpp"
#include "tests/ui/workplace.hpp"
#include "ui/widgets/theme.hpp"

#include <QAction>
#include <QClipboard>
#include <QDockWidget>
#include <QProcess>
#include <QTabBar>
#include <QTextBrowser>

using namespace volute;
using namespace volute::test;
using namespace volute::ui;

/// From opening a file to exporting its image.
class WindowTest : public QObject, Workplace {
    Q_OBJECT

    void exportAs(const QString& format, const std::string& name) {
        click("export");
        choose("format", format);
        type("exportPath", QString::fromStdString(scratch_.path(name)));
    }

    QString copiedCommand() {
        click("copyCommand");
        return QApplication::clipboard()->text();
    }

    /// A file that the copied command line writes in a shell, given another output.
    std::string resultOfCopiedCommand(const QString& output, const std::string& file) {
        const Scratch elsewhere;
        QProcess shell;
        shell.setWorkingDirectory(elsewhere.folder());
        shell.start("sh", {"-c", QCoreApplication::applicationDirPath() + "/../bin/" +
                                     copiedCommand().replace("image.nii.gz", output)});
        if (!shell.waitForFinished() || shell.exitCode() != 0) {
            throw std::runtime_error(shell.readAllStandardError().toStdString());
        }
        return readFile(elsewhere.path(file));
    }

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
        click("Units: radians");
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("banner"), "no warnings");
        QTRY_VERIFY(greyAt(96, 150) > 40 && extentOf(find("trajectoryCanvas"), colours::outOfRange).isEmpty());

        QVERIFY(!find("lambda")->isVisible());
        choose("method", "tv");
        type("iterations", "12");
        QVERIFY(settles());
        QCOMPARE(curvesOf("residuals").at(0).points.size(), 12);
        const QImage before = onScreen(find("imageCanvas"));
        QTest::keyClick(find("lambdaSlider"), Qt::Key_End);
        QVERIFY(settles());
        QCOMPARE(find<QLineEdit>("lambda")->text(), "1");
        VERIFY_CONTAINS(textOf("stage-screen"), "kept");
        QTRY_VERIFY(onScreen(find("imageCanvas")) != before);
        click("undo");
        QVERIFY(settles());
        QTRY_COMPARE(onScreen(find("imageCanvas")), before);
        click("redo");
        QVERIFY(settles());

        exportAs("DICOM", "series");
        QTRY_VERIFY(QApplication::activeModalWidget() == nullptr);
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
        exportAs("NIfTI, compressed", "kept");
        QTRY_VERIFY(QApplication::activeModalWidget() == nullptr);
        QVERIFY(resultOfCopiedCommand("image.nii.gz", "image.nii.gz") == readFile(scratch_.path("kept.nii.gz")));

        const QSize drawn = find("trajectoryCanvas")->size();
        exportAs("NIfTI, compressed", "kept");
        QTRY_VERIFY(textOf("exportMessage").contains("already exists"));
        choose("format", "Picture of the trajectory");
        click("write");
        QTRY_COMPARE(QImage(scratch_.path("kept.png").c_str()).size(), drawn);
    }

    void aRecipeIsSavedAndLoaded() {
        QVERIFY(opens(clean_, "matrix=48x48 density=jackson"));
        find<QAction>("saveRecipe")->trigger();
        answerFileDialog(scratch_.path("mine"));
        QVERIFY(opens(clean_));
        find<QAction>("loadRecipe")->trigger();
        answerFileDialog(scratch_.path("mine.toml"));
        QTRY_VERIFY(window->document().recipe() == options("matrix=48x48 density=jackson"));
    }

    void anAmbiguousFileBringsUpTheImportDialog() {
        const Acquired scan = standardScan();
        writeNpyArray(scratch_.path("data.npy"),
                      {{101, 128}, true, [&](const auto& i) { return scan.samples[i[0] * 128 + i[1]]; }}, "<c8", false);
        QVERIFY(opens(scratch_.path("data.npy")));
        QTRY_VERIFY(find<QTextBrowser>("evidence")->toPlainText().contains("101x128 complex"));
        choose("traj", "radial");
        type("matrix", "64x64");
        QTRY_VERIFY(find<PlaneCanvas>("preview")->plane().width == 64 && greyAt(39, 35, "preview") > 240);
        VERIFY_CONTAINS(find<QTextBrowser>("evidence")->toPlainText(), "readout 101, sample 128");
        click("useImport");
        QVERIFY(settles());
        QTRY_VERIFY(greyAt(39, 35) > 240);
    }

    void aBrokenFileOrOptionIsExplainedAndTheWindowCarriesOn() {
        writeFile(scratch_.path("<b>&.h5"), "not a scan");
        QVERIFY(opens(scratch_.path("<b>&.h5")));
        VERIFY_CONTAINS(textOf("banner"), "&lt;b&gt;&amp;.h5: is not in a format");
        QVERIFY(opens(clean_));
        type("matrix", "64");
        VERIFY_CONTAINS(textOf("banner"), "is not a matrix");
        QCOMPARE(find<QLineEdit>("matrix")->text(), "");
        type("matrix", "32x32");
        QVERIFY(settles());
        VERIFY_CONTAINS(textOf("banner"), "no warnings");
        QCOMPARE(find<PlaneCanvas>("imageCanvas")->plane().width, 32);
    }

    void manyQuickChangesEndOnTheRightImageWithoutGrowth() {
        QVERIFY(opens(golden_, "method=wavelet iterations=8 lambda=0.01"));
        const std::size_t before = bytesInUse();
        for (int change = 0; change < 200; ++change) {
            QTest::keyClick(find("lambdaSlider"), change % 40 < 21 ? Qt::Key_Left : Qt::Key_Right, {}, 1);
        }
        QVERIFY(settles());
        QCOMPARE(bytesInUse(), before);
        QVERIFY(selftest::sameBits(image().values,
                                   run(golden_, options("method=wavelet iterations=8 lambda=0.0032")).image.values));
    }

    void noStrayTabBarCoversAPanel() {
        window->open(golden_, {});
        for (int reset = 0; reset < 8; ++reset) {
            QVERIFY(settles());
            const QWidget* bench = find("findingsDock")->parentWidget();
            const auto bars = bench->findChildren<QTabBar*>(Qt::FindDirectChildrenOnly);
            QTRY_COMPARE(
                std::ranges::count_if(bars, [](const QTabBar* bar) { return !bar->visibleRegion().isEmpty(); }), 2);
            find<QAction>("resetLayout")->trigger();
        }
    }

    void aJobIsCancelledOrClosedOnAndTheLayoutRemembered() {
        const Recipe slow = options("method=tv lambda=0 iterations=1000000 matrix=512x512");
        window->open(golden_, slow);
        click("cancelJob");
        VERIFY_CONTAINS(textOf("banner"), "Cancelled");
        QVERIFY(settles());
        find<QDockWidget>("trajectoryDock")->close();
        click("reconstruct");
        QTRY_VERIFY_WITH_TIMEOUT(!find<PlaneCanvas>("imageCanvas")->plane().values.empty(), 60'000);
        QVERIFY(window->document().isBusy() && window->close());

        showWindow();
        click("recent");
        QVERIFY(settles());
        QCOMPARE(window->document().input(), golden_);
        QVERIFY(find("trajectoryDock")->isHidden() && find("findingsDock")->isVisible());
    }
};

int main(int argc, char** argv) {
    return withApplication(argc, argv, [&] {
        WindowTest test;
        return QTest::qExec(&test, argc, argv);
    });
}

#include "window_test.moc"
