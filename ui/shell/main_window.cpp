#include "ui/shell/main_window.hpp"

#include "core/bundle/bundle.hpp"
#include "core/io/formats.hpp"
#include "core/pipeline/stages/reading.hpp"
#include "core/recipe/option.hpp"
#include "core/recipe/recipe_file.hpp"
#include "ui/dialogs/export_dialog.hpp"
#include "ui/dialogs/import_dialog.hpp"
#include "ui/job/findings_panel.hpp"
#include "ui/shell/start_page.hpp"
#include "ui/shell/workbench.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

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

/// Of the stored layout. One of another version is passed over.
constexpr int layoutVersion = 1;

QSettings settings() { return QSettings("volute", "window"); }

} // namespace

MainWindow::MainWindow(QWidget* parent)
    : QMainWindow(parent), pages_(new QStackedWidget), start_(new StartPage(document_.worker())),
      workbench_(new Workbench(document_)), progress_(new QProgressBar), resources_(new QLabel) {
    setAcceptDrops(true);
    setContextMenuPolicy(Qt::NoContextMenu);
    pages_->addWidget(start_);
    pages_->addWidget(workbench_);
    setCentralWidget(pages_);
    buildActions();
    buildStatusBar();
    resize(screen()->availableSize().boundedTo({1560, 1000}) - QSize(8, 40));
    restoreGeometry(settings().value("geometry").toByteArray());
    rememberFile({});

    connect(start_, &StartPage::openRequested, this, &MainWindow::chooseScan);
    connect(start_, &StartPage::fileChosen, this, &MainWindow::openFile);
    connect(start_, &StartPage::simulating, this, [this] { statusBar()->showMessage(tr("Simulating the scan…")); });
    connect(workbench_->findings(), &FindingsPanel::importRequested, this, &MainWindow::showImport);
    connect(workbench_->findings(), &FindingsPanel::bundleRequested, this, &MainWindow::saveBundle);
    connect(&document_, &Document::busyChanged, this, &MainWindow::showState);
    connect(&document_, &Document::inspectionChanged, this, &MainWindow::showState);
    connect(&document_, &Document::outcomeChanged, this, &MainWindow::offerImport);
    connect(&document_, &Document::problem, this,
            [this](const Error& error) { statusBar()->showMessage(asText(error.what())); });
    showState();
}

// The panels refer to the document, which would otherwise go before them.
MainWindow::~MainWindow() {
    document_.disconnect();
    qDeleteAll(findChildren<QDialog*>(Qt::FindDirectChildrenOnly));
    delete pages_;
}

