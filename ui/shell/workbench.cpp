#include "ui/shell/workbench.hpp"

#include "ui/image/image_panel.hpp"
#include "ui/job/findings_panel.hpp"
#include "ui/job/network_panel.hpp"
#include "ui/job/options_panel.hpp"
#include "ui/job/stage_strip.hpp"
#include "ui/scan/readout_panel.hpp"
#include "ui/scan/scan_panel.hpp"
#include "ui/scan/signal_map_view.hpp"
#include "ui/scan/trajectory_panel.hpp"
#include "ui/widgets/banner.hpp"
#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QDockWidget>
#include <QScrollArea>
#include <QToolBar>

namespace volute::ui {

Workbench::Workbench(Document& document, QWidget* parent)
    : QMainWindow(parent, Qt::Widget), document_(document), banner_(new Banner), findings_(new FindingsPanel(document)),
      residuals_(new Plot(tr("iteration"), tr("Residual"), Plot::Scale::Logarithmic)) {
    setWindowFlags(Qt::Widget);
    auto* images = new ImagePanel(document);
    auto* trajectory = new TrajectoryPanel(document);
    auto* readout = new ReadoutPanel(document);
    auto* map = new SignalMapView(document);
    auto* network = new NetworkPanel(document);
    setMenuWidget(banner_);
    setCentralWidget(images);
    auto* scroller = new QScrollArea;
    scroller->setWidget(new OptionsPanel(document));
    scroller->setWidgetResizable(true);
    scroller->setFrameShape(QFrame::NoFrame);
    residuals_->setObjectName("residuals");
    residuals_->setPlaceholder(tr("An iterative method plots its residual here."));
    addPanel(Options, "optionsDock", tr("Options"), scroller);
    addPanel(ScanDetails, "scanDock", tr("Scan"), new ScanPanel(document));
    addPanel(Trajectory, "trajectoryDock", tr("Trajectory"), trajectory);
    addPanel(Findings, "findingsDock", tr("Findings"), findings_);
    addPanel(DataMap, "mapDock", tr("Data map"), map);
    addPanel(ReadoutPlots, "readoutDock", tr("Readout"), readout);
    addPanel(Convergence, "convergenceDock", tr("Convergence"), residuals_);
    addPanel(NetworkLayers, "networkDock", tr("Network"), network);
    views_ = {{tr("image view"), images->canvases()},
              {tr("trajectory"), trajectory->canvas()},
              {tr("readout"), readout},
              {tr("convergence"), residuals_},
              {tr("data map"), map},
              {tr("whole workbench"), this}};
    auto* stages = new QToolBar(tr("Stages"));
    stages->setObjectName("stagesBar");
    stages->setMovable(false);
    stages->addWidget(new StageStrip(document));
    addToolBar(Qt::BottomToolBarArea, stages);
    setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    tabifyDockWidget(docks_[Options], docks_[ScanDetails]);
    tabifyDockWidget(docks_[ReadoutPlots], docks_[Convergence]);
    tabifyDockWidget(docks_[Convergence], docks_[DataMap]);
    tabifyDockWidget(docks_[DataMap], docks_[NetworkLayers]);
    firstLayout_ = saveState();
    docks_[NetworkLayers]->hide();

    connect(banner_, &Banner::clicked, this, [this] {
        raisePanel(Findings);
        findings_->chooseFirst();
    });
    connect(findings_, &FindingsPanel::voxelChosen, images, &ImagePanel::showVoxel);
    connect(network, &NetworkPanel::maskRequested, images, &ImagePanel::showSupport);
    connect(network, &NetworkPanel::comparisonRequested, images, &ImagePanel::pinWavelet);
    connect(&document, &Document::outcomeChanged, this, [this] {
        const bool learned = document_.outcome()->support != nullptr;
        if (std::exchange(showsNetwork_, learned) != learned) {
            learned ? raisePanel(NetworkLayers) : docks_[NetworkLayers]->hide();
        }
    });
    connect(&document, &Document::problem, banner_, &Banner::showError);
    connect(&document, &Document::busyChanged, this, &Workbench::showState);
    connect(&document, &Document::outcomeChanged, this, &Workbench::showState);
    connect(&document, &Document::opened, residuals_, [this] { residuals_->setCurves({}); });
    connect(&document, &Document::selectionChanged, this, [this] {
        if (document_.selection() && !document_.isBusy()) {
            raisePanel(ReadoutPlots);
        }
    });
    connect(&document.worker(), &Worker::iterated, this, &Workbench::plotResidual);
}

void Workbench::addPanel(Panel panel, const char* name, const QString& title, QWidget* contents) {
    QDockWidget* dock = docks_[panel] = new QDockWidget(title, this);
    dock->setObjectName(name);
    dock->setWidget(contents);
    const Qt::DockWidgetArea side = panel == Trajectory ? Qt::RightDockWidgetArea : Qt::LeftDockWidgetArea;
    addDockWidget(panel >= Findings ? Qt::BottomDockWidgetArea : side, dock);
}

// Docks that are added a second time leave Qt's old tab bar lying over a panel, where it swallows clicks.
void Workbench::resetLayout() {
    restoreState(firstLayout_);
    docks_[NetworkLayers]->setVisible(showsNetwork_);
    docks_[Options]->raise();
    docks_[DataMap]->raise();
    const QSize whole = window()->size();
    const int rest = whole.width() - 285;
    resizeDocks({docks_[Options], docks_[Trajectory]}, {285, rest * 35 / 100}, Qt::Horizontal);
    resizeDocks({docks_[Findings], docks_[DataMap]}, {rest * 54 / 100, rest * 46 / 100}, Qt::Horizontal);
    resizeDocks({docks_[Findings]}, {whole.height() * 26 / 100}, Qt::Vertical);
}

QList<QAction*> Workbench::panelActions() const {
    QList<QAction*> actions;
    std::ranges::for_each(docks_, [&](const QDockWidget* dock) { actions << dock->toggleViewAction(); });
    return actions;
}

void Workbench::raisePanel(Panel panel) {
    docks_[panel]->show();
    docks_[panel]->raise();
}

void Workbench::showState() {
    const auto& outcome = document_.outcome();
    if (document_.isCurrent()) {
        banner_->showReport(outcome->report);
        if (!outcome->report.solver) {
            residuals_->setCurves({});
        }
    } else if (!document_.isBusy()) {
        banner_->showPlain(outcome && outcome->picture
                               ? tr("Cancelled. The image is still that of earlier options; Reconstruct starts again.")
                               : tr("Cancelled. Reconstruct starts again."));
    } else if (!outcome || !outcome->picture) {
        banner_->showPlain(tr("Reconstructing…"));
    }
}

void Workbench::plotResidual(const LiveIterate& iterate) {
    if (iterate.iteration == 1) {
        history_.clear();
        if (residuals_->curves().empty() && !docks_[Convergence]->isHidden()) {
            docks_[Convergence]->raise();
        }
    }
    history_.emplace_back(static_cast<double>(iterate.iteration), iterate.residual);
    residuals_->setCurves(
        {{history_, colours::accent, tr("%1 after %2").arg(iterate.residual, 0, 'g', 3).arg(iterate.iteration), true}});
}

} // namespace volute::ui
