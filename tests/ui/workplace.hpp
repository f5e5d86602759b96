#pragma once

#include "core/io/raw/ismrmrd/ismrmrd.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "tests/support/phantoms.hpp"
#include "tests/ui/driver.hpp"
#include "ui/image/plane_canvas.hpp"
#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QClipboard>
#include <QListWidget>
#include <QProcess>
#include <QSettings>
#include <QSlider>
#include <QTreeWidget>
#include <vtkNew.h>
#include <vtkStringOutputWindow.h>

namespace volute::test {

/// A fresh window for each case, and two scans to open in it.
struct Workplace : Driver {
    Workplace() {
        vtkOutputWindow::SetInstance(vtkMessages_);
        clean_ = written("clean.h5", standardScan(2));
        golden_ = written("it's golden.h5", goldenPhantom(30));
    }

    void begin() {
        QSettings("volute", "window").clear();
        QDir(qEnvironmentVariable("XDG_DATA_HOME") + "/volute/options").removeRecursively();
        QDir(qEnvironmentVariable("XDG_DATA_HOME") + "/volute/workspaces").removeRecursively();
        showWindow();
    }

    void end() {
        window.reset();
        QCOMPARE(QString::fromStdString(vtkMessages_->GetOutput()), "");
    }

    [[nodiscard]] QColor colourAt(int x, int y, const char* name = "imageCanvas") const {
        const auto* canvas = find<ui::PlaneCanvas>(name);
        return onScreen(canvas).pixelColor(canvas->placeOf({x, y}).toPoint());
    }
    [[nodiscard]] int greyAt(int x, int y, const char* name = "imageCanvas") const {
        return qGray(colourAt(x, y, name).rgb());
    }
    [[nodiscard]] const Image& image() const { return window->document().outcome()->picture->image; }
    [[nodiscard]] const std::vector<ui::Plot::Curve>& curvesOf(const char* name) const {
        return dynamic_cast<ui::Plot&>(*find(name)).curves();
    }

    bool opens(const std::string& path, const std::string& settings = {}) {
        window->open(path, options(settings));
        return settles();
    }

    [[nodiscard]] std::string written(const std::string& name, const Acquired& scan) const {
        writeRecords(scratch_.path(name), headerFor(scan.matrix), recordsOf(scan));
        return scratch_.path(name);
    }

    [[nodiscard]] std::string written(const std::string& name, const Simulation& simulation) const {
        Observer observer;
        writeIsmrmrd(scratch_.path(name), simulated(simulation), "radial", Overwrite::Yes, observer);
        return scratch_.path(name);
    }

    [[nodiscard]] const ui::PlaneCanvas& canvas(int index = 0) const {
        return *find<ui::PlaneCanvas>(index == 0 ? "imageCanvas" : QString("imageCanvas%1").arg(index));
    }

    /// With the chosen tool, round the pixels from one corner to the other.
    void dragOver(const QPoint& from, const QPoint& to, const QPoint& margin = {2, 2}) const {
        QVERIFY(settles());
        drag(find("imageCanvas"), canvas().placeOf(from).toPoint() - margin, canvas().placeOf(to).toPoint() + margin);
        QVERIFY(settles());
    }

    void clickItem(const char* name, const QString& start) const {
        auto* list = find<QListWidget>(name);
        QTest::mouseClick(list->viewport(), Qt::LeftButton, {},
                          list->visualItemRect(list->findItems(start, Qt::MatchStartsWith).at(0)).center());
    }

    /// The rows of the list of scans and results.
    [[nodiscard]] QString listed() const {
        QStringList rows;
        for (QTreeWidgetItemIterator item(find<QTreeWidget>("results")); *item != nullptr; ++item) {
            rows << (*item)->text(0).remove("⚠ ");
        }
        return rows.join(" | ");
    }

    enum class On : std::uint8_t { Name, Tick, Cross };
    void clickListed(const QString& start, On on = On::Name) const {
        auto* tree = find<QTreeWidget>("results");
        const QTreeWidgetItem* item =
            tree->findItems("(⚠ )?" + start + ".*", Qt::MatchRegularExpression | Qt::MatchRecursive).at(0);
        tree->scrollToItem(item);
        const QRect row = tree->visualItemRect(item);
        const std::array places{row.center().x(), row.left() + 10, tree->viewport()->width() - 10};
        QTest::mouseClick(tree->viewport(), Qt::LeftButton, {},
                          {places.at(static_cast<std::size_t>(on)), row.center().y()});
        QVERIFY(settles());
    }

    /// Keeps what the dialog said that it would write.
    void exportAs(const QString& what, const QString& format, const std::string& name) {
        click("export");
        choose("exportWhat", what);
        choose("format", format);
        promised_ = textOf("exportMessage");
        type("exportPath", QString::fromStdString(scratch_.path(name)));
        std::ignore = QTest::qWaitFor(
            [this] { return QApplication::activeModalWidget() == nullptr || find("write")->isEnabled(); }, 60'000);
    }

    [[nodiscard]] QString copiedCommand() const {
        click("copyCommand");
        return QApplication::clipboard()->text();
    }

    /// A file that the copied command line writes in a shell, given another output.
    [[nodiscard]] std::string resultOfCopiedCommand(const QString& output, const std::string& file) const {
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

    /// As [readout][sample][component], in radians.
    static void writeTrajectory(const std::string& path, const Acquired& scan) {
        writeNpyArray(path,
                      {{scan.readouts(), scan.samplesPerReadout, 2},
                       false,
                       [&](const auto& i) { return scan.points[i[0] * scan.samplesPerReadout + i[1]][i[2]]; }},
                      "<f8", false);
    }

    static void writeSamples(const std::string& path, Acquired scan) {
        writeNpyArray(path,
                      {{scan.coils(), scan.readouts(), scan.samplesPerReadout},
                       true,
                       [&](const auto& i) { return scan.at(i[1], i[0], i[2]); }},
                      "<c8", false);
    }

    [[nodiscard]] std::string volume(const std::string& name, double fovMm = 240) const {
        return written(name, {.trajectory = {TrajectoryKind::Koosh},
                              .matrix = {24, 24, 24},
                              .fovMm = {fovMm, fovMm, fovMm},
                              .coils = 3});
    }

    QString promised_;
    Scratch scratch_;
    std::string clean_;
    std::string golden_;
    vtkNew<vtkStringOutputWindow> vtkMessages_;
};

} // namespace volute::test
