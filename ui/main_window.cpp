#include "ui/main_window.hpp"

#include "core/io/export_image.hpp"
#include "core/pipeline/reconstruct.hpp"
#include "ui/banner.hpp"
#include "ui/image_view.hpp"
#include "ui/options_panel.hpp"
#include "ui/report_panels.hpp"
#include "ui/trajectory_view.hpp"
#include "ui/worker.hpp"

#include <QDockWidget>
#include <QFileDialog>
#include <QMenuBar>
#include <QMessageBox>
#include <QProgressBar>
#include <QScrollArea>
#include <QSplitter>
#include <QStatusBar>
#include <QToolBar>
#include <QVBoxLayout>

namespace volute::ui {
namespace {

QDockWidget* addDock(QMainWindow& window, const QString& title, QWidget* contents, Qt::DockWidgetArea area) {
    auto* dock = new QDockWidget(title);
    dock->setObjectName(title);
    dock->setWidget(contents);
    dock->setFeatures(QDockWidget::DockWidgetMovable | QDockWidget::DockWidgetFloatable);
    window.addDockWidget(area, dock);
    return dock;
}

} // namespace

MainWindow::MainWindow(QWidget* parent)
    : QMainWindow(parent), worker_(new Worker(this)), banner_(new Banner), imageView_(new ImageView),
      trajectoryView_(new TrajectoryView), options_(new OptionsPanel), findings_(new FindingsPanel),
      scan_(new ScanPanel), progress_(new QProgressBar) {
    resize(1240, 780);
    buildPanels();
    buildActions();
    connect(options_, &OptionsPanel::changed, this, &MainWindow::reconstruct);
    connect(worker_, &Worker::finished, this, &MainWindow::showOutcome);
    connect(worker_, &Worker::progressed, this, [this](const QString& stage, double fraction) {
        progress_->setFormat(stage + " %p%");
        progress_->setValue(qRound(100 * fraction));
    });
    banner_->showPlain(tr("Open a scan: ISMRMRD, NPY, BART cfl or MAT."));
    setBusy(false);
}

void MainWindow::buildPanels() {
    auto* views = new QSplitter;
    views->addWidget(imageView_);
    views->addWidget(trajectoryView_);
    views->setChildrenCollapsible(false);
    views->setSizes({width(), width()});
    auto* centre = new QWidget;
    auto* layout = new QVBoxLayout(centre);
    layout->setContentsMargins(0, 0, 0, 0);
    layout->setSpacing(0);
    layout->addWidget(banner_);
    layout->addWidget(views, 1);
    setCentralWidget(centre);

    auto* scroller = new QScrollArea;
    scroller->setWidget(options_);
    scroller->setWidgetResizable(true);
    scroller->setFrameShape(QFrame::NoFrame);
    findings_->setObjectName("findings");
    scan_->setObjectName("scan");
    QDockWidget* options = addDock(*this, tr("Options"), scroller, Qt::LeftDockWidgetArea);
    QDockWidget* scan = addDock(*this, tr("Scan"), scan_, Qt::BottomDockWidgetArea);
    QDockWidget* findings = addDock(*this, tr("Findings"), findings_, Qt::BottomDockWidgetArea);
    resizeDocks({options}, {options_->sizeHint().width() + 20}, Qt::Horizontal);
    resizeDocks({scan, findings}, {width() * 2 / 5, width() * 3 / 5}, Qt::Horizontal);
    resizeDocks({findings}, {height() / 4}, Qt::Vertical);
    progress_->setMaximumWidth(240);
    statusBar()->addPermanentWidget(progress_);
}

void MainWindow::buildActions() {
    QMenu* menu = menuBar()->addMenu(tr("&File"));
    QToolBar* bar = addToolBar(tr("Actions"));
    bar->setMovable(false);
    bar->toggleViewAction()->setVisible(false);
    const auto add = [&](const char* name, const QString& title, const QKeySequence& keys, void (MainWindow::*slot)()) {
        QAction* action = menu->addAction(title, keys, this, slot);
        action->setToolTip(tr("%1 (%2)").arg(action->iconText(), keys.toString()));
        bar->addAction(action);
        bar->widgetForAction(action)->setObjectName(name);
        return action;
    };
    add("open", tr("&Open…"), QKeySequence::Open, &MainWindow::chooseScan);
    reconstructAction_ = add("reconstruct", tr("&Reconstruct"), Qt::Key_F5, &MainWindow::reconstruct);
    cancelAction_ = add("cancel", tr("&Cancel"), Qt::Key_Escape, &MainWindow::cancel);
    exportAction_ = add("export", tr("&Export…"), Qt::CTRL | Qt::Key_E, &MainWindow::chooseExport);
    menu->addSeparator();
    menu->addAction(tr("&Quit"), Qt::CTRL | Qt::Key_Q, this, &MainWindow::close);
}

void MainWindow::setBusy(bool busy) {
    progress_->setVisible(busy);
    progress_->setValue(0);
    reconstructAction_->setEnabled(!input_.empty());
    cancelAction_->setEnabled(busy);
    exportAction_->setEnabled(!busy && outcome_ && outcome_->image);
}

void MainWindow::open(const std::string& input, const Recipe& recipe) {
    input_ = input;
    options_->setRecipe(recipe);
    if (!input.empty()) {
        // "[*]" in a title is Qt's marker for unsaved changes, unless it is doubled.
        setWindowTitle(
            tr("%1 – Volute").arg(QFileInfo(QString::fromStdString(input)).fileName().replace("[*]", "[*][*]")));
        outcome_.reset();
        imageView_->setImage(nullptr, 1);
        trajectoryView_->setSketch(nullptr);
        findings_->clear();
        scan_->clear();
        reconstruct();
    }
}

void MainWindow::chooseScan() {
    auto* dialog = new QFileDialog(this, tr("Open a scan"), QFileInfo(QString::fromStdString(input_)).path(),
                                   tr("Scans (*.h5 *.hdf5 *.mrd *.dat *.npy *.npz *.cfl *.mat);;All files (*)"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::ExistingFile);
    // Another scan's trajectory or matrix would be wrong for this one, so the options start afresh.
    connect(dialog, &QFileDialog::fileSelected, this, [this](const QString& path) { open(path.toStdString(), {}); });
    dialog->open();
}

void MainWindow::reconstruct() {
    if (input_.empty()) {
        return;
    }
    try {
        worker_->start(input_, options_->recipe());
    } catch (const Error& error) {
        worker_->cancel();
        auto refused = std::make_shared<Outcome>();
        refused->report.error = error;
        showOutcome(refused);
        return;
    }
    if (!outcome_ || !outcome_->image) {
        banner_->showPlain(tr("Reconstructing…"));
    }
    statusBar()->showMessage(tr("Reconstructing…"));
    setBusy(true);
}

void MainWindow::cancel() {
    worker_->cancel();
    setBusy(false);
    if (outcome_ && outcome_->image) {
        statusBar()->showMessage(tr("Cancelled. The image is still that of the earlier options."));
    } else {
        statusBar()->clearMessage();
        banner_->showPlain(tr("Cancelled. Press Reconstruct to start again."));
    }
}

void MainWindow::showOutcome(const std::shared_ptr<const Outcome>& outcome) {
    outcome_ = outcome;
    const Report& report = outcome->report;
    banner_->showReport(report);
    findings_->showReport(report);
    scan_->showReport(report);
    options_->showResolved(report.recipe);
    imageView_->setImage(outcome->image, outcome->white);
    trajectoryView_->setSketch(outcome->image ? &outcome->sketch : nullptr);
    double milliseconds = 0;
    for (const Report::Stage& stage : report.stages) {
        milliseconds += stage.milliseconds;
    }
    statusBar()->showMessage(outcome->image ? tr("Reconstructed in %1 ms").arg(qRound(milliseconds)) : QString());
    setBusy(false);
    emit outcomeShown();
}

void MainWindow::chooseExport() {
    auto* dialog = new QFileDialog(this, tr("Export the image"));
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setAcceptMode(QFileDialog::AcceptSave);
    dialog->setNameFilters({tr("NIfTI (*.nii)"), tr("Compressed NIfTI (*.nii.gz)"),
                            tr("DICOM series, as a folder (*.dcm)"), tr("ISMRMRD images (*.h5)"), tr("NumPy (*.npy)"),
                            tr("BART (*.cfl)"), tr("Picture (*.png)")});
    dialog->setDefaultSuffix("nii");
    connect(dialog, &QFileDialog::filterSelected, dialog,
            [dialog](const QString& filter) { dialog->setDefaultSuffix(filter.section("*.", 1).chopped(1)); });
    connect(dialog, &QFileDialog::fileSelected, this, &MainWindow::exportTo);
    dialog->open();
}

void MainWindow::exportTo(const QString& path) {
    try {
        if (!outcome_ || !outcome_->image) {
            throw refusal("there is no image to export", "Reconstruct a scan first.");
        }
        requireDistinct(exportedFiles(path.toStdString()), outcome_->report.inputs);
        // The dialog has asked about this very file, if it exists.
        exportImage(path.toStdString(), *outcome_->image, QFileInfo(path).isFile() ? Overwrite::Yes : Overwrite::No);
        statusBar()->showMessage(tr("Exported %1").arg(path));
    } catch (...) {
        const Error error = currentError({});
        auto* box = new QMessageBox(QMessageBox::Critical, tr("Nothing was exported"),
                                    asHtml(error.what()) + "<br><br>" + asHtml(error.remedy()), QMessageBox::Ok, this);
        box->setTextFormat(Qt::RichText);
        box->setAttribute(Qt::WA_DeleteOnClose);
        box->open();
    }
}

} // namespace volute::ui