void MainWindow::buildActions() {
    QToolBar* bar = addToolBar(tr("Actions"));
    bar->setMovable(false);
    bar->setIconSize({18, 18});
    bar->setToolButtonStyle(Qt::ToolButtonTextBesideIcon);
    QMenu* menu = nullptr;
    // One with an icon is in the toolbar too.
    const auto add = [&](const char* name, const char* iconName, const QString& title, const QKeySequence& keys,
                         const std::function<void()>& act, const std::function<bool()>& enabled) {
        QAction* action = menu->addAction(title, keys, this, act);
        action->setObjectName(name);
        action->setToolTip(tr("%1 (%2)").arg(action->iconText(), keys.toString()));
        actions_.emplace_back(action, enabled);
        if (iconName != nullptr) {
            action->setIcon(icon(iconName));
            bar->addAction(action);
            bar->widgetForAction(action)->setObjectName(name);
        }
    };
    const auto always = [] { return true; };
    const auto isOpen = [this] { return !document_.input().empty(); };
    const auto isBusy = [this] { return document_.isBusy(); };
    QUndoStack& history = document_.history();

    menu = menuBar()->addMenu(tr("&File"));
    add("openFile", "open", tr("&Open…"), QKeySequence::Open, [this] { chooseScan(); }, always);
    recent_ = menu->addMenu(tr("Open &recent"));
    add(
        "showStart", nullptr, tr("Start page and e&xamples"), Qt::CTRL | Qt::Key_Home,
        [this] { pages_->setCurrentIndex(document_.input().empty() ? 0 : 1 - pages_->currentIndex()); }, always);
    add("import", "import", tr("&Import options…"), Qt::CTRL | Qt::Key_I, [this] { showImport(); }, isOpen);
    add(
        "export", "export", tr("&Export…"), Qt::CTRL | Qt::Key_E, [this] { showExport(); },
        [=] { return isOpen() && !isBusy(); });
    menu->addSeparator();
    add(
        "loadRecipe", nullptr, tr("&Load a recipe…"), Qt::CTRL | Qt::Key_L,
        [this] {
            chooseFile(this, tr("Load a recipe"), folder(), tr("Recipes (*.toml);;All files (*)"), {},
                       [this](const QString& path) { loadRecipeFrom(path); });
        },
        isOpen);
    add("saveRecipe", nullptr, tr("&Save the recipe…"), QKeySequence::Save, [this] { saveRecipe(); }, isOpen);
    add(
        "saveBundle", nullptr, tr("Save a failure &bundle…"), Qt::CTRL | Qt::Key_B, [this] { saveBundle(); },
        [this] { return document_.isCurrent() && !document_.outcome()->report.incidents.empty(); });
    menu->addSeparator();
    add("quit", nullptr, tr("&Quit"), Qt::CTRL | Qt::Key_Q, [this] { close(); }, always);

    menu = menuBar()->addMenu(tr("&Edit"));
    bar->addSeparator();
    add(
        "undo", "undo", tr("&Undo"), QKeySequence::Undo, [&history] { history.undo(); },
        [&history] { return history.canUndo(); });
    add(
        "redo", "redo", tr("&Redo"), Qt::CTRL | Qt::SHIFT | Qt::Key_Z, [&history] { history.redo(); },
        [&history] { return history.canRedo(); });
    add(
        "copyCommand", "command", tr("&Copy as command line"), Qt::CTRL | Qt::SHIFT | Qt::Key_C,
        [this] { copyCommandLine(); }, isOpen);
    connect(&history, &QUndoStack::indexChanged, pages_, [this] { showState(); });

    menu = menuBar()->addMenu(tr("&Job"));
    bar->addSeparator();
    add("reconstruct", "play", tr("&Reconstruct"), Qt::Key_F5, [this] { document_.reload(); }, isOpen);
    add(
        "keepIterate", "keep", tr("&Keep this one"), Qt::CTRL | Qt::Key_K, [this] { document_.worker().keepIterate(); },
        [=, this] { return isBusy() && document_.recipe().method->iterates(); });
    add("cancelJob", "cancel", tr("&Cancel"), Qt::Key_Escape, [this] { document_.cancel(); }, isBusy);

    menu = menuBar()->addMenu(tr("&View"));
    menu->addActions(workbench_->panelActions());
    menu->addSeparator();
    add("resetLayout", nullptr, tr("&Reset the layout"), {}, [this] { workbench_->resetLayout(); }, always);
}

void MainWindow::buildStatusBar() {
    progress_->setMaximumSize(220, 16);
    resources_->setObjectName("resources");
    resources_->setContentsMargins(0, 0, 6, 0);
    resources_->setTextFormat(Qt::PlainText);
    statusBar()->addPermanentWidget(progress_);
    statusBar()->addPermanentWidget(resources_);
    statusBar()->setSizeGripEnabled(false);
    connect(&document_.worker(), &Worker::progressed, progress_, [this](const QString& stage, double fraction) {
        progress_->setFormat(stage + " %p%");
        progress_->setValue(qRound(100 * fraction));
    });
}

