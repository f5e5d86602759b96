#include "ui/shell/main_window.hpp"

#include "ui/dialogs/export_dialog.hpp"
#include "ui/dialogs/import_dialog.hpp"
#include "ui/image/image_panel.hpp"
#include "ui/image/image_toolbar.hpp"
#include "ui/job/results_panel.hpp"
#include "ui/shell/files.hpp"
#include "ui/shell/help.hpp"
#include "ui/shell/start_page.hpp"
#include "ui/shell/workbench.hpp"
#include "ui/widgets/banner.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QActionGroup>
#include <QApplication>
#include <QClipboard>
#include <QDropEvent>
#include <QFileInfo>
#include <QMenuBar>
#include <QMimeData>
#include <QProgressBar>
#include <QScreen>
#include <QSettings>
#include <QStackedWidget>
#include <QStatusBar>
#include <QToolBar>

namespace volute::ui {
namespace {

/// An ampersand would mark a shortcut.
QString asMenuText(QString plain) { return plain.replace('&', "&&"); }

} // namespace

MainWindow::MainWindow(QWidget* parent)
    : QMainWindow(parent), bar_(addToolBar(tr("Actions"))), problem_(new Banner("problem")), pages_(new QStackedWidget),
      start_(new StartPage(document().worker())), workbench_(new Workbench(scene_)),
      files_(std::make_unique<Files>(workspace_, *workbench_, scene_)), status_(new QLabel),
      progress_(new QProgressBar), resources_(new QLabel) {
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::NoContextMenu);
    pages_->addWidget(start_);
    pages_->addWidget(workbench_);
    problem_->hide();

    setCentralWidget(new QWidget);
    centralWidget()->setLayout(column({problem_, pages_}, 0));
    bar_->setMovable(false);
    bar_->setIconSize({16, 16});
    bar_->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    addFileMenu();
    addJobMenus();
    addViewMenus();
    buildStatusBar();
    resize(screen()->availableSize().boundedTo({1560, 1000}) - QSize(8, 40));
    restoreGeometry(windowSettings().value("geometry").toByteArray());
    rememberFile({});
    start_->offerEarlier(files_->earlier());
    QApplication::instance()->installEventFilter(this);

    Document* shown = &document();
    connect(start_, &StartPage::openRequested, files_.get(), &Files::chooseScan);
    connect(start_, &StartPage::fileChosen, files_.get(), &Files::open);
    connect(start_, &StartPage::exampleMade, this,
            [this](const QString& path, const Recipe& recipe) { workspace_.open(path.toStdString(), recipe); });
    connect(start_, &StartPage::simulating, this, [this] { status_->setText(tr("Simulating the scan…")); });
    connect(files_.get(), &Files::told, status_, &QLabel::setText);
    connect(files_.get(), &Files::resumed, this, &MainWindow::showScan);
    connect(workbench_, &Workbench::maximised, this,
            [this] { status_->setText(tr("F11 or Esc brings the other views back.")); });
    connect(workbench_, &Workbench::layoutChosen, this, &MainWindow::showState);
    connect(workbench_, &Workbench::importRequested, this, &MainWindow::showImport);
    connect(workbench_, &Workbench::exportRequested, this, &MainWindow::showExport);
    connect(workbench_, &Workbench::bundleRequested, files_.get(), &Files::saveBundle);
    connect(&workspace_, &Workspace::scanOpened, this, [this] {
        justOpened_ = true;
        showScan();
    });
    connect(shown, &Document::opened, this, &MainWindow::showScan);
    connect(shown, &Document::reportChanged, this, &MainWindow::showState);
    connect(shown, &Document::outcomeChanged, this, &MainWindow::offerImport);
    connect(shown, &Document::problem, this, [this](const Error& error) {
        problem_->showError(error, tr("Dismiss"));
        problem_->show();
    });
    connect(shown, &Document::accepted, problem_, &QWidget::hide);
    connect(shown, &Document::recipeChanged, problem_, &QWidget::hide);
    connect(problem_, &Banner::clicked, problem_, &QWidget::hide);
    showScan();
}

// The panels refer to the workspace, which would otherwise go before them.
MainWindow::~MainWindow() {
    QApplication::instance()->removeEventFilter(this);
    document().disconnect();
    qDeleteAll(findChildren<QDialog*>(Qt::FindDirectChildrenOnly));
    files_.reset();
    delete centralWidget();
}

QAction* MainWindow::add(QMenu* menu, const Command& command) {
    QAction* action = menu->addAction(command.title, command.keys, this, command.act);
    action->setObjectName(command.name);
    action->setToolTip(QString("%1 (%2)").arg(action->iconText(), command.keys.toString()));
    if (command.enabled) {
        actions_.emplace_back(action, command.enabled);
    }
    if (command.icon != nullptr) {
        action->setIcon(icon(command.icon));
        action->setIconText(command.brief.isEmpty() ? action->iconText() : command.brief);
        bar_->addAction(action);
        bar_->widgetForAction(action)->setObjectName(command.name);
    }
    return action;
}

