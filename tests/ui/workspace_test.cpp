#include "core/selftest/exact_sum.hpp"
#include "tests/ui/workplace.hpp"
#include "ui/model/workspace_file.hpp"

#include <QDirIterator>

using namespace volute;
using namespace volute::test;
using namespace volute::ui;

/// That work is kept: between options, between scans, and between runs.
class WorkspaceTest : public QObject, Workplace {
    Q_OBJECT

private slots:
    void init() { begin(); }
    void cleanup() { end(); }

    void resultsAreNamedByWhatMakesThemDifferAndComeBackAtOnce() {
        QVERIFY(opens(golden_, "matrix=48x48"));
        const Image* first = &image();
        choose("method", "wavelet");
        QVERIFY(settles());
        type("lambda", "0.02");
        QVERIFY(settles());
        QCOMPARE(listed(), "it's golden.h5 | gridding | wavelet | wavelet, λ 0.02");
        QVERIFY(opens(clean_));
        clickListed("gridding");
        QVERIFY(&image() == first && canvas().plane().width == 48 && window->windowTitle().startsWith("it's"));
        click("undo");
        QCOMPARE(find<QLineEdit>("lambda")->text(), "0.02");
        clickListed("gridding", On::Tick);
        for (const char* lambda : {"0.1", "0.2", "0.3", "0.4", "0.5", "0.6", "0.7"}) {
            type("lambda", lambda);
            QVERIFY(settles());
        }
        QVERIFY2(listed().startsWith("it's golden.h5 | gridding | wavelet, λ 0.02 | wavelet, λ 0.1 |"),
                 qPrintable(listed()));
        clickListed("it's", On::Cross);
        QCOMPARE(listed(), "clean.h5 | gridding");
        QTRY_VERIFY(greyAt(39, 35) > 240);
        window->open(golden_, std::nullopt);
        QVERIFY(settles() && canvas(1).isVisible() && canvas(1).plane().width == 48);
    }

    void aResultOfAFileThatHasChangedIsMadeAgain() {
        const std::string path = written("changing.h5", standardScan());
        QVERIFY(opens(path));
        type("matrix", "32x32");
        QVERIFY(settles());
        click("pin");
        QFile::remove(path.c_str());
        std::ignore = written("changing.h5", goldenPhantom(40));
        QTRY_VERIFY(textOf("banner").contains("The file has changed"));
        click("undo");
        QVERIFY(settles());
        QVERIFY(selftest::sameBits(image().values, run(path).image.values));
        QCOMPARE(listed(), "changing.h5 | of the earlier file: gridding, Matrix 32x32 | gridding");
    }

    void aFileThatFailsToOpenCostsNothing() {
        QVERIFY(opens(clean_));
        type("matrix", "32x32");
        QVERIFY(settles());
        const Image* before = &image();
        writeFile(scratch_.path("<b>&.h5"), "not a scan");
        writeFile(scratch_.path("cut.h5"), readFile(golden_).substr(0, 3000));
        for (const auto& [name, said] : {std::pair("<b>&.h5", "&lt;b&gt;&amp;.h5: is not in a format"),
                                         {"cut.h5", "cut.h5"},
                                         {"absent.h5", "absent.h5"}}) {
            window->open(scratch_.path(name), std::nullopt);
            QVERIFY(settles());
            VERIFY_CONTAINS(textOf("problem"), said);
            QVERIFY(find("problem")->isVisible() && &image() == before && find("undo")->isEnabled());
            QCOMPARE(listed(), "clean.h5 | gridding | gridding, Matrix 32x32");
        }
        QCOMPARE(QSettings("volute", "window").value("recent").toStringList(), QStringList{clean_.c_str()});
    }

    void optionsAreRememberedForEachFileAndCarriedToTheNext() {
        QVERIFY(opens(clean_, "matrix=32x32 exclude-readouts=3"));
        QVERIFY(window->close());
        showWindow();
        click("recent");
        QVERIFY(settles());
        QCOMPARE(canvas().plane().width, 32);
        VERIFY_CONTAINS(textOf("banner"), "As you last had it");
        trigger("carryOptions");
        window->open(golden_, std::nullopt);
        QVERIFY(settles());
        QVERIFY(window->document().recipe() == options("matrix=32x32"));
        VERIFY_CONTAINS(textOf("banner"), "Carried over from clean.h5");
    }