void MainWindow::showState() {
    std::ranges::for_each(actions_, [](const auto& entry) { entry.first->setEnabled(entry.second()); });
    progress_->setVisible(document_.isBusy());
    if (!document_.isCurrent()) {
        statusBar()->showMessage(document_.isBusy() ? tr("Reconstructing…") : QString());
        return;
    }
    progress_->setValue(0);
    const Report& report = document_.outcome()->report;
    double milliseconds = 0;
    std::ranges::for_each(report.stages, [&](const Report::Stage& stage) { milliseconds += stage.milliseconds; });
    const bool solved = report.solver && report.solver->solves > 0;
    statusBar()->showMessage(report.error ? QString()
                                          : tr("Reconstructed in %1 ms").arg(qRound(milliseconds)) +
                                                (solved ? asText(": " + describe(*report.solver)) : QString()));
    const DeviceInfo device = report.device.value_or(DeviceInfo{});
    resources_->setText(report.memory ? tr("%1 (%2), memory %3")
                                            .arg(asText(device.backend).toUpper(), asText(device.instructionSet),
                                                 asText(describe(*report.memory)).section(';', 0, 0))
                                      : QString());
    resources_->setToolTip(tr("The device, and the forecast of memory beside its budget"));
}

void MainWindow::open(const std::string& input, const Recipe& recipe) {
    waiting_ = input.empty() ? recipe : Recipe{};
    if (input.empty()) {
        return;
    }
    const QFileInfo file(QString::fromStdString(input));
    // "[*]" in a title is Qt's marker for unsaved changes, unless it is doubled.
    setWindowTitle(tr("%1 – Volute").arg(file.fileName().replace("[*]", "[*][*]")));
    justOpened_ = true;
    document_.open(input, recipe);
    pages_->setCurrentWidget(workbench_);
    if (!std::exchange(laidOut_, true) &&
        !workbench_->restoreState(settings().value("layout").toByteArray(), layoutVersion)) {
        workbench_->resetLayout();
    }
    rememberFile(file.absoluteFilePath());
}

// Another scan's trajectory or matrix would be wrong for this one, so the options start afresh.
void MainWindow::openFile(const QString& path, const QStringList& settings) {
    Recipe recipe = waiting_;
    for (const QString& setting : settings) {
        recipeOption(setting.section('=', 0, 0).toStdString()).set(recipe, setting.section('=', 1).toStdString());
    }
    open(path.toStdString(), recipe);
}

void MainWindow::rememberFile(const QString& path) {
    constexpr qsizetype mostRecent = 10;
    QStringList paths = settings().value("recent").toStringList();
    if (!path.isEmpty()) {
        paths.removeAll(path);
        paths.prepend(path);
        settings().setValue("recent", paths = paths.mid(0, mostRecent));
    }
    start_->setRecentFiles(paths);
    std::ranges::for_each(recent_->actions(), [this](QAction* action) {
        recent_->removeAction(action);
        action->deleteLater();
    });
    recent_->setEnabled(!paths.empty());
    for (const QString& recent : paths) {
        recent_->addAction(QString(recent).replace('&', "&&"), this, [this, recent] { openFile(recent); });
    }
}

QString MainWindow::folder() const { return QFileInfo(QString::fromStdString(document_.input())).path(); }

void MainWindow::chooseScan() {
    chooseFile(this, tr("Open a scan"), folder(),
               tr("Scans (*.%1 acqp);;All files (*)").arg(asText(join(scanFormatEndings(), " *."))), {},
               [this](const QString& path) { openFile(path); });
}

/// For a file that was just opened, if it leaves a choice and has no header to settle it.
void MainWindow::offerImport() {
    if (!std::exchange(justOpened_, false)) {
        return;
    }
    const Report& report = document_.outcome()->report;
    const bool hasHeader = report.scan && report.scan->hasHeader;
    const bool guessed = std::ranges::any_of(report.findings.all(),
                                             [](const Finding& finding) { return finding.code.ends_with("-guessed"); });
    // The device has nothing to do with how a file is read.
    const auto setsDevice = [](const Fix& fix) {
        return std::ranges::any_of(fix.options, [](const auto& option) { return option.first == "device"; });
    };
    const bool optionsHelp = report.error && !report.image && mentionsOption(report.error->remedy().text) &&
                             std::ranges::none_of(report.error->remedy().fixes, setsDevice);
    if ((guessed && !hasHeader) || optionsHelp) {
        showImport();
    }
}