void MainWindow::addFileMenu() {
    const auto isOpen = [this] { return !document().input().empty(); };
    QMenu* menu = menuBar()->addMenu(tr("&File"));
    add(menu, {"openFile", tr("&Open…"), QKeySequence::Open, [this] { files_->chooseScan(); }, {}, "open", tr("Open")});
    recent_ = menu->addMenu(tr("Open &recent"));
    add(menu, {"carryOptions",
               tr("Carry the options over to the &next scan"),
               {},
               [this] { workspace_.carriesOptions = !workspace_.carriesOptions; }})
        ->setCheckable(true);
    add(menu, {"closeScan", tr("&Close the scan"), Qt::CTRL | Qt::Key_W,
               [this] { workspace_.close(document().scan()); }, isOpen});
    add(menu, {"showStart", tr("Start page and e&xamples"), Qt::CTRL | Qt::Key_Home,
               [this, isOpen] { pages_->setCurrentIndex(isOpen() ? 1 - pages_->currentIndex() : 0); }});
    menu->addSeparator();
    add(menu, {"import", tr("&Import options…"), Qt::CTRL | Qt::Key_I, [this] { showImport(); }, isOpen, "import",
               tr("Import")});
    add(menu, {"export", tr("&Export…"), Qt::CTRL | Qt::Key_E, [this] { showExport(nullptr); },
               [this, isOpen] { return isOpen() && !document().isBusy(); }, "export", tr("Export")});
    menu->addSeparator();
    add(menu, {"openWorkspace", tr("Open a &workspace…"), Qt::CTRL | Qt::SHIFT | Qt::Key_O,
               [this] { files_->chooseWorkspace(); }});
    add(menu, {"saveWorkspace", tr("Save the wor&kspace…"), Qt::CTRL | Qt::SHIFT | Qt::Key_S,
               [this] { files_->saveWorkspace(); }, isOpen});
    QMenu* earlier = menu->addMenu(tr("Resu&me earlier work"));
    earlier->setEnabled(!files_->earlier().empty());
    for (const Autosave::Earlier& work : files_->earlier()) {
        const QString scans = fontMetrics().elidedText(work.scans.join(", "), Qt::ElideRight, 400);
        earlier->addAction(asMenuText(work.saved.toString("d MMM, hh:mm: ") + scans), this,
                           [this, path = QString::fromStdString(work.path)] { files_->open(path); });
    }
    menu->addSeparator();
    add(menu, {"loadRecipe", tr("&Load a recipe…"), Qt::CTRL | Qt::Key_L, [this] { files_->chooseRecipe(); }, isOpen});
    add(menu, {"saveRecipe", tr("&Save the recipe…"), QKeySequence::Save, [this] { files_->saveRecipe(); }, isOpen});
    add(menu, {"saveBundle", tr("Save a failure &bundle…"), Qt::CTRL | Qt::Key_B, [this] { files_->saveBundle(); },
               [this] { return document().isCurrent() && !document().outcome()->report.incidents.empty(); }});
    menu->addSeparator();
    add(menu, {"quit", tr("&Quit"), Qt::CTRL | Qt::Key_Q, [this] { close(); }});
}

void MainWindow::addJobMenus() {
    const auto isOpen = [this] { return !document().input().empty(); };
    const auto history = [this]() -> QUndoStack& { return document().scan()->history; };
    const auto copyCommand = [this] {
        QApplication::clipboard()->setText(QString::fromStdString(document().commandLine()));
        status_->setText(tr("Copied: %1").arg(QApplication::clipboard()->text()));
    };
    QMenu* menu = menuBar()->addMenu(tr("&Edit"));
    bar_->addSeparator();
    add(menu, {"undo", tr("&Undo"), QKeySequence::Undo, [history] { history().undo(); },
               [history] { return history().canUndo(); }, "undo"});
    add(menu, {"redo", tr("&Redo"), Qt::CTRL | Qt::SHIFT | Qt::Key_Z, [history] { history().redo(); },
               [history] { return history().canRedo(); }, "redo"});
    add(menu, {"resetOptions",
               tr("Reset &all options"),
               {},
               [this] { document().change(firstRecipe(), tr("Reset all options")); },
               isOpen});
    add(menu, {"copyCommand", tr("&Copy as command line"), Qt::CTRL | Qt::SHIFT | Qt::Key_C, copyCommand, isOpen,
               "command", tr("Copy command")});

    menu = menuBar()->addMenu(tr("&Job"));
    bar_->addSeparator();
    add(menu, {"reconstruct", tr("&Reconstruct from the file again"), Qt::Key_F5, [this] { document().reload(); },
               isOpen, "play", tr("Reconstruct")});
    add(menu, {"keepIterate", tr("Stop the solver, and &keep this iterate"), Qt::CTRL | Qt::Key_K,
               [this] { document().worker().keepIterate(); },
               [this] { return document().isBusy() && document().settledRecipe().method->iterates(); }, "keep",
               tr("Stop here")});
    add(menu, {"cancelJob", tr("&Cancel"), Qt::Key_Escape, [this] { document().cancel(); },
               [this] { return document().isBusy(); }, "cancel"});
    menu->addSeparator();
    menu->addActions(workbench_->results().actions());
}

