#include "core/io/export_image.hpp"
#include "core/io/ismrmrd.hpp"
#include "core/scan/simulation.hpp"
#include "tests/support/checks.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "ui/application.hpp"
#include "ui/banner.hpp"
#include "ui/main_window.hpp"
#include "ui/trajectory_sketch.hpp"
#include "ui/trajectory_view.hpp"

#include <QApplication>
#include <QComboBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QMessageBox>
#include <QScreen>
#include <QSignalSpy>
#include <QSlider>
#include <QTextBrowser>
#include <QToolButton>
#include <vtkNew.h>
#include <vtkStringOutputWindow.h>

using namespace volute;
using namespace volute::test;
using namespace volute::ui;

namespace {

/// What is really on the screen: grabbing the widget would draw it afresh and hide a missing repaint.
QImage onScreen(const QWidget* widget) {
    const QPoint corner = widget->mapToGlobal(QPoint());
    return widget->screen()->grabWindow(0, corner.x(), corner.y(), widget->width(), widget->height()).toImage();
}

/// The smallest rectangle round the pixels of this colour.
QRect extentOf(const QWidget* widget, const QColor& colour) {
    const QImage picture = onScreen(widget);
    QRect extent;
    for (int y = 0; y < picture.height(); ++y) {
        for (int x = 0; x < picture.width(); ++x) {
            extent |= picture.pixelColor(x, y) == colour ? QRect(x, y, 1, 1) : QRect();
        }
    }
    return extent;
}

/// The grey of a 64x64 image's pixel, when the image is fitted to the view.
int greyAt(const QWidget* canvas, int x, int y) {
    const double scale = std::min(canvas->width(), canvas->height()) / 64.0;
    return qGray(onScreen(canvas).pixel(canvas->rect().center() + (QPointF(x - 31.5, y - 31.5) * scale).toPoint()));
}

void drag(QWidget* widget, const QPoint& by) {
    const QPoint start = widget->rect().center();
    QTest::mousePress(widget, Qt::LeftButton, {}, start);
    QTest::mouseMove(widget, start + by / 2);
    QTest::mouseMove(widget, start + by);
    QTest::mouseRelease(widget, Qt::LeftButton, {}, start + by);
}

} // namespace

class WindowTest : public QObject {
    Q_OBJECT

    Scratch scratch_;
    const std::string clean_ = scratch_.path("clean.h5");
    vtkNew<vtkStringOutputWindow> vtkMessages_;
    std::unique_ptr<MainWindow> window_;
    std::unique_ptr<QSignalSpy> outcomes_;

