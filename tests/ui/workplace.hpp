#pragma once

#include "core/io/raw/ismrmrd/ismrmrd.hpp"
#include "tests/support/files.hpp"
#include "tests/support/ismrmrd_fixture.hpp"
#include "tests/support/phantoms.hpp"
#include "tests/ui/driver.hpp"
#include "ui/image/plane_canvas.hpp"
#include "ui/widgets/plot.hpp"

#include <QListWidget>
#include <QSettings>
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

    void clickFinding(const QString& code) const {
        auto* list = find<QListWidget>("findings");
        QTest::mouseClick(list->viewport(), Qt::LeftButton, {},
                          list->visualItemRect(list->findItems(code, Qt::MatchExactly).at(0)).center());
    }

    Scratch scratch_;
    std::string clean_;
    std::string golden_;
    vtkNew<vtkStringOutputWindow> vtkMessages_;
};

} // namespace volute::test