void MainWindow::addViewMenus() {
    menuBar()->addMenu(tr("&Image"))->addActions(workbench_->images().toolbar()->actions());

    QMenu* menu = menuBar()->addMenu(tr("&View"));
    auto* gap = new QWidget;
    gap->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    bar_->addWidget(gap);
    auto* layouts = new QActionGroup(this);
    for (const auto& [name, title, symbol] : {std::tuple("imageLayout", tr("Image"), "image"),
                                              {"trajectoryLayout", tr("Trajectory"), "scan"},
                                              {"diagnosisLayout", tr("Diagnosis"), "note"}}) {
        const auto index = static_cast<int>(layouts->actions().size());
        const auto choose = [this, index] { workbench_->chooseLayout(static_cast<Layout>(index)); };
        layouts
            ->addAction(add(menu, {name, tr("%1 layout").arg(title), Qt::CTRL | static_cast<Qt::Key>(Qt::Key_1 + index),
                                   choose, [this] { return !document().input().empty(); }, symbol, title}))
            ->setCheckable(true);
    }
    layouts->actions().front()->setChecked(true);
    connect(workbench_, &Workbench::layoutChosen, this,
            [this, layouts] { layouts->actions().at(static_cast<int>(workbench_->chosenLayout()))->setChecked(true); });
    add(menu, {"maximise", tr("&Maximise the view under the mouse, or go back"), Qt::Key_F11,
               [this] { workbench_->toggleMaximised(QApplication::widgetAt(QCursor::pos())); }});
    add(menu, {"resetLayout", tr("&Reset this layout"), {}, [this] { workbench_->resetLayout(); }});
    menu->addSeparator();
    menu->addActions(workbench_->panelActions());

    menu = menuBar()->addMenu(tr("&Help"));
    add(menu, {"manual", tr("&Using the window"), Qt::Key_F1, [this] { showManual(this); }});
    add(menu, {"shortcuts", tr("&Shortcuts"), Qt::SHIFT | Qt::Key_F1, [this] { showShortcuts(*menuBar(), this); }});
    add(menu, {"about", tr("&About Volute"), {}, [this] { showAbout(this); }});
}

void MainWindow::buildStatusBar() {
    status_->setObjectName("status");
    status_->setTextFormat(Qt::PlainText);
    status_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    progress_->setFixedSize(220, 15);
    progress_->hide();
    resources_->setObjectName("resources");
    resources_->setContentsMargins(0, 0, 6, 0);
    resources_->setTextFormat(Qt::PlainText);
    statusBar()->addWidget(status_, 1);
    statusBar()->addPermanentWidget(progress_);
    statusBar()->addPermanentWidget(resources_);
    statusBar()->setSizeGripEnabled(false);
    // Thumbnails and results beside the image are made while the document is not busy.
    idle_.setInterval(100);
    connect(&idle_, &QTimer::timeout, this, [this] {
        if (document().worker().isIdle()) {
            progress_->hide();
            idle_.stop();
        }
    });
    connect(&document().worker(), &Worker::progressed, progress_, [this](const QString& stage, double fraction) {
        progress_->setFormat(stage + " %p%");
        progress_->setValue(qRound(100 * fraction));
        progress_->show();
        idle_.start();
    });
}

void MainWindow::showScan() {
    const bool isOpen = !document().input().empty();
    // "[*]" in a title is Qt's marker for unsaved changes, unless it is doubled.
    setWindowTitle(isOpen ? tr("%1 – Volute").arg(document().scan()->fileName().replace("[*]", "[*][*]"))
                          : tr("Volute"));
    pages_->setCurrentIndex(isOpen ? 1 : 0);
    connect(&document().scan()->history, &QUndoStack::indexChanged, this, &MainWindow::showState,
            static_cast<Qt::ConnectionType>(Qt::QueuedConnection | Qt::UniqueConnection));
    showState();
}

