#pragma once

#include "tests/support/checks.hpp"
#include "ui/shell/application.hpp"
#include "ui/shell/main_window.hpp"

#include <QAbstractItemView>
#include <QAction>
#include <QApplication>
#include <QComboBox>
#include <QDockWidget>
#include <QFileDialog>
#include <QLabel>
#include <QLineEdit>
#include <QScreen>
#include <QTemporaryDir>

// Works the real window with the mouse and the keyboard, and looks at the screen.
namespace volute::test {

/// What is really on the screen: grabbing the widget would draw it afresh and hide a missing repaint.
inline QImage onScreen(const QWidget* widget) {
    const QPoint corner = widget->mapToGlobal(QPoint());
    return widget->screen()->grabWindow(0, corner.x(), corner.y(), widget->width(), widget->height()).toImage();
}

/// The smallest rectangle round the pixels of this colour.
inline QRect extentOf(const QWidget* widget, const QColor& colour) {
    const QImage picture = onScreen(widget);
    QRect extent;
    for (int y = 0; y < picture.height(); ++y) {
        for (int x = 0; x < picture.width(); ++x) {
            extent |= picture.pixel(x, y) == colour.rgb() ? QRect(x, y, 1, 1) : QRect();
        }
    }
    return extent;
}

inline void drag(QWidget* widget, const QPoint& from, const QPoint& to) {
    QTest::mousePress(widget, Qt::LeftButton, {}, from);
    QTest::mouseMove(widget, (from + to) / 2);
    QTest::mouseMove(widget, to);
    QTest::mouseRelease(widget, Qt::LeftButton, {}, to);
}

inline void drag(QWidget* widget, const QPoint& by) {
    drag(widget, widget->rect().center(), widget->rect().center() + by);
}

class Driver {
public:
    void showWindow() {
        window.reset();
        window = std::make_unique<ui::MainWindow>();
        window->setGeometry(0, 0, 1280, 800);
        window->show();
        QVERIFY(QTest::qWaitForWindowExposed(window.get()));
        window->activateWindow();
    }

    /// In the dialog that is open, or else in the window.
    template <class Widget = QWidget> [[nodiscard]] Widget* find(const QString& name) const {
        const QWidget* dialog = QApplication::activeModalWidget();
        auto* found = (dialog != nullptr ? dialog : window.get())->findChild<Widget*>(name);
        if (found == nullptr) {
            throw std::runtime_error("there is no widget named " + name.toStdString());
        }
        return found;
    }

    [[nodiscard]] QString textOf(const char* label) const { return find<QLabel>(label)->text(); }
    void click(const QString& name) const { QTest::mouseClick(find(name), Qt::LeftButton); }

    /// Until the job, and all that the panels then ask for, have been shown.
    [[nodiscard]] bool settles() const {
        ui::Document& document = window->document();
        int calm = 0;
        return QTest::qWaitFor(
            [&] {
                calm =
                    document.isBusy() || window->workspace().isOpening() || !document.worker().isIdle() ? 0 : calm + 1;
                return calm > 4;
            },
            120'000);
    }

    /// A dock behind another's tab is moved out of the window.
    [[nodiscard]] bool isSeen(const char* name) const {
        const QWidget* widget = find(name);
        return widget->isVisible() && window->rect().contains(widget->mapTo(window.get(), widget->rect().center()));
    }

    void trigger(const char* action) const { find<QAction>(action)->trigger(); }

    /// By its tab, or else from the View menu.
    void raise(const char* dock) const {
        auto* panel = find<QDockWidget>(dock);
        panel->isHidden() ? panel->toggleViewAction()->trigger() : panel->raise();
        QVERIFY(settles());
    }

    void type(const char* name, const QString& value) const {
        auto* field = qobject_cast<QLineEdit*>(find(name));
        field = field != nullptr ? field : find(name)->findChild<QLineEdit*>();
        field->selectAll();
        QTest::keyClick(field, Qt::Key_Delete);
        QTest::keyClicks(field, value);
        QTest::keyClick(field, Qt::Key_Return);
    }

    void choose(const char* name, const QString& item) const {
        auto* box = find<QComboBox>(name);
        const int index = box->findText(item, Qt::MatchStartsWith);
        QVERIFY2(index >= 0 && box->isVisible(), qPrintable(item));
        box->showPopup();
        QAbstractItemView* list = box->view();
        list->scrollTo(list->model()->index(index, 0));
        const QPoint place = list->visualRect(list->model()->index(index, 0)).center();
        QTest::mouseMove(list->viewport(), place);
        QTest::mouseClick(list->viewport(), Qt::LeftButton, {}, place);
        QCOMPARE(box->currentIndex(), index);
    }

    void answerFileDialog(const std::string& path) const {
        QTRY_VERIFY(qobject_cast<QFileDialog*>(QApplication::activeModalWidget()) != nullptr);
        auto* name = find<QLineEdit>("fileNameEdit");
        name->setText(QString::fromStdString(path));
        QTest::keyClick(name, Qt::Key_Return);
        QTRY_VERIFY(QApplication::activeModalWidget() == nullptr);
    }

    std::unique_ptr<ui::MainWindow> window;
};

/// Runs `work` in an application that has settings and a cache of its own.
template <class Work> int withApplication(int argc, char** argv, const Work& work) {
    const QTemporaryDir home;
    for (const char* variable : {"XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_CACHE_HOME", "XDG_DATA_HOME"}) {
        qputenv(variable, home.path().toUtf8());
    }
    ui::prepareForApplication();
    QApplication::setAttribute(Qt::AA_DontUseNativeDialogs);
    QApplication application(argc, argv);
    ui::setUpApplication(application);
    return work();
}

} // namespace volute::test
