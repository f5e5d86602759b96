// Times the window as a user feels it. Run it under Xvfb: see docs/performance.md.
#include "core/base/statistics.hpp"
#include "core/base/stopwatch.hpp"
#include "core/io/raw/ismrmrd/ismrmrd.hpp"
#include "tests/support/files.hpp"
#include "tests/support/phantoms.hpp"
#include "tests/ui/driver.hpp"
#include "ui/widgets/vtk_widget.hpp"

#include <QTimer>

#include <iostream>
#include <unistd.h>

namespace volute::test {
namespace {

class WindowSpeed : QObject, Driver {
public:
    int measure() {
        showWindow();
        QTimer heartbeat;
        connect(&heartbeat, &QTimer::timeout, this, [this] {
            longestPause_ =
                std::max(longestPause_, std::exchange(sinceBeat_, {}).milliseconds() - std::exchange(rendering_, 0));
        });
        heartbeat.start(2);
        for (const auto* view : window->findChildren<ui::VtkWidget*>()) {
            connect(view, &ui::VtkWidget::rendered, this, [this](double milliseconds) {
                rendering_ += milliseconds;
                longestRender_ = std::max(longestRender_, milliseconds);
            });
        }
        connect(&window->document().worker(), &ui::Worker::iterated, this,
                [this](const ui::LiveIterate& iterate) { iterates_ += iterate.picture ? 1 : 0; });

        opening(writeScan("flat.h5", {.trajectory = {TrajectoryKind::Golden}, .matrix = {256, 256, 1}, .noise = 0.02}),
                "256², 8 coils");
        tuning();
        opening(writeScan("long.h5", {.trajectory = {TrajectoryKind::Koosh, 80'000, 128},
                                      .matrix = {64, 64, 64},
                                      .fovMm = {240, 240, 240},
                                      .coils = 1,
                                      .faults = {Fault::OutOfRange}}),
                "10 million points");
        turning();
        openingMany();
        return 0;
    }

private:
    std::string writeScan(const char* name, const Simulation& simulation) {
        Observer observer;
        writeIsmrmrd(scratch_.path(name), simulated(simulation), "radial", Overwrite::No, observer);
        return scratch_.path(name);
    }

    template <class Condition> static double millisecondsUntil(const Stopwatch& watch, const Condition& condition) {
        while (!condition()) {
            QCoreApplication::processEvents(QEventLoop::WaitForMoreEvents);
        }
        QCoreApplication::processEvents();
        return watch.milliseconds();
    }

    [[nodiscard]] double millisecondsToOpen(const Stopwatch& watch) const {
        return millisecondsUntil(watch,
                                 [this] { return !window->workspace().isOpening() && window->document().isCurrent(); });
    }

    void printPause() {
        std::ignore = settles();
        QTest::qWait(500);
        std::cout << "  longest pause of the GUI thread: " << longestPause_ << " ms, and for one OpenGL frame "
                  << std::exchange(longestRender_, 0) << " ms\n";
    }

    void opening(const std::string& path, const char* title) {
        longestPause_ = 0;
        sinceBeat_ = {};
        const Stopwatch watch;
        window->open(path, options("device=cpu"));
        std::cout << title << "\n  first image: " << millisecondsToOpen(watch) << " ms\n";
        printPause();
    }

    void tuning() {
        ui::Document& document = window->document();
        choose("method", "wavelet");
        std::ignore = settles();
        longestPause_ = 0;
        std::vector<double> iterates;
        std::vector<double> cancels;
        for (int move = 0; move < 20; ++move) {
            const Stopwatch watch;
            // Always to a new value, since one that is known needs no iterate.
            QTest::keyClick(find("lambdaSlider"), Qt::Key_Left);
            iterates.push_back(millisecondsUntil(watch, [this, before = iterates_] { return iterates_ > before; }));
            QTest::qWait(7 * move);
            if (move % 2 == 1) {
                const Stopwatch cancelling;
                click("cancelJob");
                cancels.push_back(millisecondsUntil(cancelling, [&] { return document.worker().isIdle(); }));
            }
        }
        std::cout << "  new iterate: median " << median(iterates) << " ms, worst " << std::ranges::max(iterates)
                  << " ms\n"
                  << "  cancel: median " << median(cancels) << " ms, worst " << std::ranges::max(cancels) << " ms\n";
        for (int round = 1; round <= 10; ++round) {
            for (int change = 0; change < 200; ++change) {
                QTest::keyClick(find("lambdaSlider"), change % 20 < 10 ? Qt::Key_Left : Qt::Key_Right, {}, 10);
            }
            std::ignore = settles();
            printMemory(text("{} changes", 200 * round));
        }
        printPause();
    }

    static void printMemory(const std::string& after) {
        const QStringList pages = QString::fromStdString(readFile("/proc/self/statm")).split(' ');
        std::cout << "  resident after " << after << ": "
                  << (pages.at(1).toULong() * static_cast<std::size_t>(getpagesize()) >> 20U) << " MiB\n";
    }

    void openingMany() {
        while (!window->workspace().scans().empty()) {
            trigger("closeScan");
        }
        std::cout << "Scans of 256² with 8 coils, each opened, pinned, inspected and closed\n";
        std::vector<double> openings;
        for (int scan = 1; scan <= 50; ++scan) {
            const QString path = QString::fromStdString(scratch_.path(text("copy{}.h5", scan)));
            QFile::copy(scratch_.path("flat.h5").c_str(), path);
            const Stopwatch watch;
            window->open(path.toStdString(), std::nullopt);
            openings.push_back(millisecondsToOpen(watch));
            for (const char* step : {"pin", "trajectoryLayout", "diagnosisLayout"}) {
                std::ignore = settles();
                click(step);
            }
            trigger("closeScan");
            QFile::remove(path);
            if (scan % 10 == 0 && settles()) {
                printMemory(text("{} scans", scan));
            }
        }
        std::cout << "  finished image with the method auto: median " << median(openings) << " ms\n";
    }

    void turning() {
        click("diagnosisLayout");
        printPause();
        auto* canvas = find<ui::VtkWidget>("trajectoryCanvas");
        int frames = 0;
        const auto counting = connect(canvas, &ui::VtkWidget::rendered, this, [&] { ++frames; });
        const QPoint start = canvas->rect().center();
        QTest::mousePress(canvas, Qt::LeftButton, {}, start);
        const Stopwatch watch;
        for (int step = 1; step <= 60; ++step) {
            QTest::mouseMove(canvas, start + QPoint(2 * step, step));
            millisecondsUntil(watch, [&, before = frames] { return frames > before; });
        }
        std::cout << "  turning the trajectory: " << 60'000 / watch.milliseconds() << " frames a second\n";
        QTest::mouseRelease(canvas, Qt::LeftButton);
        disconnect(counting);
    }

    Scratch scratch_;
    Stopwatch sinceBeat_;
    double longestPause_ = 0;
    /// Since the last beat. The first frame of a view compiles its shaders.
    double rendering_ = 0;
    double longestRender_ = 0;
    int iterates_ = 0;
};

} // namespace
} // namespace volute::test

int main(int argc, char** argv) {
    try {
        return volute::test::withApplication(argc, argv, [] { return volute::test::WindowSpeed().measure(); });
    } catch (const std::exception& error) {
        std::cerr << error.what() << '\n';
        return 1;
    }
}