void MainWindow::showState() {
    std::ranges::for_each(actions_, [](const auto& entry) { entry.first->setEnabled(entry.second()); });
    if (!document().hasImage()) {
        status_->clear();
        status_->setToolTip({});
        return;
    }
    const Report& report = document().outcome()->report;
    double milliseconds = 0;
    std::ranges::for_each(report.stages, [&](const Report::Stage& stage) { milliseconds += stage.milliseconds; });
    const QString solver =
        report.solver && report.solver->solves > 0 ? asText(": " + describe(*report.solver)) : QString();
    status_->setText(tr("Reconstructed in %1 ms").arg(qRound(milliseconds)) + solver.section(';', 0, 0));
    status_->setToolTip(solver.isEmpty() ? solver : "<p>" + solver.mid(2).toHtmlEscaped());
    const DeviceInfo device = report.device.value_or(DeviceInfo{});
    resources_->setText(tr("%1 (%2)").arg(asText(device.backend).toUpper(), asText(device.instructionSet)));
}

void MainWindow::open(const std::string& input, const std::optional<Recipe>& recipe) {
    files_->waiting = recipe;
    if (!input.empty()) {
        files_->open(QString::fromStdString(input));
    }
}

void MainWindow::rememberFile(const QString& path) {
    constexpr qsizetype mostRecent = 10;
    QStringList paths = windowSettings().value("recent").toStringList();
    if (!path.isEmpty()) {
        paths.removeAll(path);
        paths.prepend(path);
        windowSettings().setValue("recent", paths = paths.mid(0, mostRecent));
    }
    start_->setRecentFiles(paths);
    std::ranges::for_each(recent_->actions(), [this](QAction* action) {
        recent_->removeAction(action);
        action->deleteLater();
    });
    recent_->setEnabled(!paths.empty());
    for (const QString& recent : paths) {
        recent_->addAction(asMenuText(recent), this, [this, recent] { files_->open(recent); });
    }
}

/// For a file that was just opened, if it cannot be read until an option says how.
void MainWindow::offerImport() {
    if (!std::exchange(justOpened_, false)) {
        return;
    }
    const Outcome& outcome = *document().outcome();
    const Report& report = outcome.report;
    const bool optionsHelp = report.error && mentionsOption(report.error->remedy().text);
    if (!report.error || report.scan || optionsHelp) {
        rememberFile(QString::fromStdString(outcome.input));
    }
    if (optionsHelp && !report.image && outcome.lack == Lack::Nothing && report.failedStage != nameOf(Stage::Device)) {
        showImport();
    }
}

void MainWindow::showImport() {
    auto* dialog = new ImportDialog(document().input(), document().recipe(), this);
    connect(dialog, &QDialog::accepted, this, [this, dialog] {
        dialog->input() == document().input() ? document().change(dialog->recipe(), tr("Import options"))
                                              : workspace_.open(dialog->input(), dialog->recipe());
    });
    dialog->open();
}

void MainWindow::showExport(const QWidget* view) {
    std::vector<Exportable> offered = exportablesOf(scene_);
    std::ranges::move(workbench_->exportables(), std::back_inserter(offered));
    const auto own = view != nullptr ? std::ranges::find(offered, view, &Exportable::view) : offered.end();
    const auto first = static_cast<std::size_t>(own != offered.end() ? own - offered.begin() : 0);
    auto* dialog = new ExportDialog(scene_, workbench_->images(), std::move(offered), first, this);
    connect(dialog, &ExportDialog::exported, this,
            [this](const QString& path) { status_->setText(tr("Exported %1").arg(path)); });
    dialog->open();
}

// A text field would take these keys for moving its cursor. It keeps those that undo its own typing.
bool MainWindow::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() != QEvent::ShortcutOverride) {
        return QMainWindow::eventFilter(watched, event);
    }
    const QKeyCombination keys = static_cast<QKeyEvent*>(event)->keyCombination();
    return keys.keyboardModifiers().testFlag(Qt::ControlModifier) && keys.key() != Qt::Key_Z &&
           std::ranges::count(findChildren<QAction*>(), QKeySequence(keys), &QAction::shortcut) > 0;
}

// While a job runs, Escape is the key that cancels it, and does not come here.
void MainWindow::keyPressEvent(QKeyEvent* event) {
    event->key() == Qt::Key_Escape ? workbench_->chooseLayout(workbench_->chosenLayout())
                                   : QMainWindow::keyPressEvent(event);
}

void MainWindow::closeEvent(QCloseEvent* event) {
    document().worker().cancel();
    files_->keepWork();
    windowSettings().setValue("geometry", saveGeometry());
    workbench_->storeLayouts();
    QMainWindow::closeEvent(event);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    const QList<QUrl> urls = event->mimeData()->urls();
    event->setAccepted(!urls.empty() && std::ranges::all_of(urls, &QUrl::isLocalFile));
}

void MainWindow::dropEvent(QDropEvent* event) {
    std::ranges::for_each(event->mimeData()->urls(), [this](const QUrl& url) { files_->open(url.toLocalFile()); });
    event->acceptProposedAction();
}

} // namespace volute::ui