    template <class Widget = QWidget> Widget* find(const char* name) { return window_->findChild<Widget*>(name); }
    QString banner() { return find<QLabel>("banner")->text(); }
    bool awaitOutcome() { return outcomes_->wait(60'000); }

    void chooseFile(const char* button, const std::string& path) {
        QTest::mouseClick(find(button), Qt::LeftButton);
        QTRY_VERIFY(qobject_cast<QFileDialog*>(QApplication::activeModalWidget()) != nullptr);
        auto* name = QApplication::activeModalWidget()->findChild<QLineEdit*>("fileNameEdit");
        name->setText(QString::fromStdString(path));
        QTest::keyClick(name, Qt::Key_Return);
    }

    void type(const char* option, const QString& value) {
        auto* field = find<QLineEdit>(option);
        field->selectAll();
        QTest::keyClicks(field, value);
        QTest::keyClick(field, Qt::Key_Return);
    }

private slots:
    void initTestCase() {
        vtkOutputWindow::SetInstance(vtkMessages_);
        writeRecords(clean_, headerFor({64, 64, 1}), recordsOf(standardScan(2)));
    }

    void init() {
        window_ = std::make_unique<MainWindow>();
        outcomes_ = std::make_unique<QSignalSpy>(window_.get(), &MainWindow::outcomeShown);
        window_->show();
        QVERIFY(QTest::qWaitForWindowExposed(window_.get()));
    }

    void cleanup() {
        window_.reset();
        QCOMPARE(QString::fromStdString(vtkMessages_->GetOutput()), "");
    }

    void opensAScanShowsItTheRightWayRoundAndExportsIt() {
        QVERIFY(!find("export")->isEnabled());
        chooseFile("open", clean_);
        QVERIFY(awaitOutcome());
        VERIFY_CONTAINS(banner(), "no warnings");
        // The object has a bright spot at (39, 35), a dark one at (26, 24), and 1 between them.
        const QWidget* canvas = find("imageCanvas");
        QTRY_VERIFY(greyAt(canvas, 39, 35) > 240);
        QVERIFY(std::abs(greyAt(canvas, 25, 40) - 170) < 10 && greyAt(canvas, 26, 24) < 70 &&
                greyAt(canvas, 3, 3) < 10);
        QVERIFY(extentOf(find("trajectoryCanvas"), TrajectoryView::outOfRangeColour).isEmpty());

        chooseFile("export", scratch_.path("shown"));
        exportImage(scratch_.path("expected.nii"), run(clean_).image, Overwrite::No);
        QTRY_VERIFY(readFile(scratch_.path("shown.nii")) == readFile(scratch_.path("expected.nii")));

        chooseFile("export", scratch_.path("shown.tiff"));
        QTRY_VERIFY(window_->findChild<QMessageBox*>() != nullptr);
        VERIFY_CONTAINS(window_->findChild<QMessageBox*>()->text(), "known image format");
    }

    void draggingSetsWindowAndLevelAndADoubleClickResetsThem() {
        window_->open(clean_, {});
        QVERIFY(awaitOutcome());
        QWidget* canvas = find("imageCanvas");
        QTRY_VERIFY(greyAt(canvas, 25, 40) > 150);
        const int before = greyAt(canvas, 25, 40);
        const QString caption = find<QLabel>("imageCaption")->text();
        drag(canvas, {0, 60});
        QTRY_VERIFY(std::abs(greyAt(canvas, 25, 40) - before) > 30);
        QVERIFY(find<QLabel>("imageCaption")->text() != caption);
        QTest::mouseDClick(canvas, Qt::LeftButton);
        QTRY_COMPARE(greyAt(canvas, 25, 40), before);
    }

    void warningsFillTheBannerAndOffendersAreMarkedWhereTheyAre() {
        Acquired faulty = standardScan(2);
        faulty.points[500] = {1e30, 0, 0};
        faulty.at(50, 1, 96) = static_cast<float>(qQNaN()); // at ky = +π/2
        writeRecords(scratch_.path("faulty.h5"), headerFor(faulty.matrix), recordsOf(faulty));
        window_->open(scratch_.path("faulty.h5"), {});
        QVERIFY(awaitOutcome());
        VERIFY_CONTAINS(banner(), "2 warnings");
        VERIFY_CONTAINS(find<QTextBrowser>("findings")->toPlainText(), "readout 50, coil 1, sample 96");
        QTRY_COMPARE(extentOf(find("banner"), Banner::warningColour).size(), find("banner")->size());

        QWidget* canvas = find("trajectoryCanvas");
        QTRY_VERIFY(!extentOf(canvas, TrajectoryView::nonFiniteColour).isEmpty());
        const QRect box = extentOf(canvas, TrajectoryView::boundaryColour);
        const QPoint nan = extentOf(canvas, TrajectoryView::nonFiniteColour).center();
        const QPoint wild = extentOf(canvas, TrajectoryView::outOfRangeColour).center();
        const QPoint centre = canvas->rect().center();
        const int halfBox = centre.x() - box.left();
        VERIFY_BELOW((nan - centre - QPoint(0, halfBox / 2)).manhattanLength(), 6);
        QVERIFY(wild.x() > centre.x() + halfBox && std::abs(wild.y() - centre.y()) < 3);

        drag(canvas, {-40, 20});
        QTRY_VERIFY(
            (extentOf(canvas, TrajectoryView::nonFiniteColour).center() - nan - QPoint(-40, 20)).manhattanLength() < 4);
    }

    void aWrongUnitIsSeenAndMended() {
        window_->open(clean_, options("traj-units=cycles-per-fov"));
        QVERIFY(awaitOutcome());
        VERIFY_CONTAINS(banner(), "fills little of k-space");
        QTest::keyClick(find("traj-units"), Qt::Key_Home);
        QVERIFY(awaitOutcome());
        VERIFY_CONTAINS(banner(), "no warnings");
        QTRY_VERIFY(greyAt(find("imageCanvas"), 3, 3) < 10);
    }

    void aBrokenFileOrOptionIsExplainedAndTheWindowCarriesOn() {
        writeFile(scratch_.path("<b>&.h5"), "not a scan");
        window_->open(scratch_.path("<b>&.h5"), {});
        QVERIFY(awaitOutcome());
        VERIFY_CONTAINS(banner(), "&lt;b&gt;&amp;.h5: is not in a format");
        window_->open(clean_, {});
        QVERIFY(awaitOutcome());
        type("matrix", "64");
        VERIFY_CONTAINS(banner(), "is not a matrix");
        QVERIFY(!find("export")->isEnabled());
        QTRY_COMPARE(greyAt(find("imageCanvas"), 39, 35), 0);
        type("matrix", "32x32");
        QVERIFY(awaitOutcome());
        QVERIFY(find("export")->isEnabled());
    }

    void aVolumeIsSteppedThroughAndItsTrajectoryTurned() {
        ThreadPool pool(2);
        Observer observer;
        writeIsmrmrd(
            scratch_.path("3d.h5"),
            simulateScan(
                {.trajectory = {TrajectoryKind::Koosh}, .matrix = {24, 24, 24}, .fovMm = {240, 240, 240}, .coils = 1},
                pool, observer),
            "radial", Overwrite::No, observer);
        window_->open(scratch_.path("3d.h5"), {});
        QVERIFY(awaitOutcome());
        QTRY_VERIFY(greyAt(find("imageCanvas"), 32, 44) > 80);
        QTest::keyClick(find("Position"), Qt::Key_Home);
        QTRY_VERIFY(greyAt(find("imageCanvas"), 32, 44) < 20);
        QTest::keyClick(find("plane"), Qt::Key_End);
        QTest::keyClick(find("Position"), Qt::Key_End);
        VERIFY_CONTAINS(find<QLabel>("imageCaption")->text(), "position 23");

        const QImage before = onScreen(find("trajectoryCanvas"));
        drag(find("trajectoryCanvas"), {50, 10});
        QTRY_VERIFY(onScreen(find("trajectoryCanvas")) != before);
    }

    void aRunningJobCanBeReplacedCancelledOrClosed() {
        const Recipe slow = options("density=pipe encoded-matrix=6000x6000 matrix=64x64");
        window_->open(clean_, slow);
        QVERIFY(find("cancel")->isEnabled());
        QTest::mouseClick(find("cancel"), Qt::LeftButton);
        VERIFY_CONTAINS(banner(), "Cancelled");
        window_->open(clean_, slow);
        window_->open(clean_, options("matrix=48x48"));
        QVERIFY(awaitOutcome());
        QCOMPARE(outcomes_->size(), 1);
        VERIFY_CONTAINS(find<QTextBrowser>("scan")->toPlainText(), "48x48");
        window_->open(clean_, slow);
        QTest::qWait(100);
        QVERIFY(window_->close());
    }

    void thinningForSpeedLosesNoOffender() {
        CheckedTrajectory trajectory{makeTrajectory({TrajectoryKind::Golden, 2000, 256}, 128)};
        trajectory.states.resize(trajectory.points.size());
        for (std::size_t start = 0; start <= trajectory.points.size(); start += 256) {
            trajectory.runStart.push_back(start);
        }
        trajectory.points[257] = {-3.3, 1, 0};
        const TrajectorySketch sketch = sketchTrajectory(trajectory, false);
        VERIFY_BELOW(sketch.runsShown * 256, 100'001);
        QCOMPARE(sketch.outOfRange.markers, std::vector<Point>({{-3.3, 1, 0}}));
    }
};

int main(int argc, char** argv) {
    const QTemporaryDir home;
    qputenv("XDG_RUNTIME_DIR", home.path().toUtf8());
    qputenv("XDG_CONFIG_HOME", home.path().toUtf8());
    prepareForApplication();
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    QApplication application(argc, argv);
    setUpApplication(application);
    WindowTest test;
    return QTest::qExec(&test, argc, argv);
}

#include "window_test.moc"