    void aWorkspaceIsSavedMovedAndResumed() {
        const Scratch first;
        const Scratch second;
        QFile::copy(golden_.c_str(), first.path("scan.h5").c_str());
        QVERIFY(opens(clean_) && opens(first.path("scan.h5")));
        click("pin");
        choose("method", "tv");
        click("rotate");
        click("region");
        dragOver({20, 20}, {30, 30});
        QTest::mouseClick(find("imageCanvas"), Qt::LeftButton, {}, canvas().placeOf({50, 50}).toPoint());
        raise("displayDock");
        choose("colourMap", "Hot");
        type("high", "0.7");
        QVERIFY(settles());
        const QImage before = onScreen(find("stage"));
        trigger("saveWorkspace");
        answerFileDialog(first.path("day"));
        QVERIFY(settles() && window->close());
        for (const char* name : {"scan.h5", "day.volute"}) {
            QVERIFY(QFile::rename(first.path(name).c_str(), second.path(name).c_str()));
        }
        showWindow();
        QVERIFY(opens(second.path("day.volute")));
        QCOMPARE(listed(), "clean.h5 | gridding | scan.h5 | gridding | tv");
        QTRY_COMPARE(onScreen(find("stage")), before);

        QVERIFY(window->close() && QFile::rename(second.path("scan.h5").c_str(), first.path("lost.h5").c_str()));
        showWindow();
        QVERIFY(opens(second.path("day.volute")));
        clickListed("scan.h5 is missing");
        answerFileDialog(first.path("lost.h5"));
        QVERIFY(settles());
        QCOMPARE(listed(), "clean.h5 | gridding | lost.h5 | gridding | tv");
        QVERIFY(window->document().hasImage() && !canvas(1).plane().values.empty());
    }

    void workIsResumedAfterACrash() {
        QProcess program;
        program.start(QCoreApplication::applicationDirPath() + "/../bin/volute",
                      {"gui", golden_.c_str(), "--matrix", "40x40"});
        const QDir kept(qEnvironmentVariable("XDG_DATA_HOME") + "/volute/workspaces", "*.volute");
        QTRY_VERIFY_WITH_TIMEOUT(QDirIterator(kept).hasNext(), 60'000);
        // While it runs, its work is its own.
        showWindow();
        QVERIFY(window->findChild<QWidget*>("resume") == nullptr);
        program.kill();
        QVERIFY(program.waitForFinished());
        showWindow();
        click("resume");
        QVERIFY(settles());
        QCOMPARE(canvas().plane().width, 40);
    }

    void formatVersion1OpensHoweverItWasSaved() {
        const std::string stored = readFile(sourcePath("tests/ui/version1.volute"));
        const std::string path = scratch_.path("old.volute");
        for (const std::string& contents :
             {stored, "\xEF\xBB\xBF" + QString::fromStdString(stored).replace("\n", "\r\n").toStdString()}) {
            writeFile(path, contents);
            const ScanWork scan = loadWorkspace(path).scans.at(0);
            QCOMPARE(scan.input, clean_);
            QVERIFY(scan.recipe == options("method=wavelet lambda=0.01") && scan.results.at(0)->compared &&
                    scan.results.at(0)->name == "plain");
            QVERIFY(scan.results.at(1)->reference == scratch_.path("truth.nii") && scan.view.regions.at(0).isNoise &&
                    scan.view.viewpoints[0].mirrored);
            QCOMPARE(scan.view.contrasts.at("/image/signal/magnitude").high, 0.5);
        }
        QVERIFY(opens(path));
        QCOMPARE(listed(), "clean.h5 | plain | truth.nii | wavelet, λ 0.01");
        QCOMPARE(canvas().contents().layer.contrast->high, 0.5);
        for (const auto& [contents, said] :
             {std::pair(QString::fromStdString(stored).replace("version\": 1", "version\": 2").toStdString(),
                        "format_version"),
              {stored.substr(0, 200), "not a sound workspace"},
              {"[]", "not a sound workspace"}}) {
            writeFile(path, contents);
            VERIFY_CONTAINS(refusalOf([&] { loadWorkspace(path); }), said);
        }
    }

    void manyQuickChangesEndOnTheRightImageWithoutGrowth() {
        QVERIFY(opens(golden_, "method=wavelet iterations=8 lambda=0.01"));
        const auto change = [this](int count) {
            for (int step = 0; step < count; ++step) {
                QTest::keyClick(find("lambdaSlider"), step % 40 < 21 ? Qt::Key_Left : Qt::Key_Right, {}, 1);
                QVERIFY(step % 20 != 3 || settles());
            }
            QVERIFY(settles());
        };
        change(200);
        const std::size_t before = bytesInUse();
        change(80);
        QCOMPARE(bytesInUse(), before);
        QVERIFY(selftest::sameBits(image().values,
                                   run(golden_, options("method=wavelet iterations=8 lambda=0.002")).image.values));
    }

    void closedScansLeaveNothingBehind() {
        const std::size_t before = bytesInUse();
        for (int scan = 0; scan < 6; ++scan) {
            QVERIFY(opens(scan % 2 == 0 ? golden_ : clean_));
            click("pin");
            type("matrix", "32x32");
            trigger("trajectoryLayout");
            QVERIFY(settles());
            trigger("closeScan");
        }
        QVERIFY(settles() && find("startPage")->isVisible());
        QCOMPARE(bytesInUse(), before);
    }
};

int main(int argc, char** argv) {
    return withApplication(argc, argv, [&] {
        WorkspaceTest test;
        return QTest::qExec(&test, argc, argv);
    });
}

#include "workspace_test.moc"