void MainWindow::showImport() {
    auto* dialog = new ImportDialog(document_.input(), document_.recipe(), this);
    connect(dialog, &QDialog::accepted, this, [this, dialog] {
        if (dialog->input() == document_.input()) {
            document_.change(dialog->recipe(), tr("Import options"));
        } else {
            document_.open(dialog->input(), dialog->recipe());
        }
    });
    dialog->open();
}

void MainWindow::showExport() {
    auto* dialog = new ExportDialog(document_, workbench_->views(), this);
    connect(dialog, &ExportDialog::exported, this,
            [this](const QString& path) { statusBar()->showMessage(tr("Exported %1").arg(path)); });
    dialog->open();
}

void MainWindow::loadRecipeFrom(const QString& path) {
    document_.worker().aside(
        this, [file = path.toStdString()] { return loadRecipe(file); },
        [this](const Recipe& recipe) { document_.change(recipe, tr("Load a recipe")); });
}

void MainWindow::saveRecipe() {
    chooseFile(this, tr("Save the recipe"), folder(), tr("Recipes (*.toml)"), "toml", [this](const QString& path) {
        const auto write = [path, recipe = document_.recipe(), input = document_.input()] {
            requireDistinct({path.toStdString()}, inputFiles(input, recipe));
            writeTextFile(path.toStdString(), recipeText(path.toStdString(), recipe), Overwrite::Yes);
            return tr("Saved %1").arg(path);
        };
        document_.worker().aside(this, write, [this](const QString& message) { statusBar()->showMessage(message); });
    });
}

void MainWindow::saveBundle() {
    chooseFile(this, tr("Save a failure bundle"), folder(), tr("Bundles (*.h5)"), "h5",
               [this, outcome = document_.outcome(), input = document_.input()](const QString& path) {
                   const auto write = [path, outcome, input] {
                       requireDistinct({path.toStdString()}, outcome->report.inputs);
                       Findings unseen;
                       Observer observer;
                       Outputs outputs(Overwrite::Yes);
                       captureJob(path.toStdString(), readScan(input, outcome->recipe, unseen, observer),
                                  outcome->recipe, outcome->report,
                                  outcome->picture ? &outcome->picture->image : nullptr, outputs, observer);
                       outputs.commit();
                       return tr("Saved %1, which `volute replay` runs again").arg(path);
                   };
                   document_.worker().aside(this, write,
                                            [this](const QString& message) { statusBar()->showMessage(message); });
               });
}

void MainWindow::copyCommandLine() {
    const QString line = QString::fromStdString(document_.commandLine());
    QApplication::clipboard()->setText(line);
    statusBar()->showMessage(tr("Copied: %1").arg(line));
}

void MainWindow::closeEvent(QCloseEvent* event) {
    document_.worker().cancel();
    settings().setValue("geometry", saveGeometry());
    if (laidOut_) {
        settings().setValue("layout", workbench_->saveState(layoutVersion));
    }
    QMainWindow::closeEvent(event);
}

void MainWindow::dragEnterEvent(QDragEnterEvent* event) {
    const QList<QUrl> urls = event->mimeData()->urls();
    event->setAccepted(urls.size() == 1 && urls.front().isLocalFile());
}

void MainWindow::dropEvent(QDropEvent* event) {
    const QString path = event->mimeData()->urls().front().toLocalFile();
    path.endsWith(".toml") && !document_.input().empty() ? loadRecipeFrom(path) : openFile(path);
    event->acceptProposedAction();
}

} // namespace volute::ui
