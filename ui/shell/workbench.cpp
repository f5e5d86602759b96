#include "ui/shell/workbench.hpp"

#include "ui/image/display_panel.hpp"
#include "ui/image/image_panel.hpp"
#include "ui/image/image_toolbar.hpp"
#include "ui/image/measures_panel.hpp"
#include "ui/job/findings_panel.hpp"
#include "ui/job/network_panel.hpp"
#include "ui/job/options_panel.hpp"
#include "ui/job/results_panel.hpp"
#include "ui/job/stage_strip.hpp"
#include "ui/job/trajectory_chooser.hpp"
#include "ui/job/verdict_banner.hpp"
#include "ui/scan/gating_panel.hpp"
#include "ui/scan/gradient_panel.hpp"
#include "ui/scan/misfit_plot.hpp"
#include "ui/scan/readout_panel.hpp"
#include "ui/scan/samples_panel.hpp"
#include "ui/scan/scan_panel.hpp"
#include "ui/scan/signal_map_view.hpp"
#include "ui/scan/spread_panel.hpp"
#include "ui/scan/trajectory_panel.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QApplication>
#include <QClipboard>
#include <QContextMenuEvent>
#include <QDockWidget>
#include <QMenu>
#include <QScrollArea>
#include <QSettings>
#include <QStackedWidget>
#include <QToolBar>

namespace volute::ui {
namespace {

/// Of the stored layouts. One of another version is passed over.
constexpr int layoutVersion = 2;
constexpr int sideWidth = 276;
constexpr int lowPanelHeight = 150;

QString keyOf(Layout layout) { return "layouts/" + asText(nameOf(layout)); }

QScrollArea* scrolled(QWidget* contents) {
    auto* scroller = new QScrollArea;
    scroller->setWidget(contents);
    scroller->setWidgetResizable(true);
    scroller->setFrameShape(QFrame::NoFrame);
    scroller->setHorizontalScrollBarPolicy(Qt::ScrollBarAlwaysOff);
    scroller->setMinimumWidth(sideWidth - 10);
    return scroller;
}

} // namespace

Workbench::Workbench(Scene& scene, QWidget* parent)
    : QMainWindow(parent, Qt::Widget), scene_(scene), document_(scene.document()), centre_(new QStackedWidget),
      images_(new ImagePanel(scene)), results_(new ResultsPanel(scene.workspace())),
      findings_(new FindingsPanel(document_)), measures_(new MeasuresPanel(scene)),
      residuals_(new Plot("residuals", tr("iteration"), tr("Residual"), Plot::Scale::Logarithmic)) {
    setWindowFlags(Qt::Widget);
    // In place of the panels' own sum, which would widen the window for good while layouts change.
    setMinimumSize(900, 500);
    setDockOptions(AllowNestedDocks | AllowTabbedDocks);
    auto* banner = new VerdictBanner(scene.workspace());
    auto* chooser = new TrajectoryChooser(document_);
    setMenuWidget(banner);
    centre_->addWidget(images_);
    centre_->addWidget(chooser);
    setCentralWidget(centre_);
    residuals_->setPlaceholder(tr("An iterative method plots its residual here."));
    auto* stages = new QToolBar(tr("Stages"));
    stages->setObjectName("stagesBar");
    stages->setMovable(false);
    stages->addWidget(new StageStrip(document_));
    addToolBar(Qt::BottomToolBarArea, stages);
    addPanels();

    connect(banner, &Banner::clicked, this, [this] {
        if (layout_ == Layout::Image && centre_->currentWidget() == images_) {
            chooseLayout(Layout::Diagnosis);
        }
        raisePanel(Findings);
        findings_->chooseFirst();
    });
    connect(findings_, &FindingsPanel::voxelChosen, images_, &ImagePanel::showVoxel);
    connect(findings_, &FindingsPanel::readingsOffered, this, [this](bool offered) {
        offersReadings_ = offered;
        showOwnPanels();
    });
    connect(docks_[Findings], &QDockWidget::visibilityChanged, this, &Workbench::showOwnPanels, Qt::QueuedConnection);
    connect(findings_, &FindingsPanel::importRequested, this, &Workbench::importRequested);
    connect(findings_, &FindingsPanel::bundleRequested, this, &Workbench::bundleRequested);
    connect(chooser, &TrajectoryChooser::importRequested, this, &Workbench::importRequested);
    connect(images_->toolbar(), &ImageToolbar::gatingRequested, this, [this] { raisePanel(Gating); });
    connect(findings_, &FindingsPanel::gatingRequested, this, [this] { raisePanel(Gating); });
    // Room is made when a tool is chosen, so that the image does not move under the first drag.
    connect(images_->toolbar(), &ImageToolbar::toolChosen, this, [this](Tool tool) {
        if (tool >= Tool::Rectangle) {
            raisePanel(Measures);
        }
    });
    connect(&scene.workspace(), &Workspace::scanOpened, this, [this] { isNewScan_ = document_.isBusy(); });
    connect(&scene, &Scene::changed, this, [this] {
        if (!std::exchange(compares_, scene_.compares()) && compares_ && layout_ == Layout::Diagnosis) {
            chooseLayout(Layout::Image);
        }
    });
    connect(&document_, &Document::outcomeChanged, this, &Workbench::followOutcome);
    connect(&document_, &Document::recipeChanged, this, [this] {
        centre_->setCurrentWidget(images_);
        residuals_->setCurves({});
    });
    connect(&document_, &Document::selectionChanged, this, [this] {
        const bool isInUse = docks_[Misfits]->underMouse() || offersReadings_;
        if (document_.selection() && !document_.isBusy() && layout_ != Layout::Image && !isInUse &&
            beforeMaximising_.isEmpty()) {
            raisePanel(ReadoutPlots);
        }
    });
    connect(&document_.worker(), &Worker::iterated, this, &Workbench::plotResidual);
}

void Workbench::addPanels() {
    addPanel(Results, "resultsDock", tr("Scans and results"), results_);
    addPanel(Options, "optionsDock", tr("Options"), scrolled(new OptionsPanel(document_)));
    addPanel(Display, "displayDock", tr("Display"), scrolled(new DisplayPanel(scene_)));
    addPanel(ScanDetails, "scanDock", tr("Scan"), new ScanPanel(document_));
    addPanel(Trajectory, "trajectoryDock", tr("Trajectory"), new TrajectoryPanel(document_));
    addPanel(Spread, "spreadDock", tr("Point spread"), new SpreadPanel(document_));
    addPanel(Samples, "samplesDock", tr("Raw samples"), new SamplesPanel(document_));
    addPanel(Findings, "findingsDock", tr("Findings"), findings_);
    addPanel(ReadoutPlots, "readoutDock", tr("Readout"), new ReadoutPanel(document_));
    addPanel(Misfits, "misfitDock", tr("Misfit"), new MisfitPlot(document_));
    addPanel(DataMap, "mapDock", tr("Data map"), new SignalMapView(document_));
    addPanel(Convergence, "convergenceDock", tr("Convergence"), residuals_);
    addPanel(Readings, "readingsDock", tr("Choices"), findings_->readings());
    addPanel(Gradients, "gradientDock", tr("Gradients"), new GradientPanel(document_));
    addPanel(Measures, "measuresDock", tr("Measures"), measures_);
    addPanel(Gating, "gatingDock", tr("Gating"), new GatingPanel(document_));
    addPanel(NetworkLayers, "networkDock", tr("Network"), new NetworkPanel(scene_));
    setCorner(Qt::BottomLeftCorner, Qt::LeftDockWidgetArea);
    splitDockWidget(docks_[Trajectory], docks_[Spread], Qt::Horizontal);
    splitDockWidget(docks_[Spread], docks_[Samples], Qt::Vertical);
    for (const Panel panel : {Display, ScanDetails, Misfits, DataMap, Convergence, Readings, Gating, NetworkLayers}) {
        tabifyDockWidget(docks_[panel - 1], docks_[panel]);
    }
    std::for_each(docks_.begin() + Trajectory, docks_.end(), std::mem_fn(&QWidget::hide));
    firstState_ = saveState();
}

void Workbench::addPanel(Panel panel, const char* name, const QString& title, QWidget* contents) {
    QDockWidget* dock = docks_[panel] = new QDockWidget(title, this);
    dock->setObjectName(name);
    dock->setWidget(contents);
    const Qt::DockWidgetArea side = panel >= Trajectory ? Qt::RightDockWidgetArea : Qt::LeftDockWidgetArea;
    addDockWidget(panel >= Findings ? Qt::BottomDockWidgetArea : side, dock);
    connect(dock->toggleViewAction(), &QAction::triggered, this, [this, panel](bool shown) {
        if (shown) {
            raisePanel(panel);
        }
    });
}

void Workbench::showEvent(QShowEvent* event) {
    QMainWindow::showEvent(event);
    if (!std::exchange(laidOut_, true)) {
        applyLayout();
    }
}

// Docks that are added a second time leave Qt's old tab bar lying over a panel, where it swallows clicks.
void Workbench::resetLayout() {
    static const std::array<std::vector<Panel>, 3> shown{
        {{},
         {Trajectory, Spread, Samples, ReadoutPlots, Misfits, Gradients},
         {Trajectory, Findings, ReadoutPlots, Misfits, DataMap, Convergence}}};
    beforeMaximising_.clear();
    restoreState(firstState_);
    centre_->setVisible(layout_ != Layout::Trajectory);
    for (std::size_t panel = Trajectory; panel < Panels; ++panel) {
        docks_[panel]->setVisible(std::ranges::count(shown.at(static_cast<std::size_t>(layout_)), panel) > 0);
    }
    docks_[Options]->raise();
    docks_[layout_ == Layout::Diagnosis ? DataMap : ReadoutPlots]->raise();
    layout()->activate();
    const int rest = width() - sideWidth;
    resizeDocks({docks_[Results], docks_[Options]}, {height() * 24 / 100, height() * 66 / 100}, Qt::Vertical);
    if (layout_ == Layout::Trajectory) {
        resizeDocks({docks_[Options], docks_[Trajectory], docks_[Spread]}, {sideWidth, rest / 2, rest / 2},
                    Qt::Horizontal);
        resizeDocks({docks_[ReadoutPlots], docks_[Gradients]}, {rest * 42 / 100, rest * 58 / 100}, Qt::Horizontal);
        resizeDocks({docks_[Spread], docks_[Samples]}, {height() * 31 / 100, height() * 31 / 100}, Qt::Vertical);
        resizeDocks({docks_[Trajectory], docks_[Gradients]}, {height() * 62 / 100, height() * 26 / 100}, Qt::Vertical);
    } else if (layout_ == Layout::Diagnosis) {
        resizeDocks({docks_[Options], docks_[Trajectory]}, {sideWidth, rest * 38 / 100}, Qt::Horizontal);
        resizeDocks({docks_[Findings], docks_[DataMap]}, {rest * 56 / 100, rest * 44 / 100}, Qt::Horizontal);
        resizeDocks({docks_[Findings]}, {height() * 29 / 100}, Qt::Vertical);
    } else {
        resizeDocks({docks_[Options]}, {sideWidth}, Qt::Horizontal);
    }
}

void Workbench::applyLayout() {
    beforeMaximising_.clear();
    measures_->showAlone(nullptr);
    centre_->setVisible(layout_ != Layout::Trajectory);
    if (!restoreState(windowSettings().value(keyOf(layout_)).toByteArray(), layoutVersion)) {
        resetLayout();
    }
    showOwnPanels();
}

void Workbench::showOwnPanels() {
    if (!beforeMaximising_.isEmpty()) {
        return;
    }
    docks_[NetworkLayers]->setVisible(hasNetwork_ && !docks_[NetworkLayers]->isHidden());
    if (const bool wanted = offersReadings_ && !docks_[Findings]->isHidden(); wanted == docks_[Readings]->isHidden()) {
        wanted ? raisePanel(Readings) : docks_[Readings]->hide();
    }
}

void Workbench::storeLayouts() {
    if (laidOut_) {
        windowSettings().setValue(keyOf(layout_),
                                  beforeMaximising_.isEmpty() ? saveState(layoutVersion) : beforeMaximising_);
    }
}

void Workbench::chooseLayout(Layout layout) {
    if (layout == layout_ && beforeMaximising_.isEmpty()) {
        return;
    }
    storeLayouts();
    layout_ = layout;
    if (laidOut_) {
        applyLayout();
    }
    emit layoutChosen();
}

QDockWidget* Workbench::dockOf(const QWidget* widget) const {
    const auto* found = std::ranges::find_if(
        docks_, [widget](const QDockWidget* dock) { return dock == widget || dock->isAncestorOf(widget); });
    return found == docks_.end() ? nullptr : *found;
}

void Workbench::toggleMaximised(const QWidget* within) {
    if (!beforeMaximising_.isEmpty()) {
        chooseLayout(layout_);
        return;
    }
    const QDockWidget* chosen = dockOf(within);
    chosen = chosen == nullptr && layout_ == Layout::Trajectory ? docks_[Trajectory] : chosen;
    beforeMaximising_ = saveState(layoutVersion);
    centre_->setVisible(chosen == nullptr);
    std::ranges::for_each(docks_, [chosen](QDockWidget* dock) { dock->setVisible(dock == chosen); });
    measures_->showAlone(within);
    emit maximised();
}

QList<QAction*> Workbench::panelActions() const {
    auto actions = mapped<QList<QAction*>>(docks_, std::mem_fn(&QDockWidget::toggleViewAction));
    actions.remove(Readings);
    return actions;
}

void Workbench::raisePanel(Panel panel) {
    // The other layouts have no room for these.
    if (panel >= Measures && docks_[panel]->isHidden()) {
        chooseLayout(Layout::Image);
    }
    const bool opensRow =
        panel >= Findings && std::all_of(docks_.begin() + Findings, docks_.end(), [&](const QDockWidget* dock) {
            return dock == docks_[panel] || dock->isHidden();
        });
    const bool wasHidden = docks_[panel]->isHidden();
    docks_[panel]->show();
    docks_[panel]->raise();
    if (opensRow && (wasHidden || docks_[panel]->height() < lowPanelHeight)) {
        resizeDocks({docks_[panel]}, {std::max(lowPanelHeight, height() - 600 > 0 ? height() * 21 / 100 : 0)},
                    Qt::Vertical);
    }
}

void Workbench::followOutcome() {
    const Outcome& outcome = *document_.outcome();
    const Report& report = outcome.report;
    centre_->setCurrentIndex(outcome.lack == Lack::Trajectory ? 1 : 0);
    if (outcome.lack == Lack::Trajectory) {
        isNewScan_ = true;
        chooseLayout(Layout::Image);
    } else if (std::exchange(isNewScan_, false)) {
        const bool isFaulty = report.error || report.findings.warningCount() > 0;
        chooseLayout(outcome.lack == Lack::Samples && !report.error
                         ? Layout::Trajectory
                         : std::array{Layout::Image, Layout::Diagnosis}[isFaulty ? 1 : 0]);
    }
    for (const auto& [panel, had, has] :
         {std::tuple(NetworkLayers, &hasNetwork_, outcome.beside.contains(Source::Support)),
          {Gating, &hasGating_, report.gating.has_value()}}) {
        if (std::exchange(*had, has) != has && has && layout_ == Layout::Image && beforeMaximising_.isEmpty()) {
            raisePanel(panel);
        }
    }
    showOwnPanels();
    if (report.solver && residuals_->curves().empty()) {
        for (std::size_t iteration = 0; const double residual : report.solver->firstResiduals) {
            plotResidual({++iteration, residual});
        }
    }
}

void Workbench::plotResidual(const LiveIterate& iterate) {
    history_.resize(iterate.iteration == 1 ? 0 : history_.size());
    history_.emplace_back(static_cast<double>(iterate.iteration), iterate.residual);
    residuals_->setCurves(
        {{history_, colours::accent, tr("%1 after %2").arg(iterate.residual, 0, 'g', 3).arg(iterate.iteration),
          Plot::Style::Bold}});
}

std::vector<Exportable> Workbench::exportables() {
    using Kind = Exportable::Kind;
    std::vector<Exportable> all;
    // A dock behind another's tab is moved out of the window.
    const auto isOnShow = [](const QWidget* view) {
        return view->isVisible() && view->window()->rect().contains(view->mapTo(view->window(), view->rect().center()));
    };
    if (scene_.timeAxis() && scene_.lead().picture && isOnShow(images_->stage())) {
        all.push_back({Kind::Movie, tr("Movie of the image view"), "movie", images_->stage()});
    }
    measures_->refresh();
    if (measures_->table().size() > 1) {
        all.push_back({.kind = Kind::Table,
                       .title = tr("Table of the regions"),
                       .stem = "regions",
                       .view = measures_,
                       .rows = [rows = measures_->table()] { return rows; }});
    }
    if (std::vector<QStringList> values = measures_->timeLineTable(); !values.empty()) {
        all.push_back({.kind = Kind::Table,
                       .title = tr("Values of the x–t view"),
                       .stem = "x-t",
                       .view = measures_->findChild<PlaneCanvas*>(),
                       .rows = [rows = std::move(values)] { return rows; }});
    }
    for (Plot* plot : findChildren<Plot*>()) {
        if (const QDockWidget* dock = dockOf(plot);
            !plot->curves().empty() && (isOnShow(plot) || dock == docks_[Measures] || plot == residuals_)) {
            all.push_back({.kind = Kind::Table,
                           .title = tr("Curves: %1").arg(plot->title()),
                           .stem = plot->objectName(),
                           .view = plot,
                           .rows = [rows = plot->table()] { return rows; }});
        }
    }
    if (isOnShow(images_->stage())) {
        all.push_back({Kind::Picture, tr("Picture of the image view"), "view", images_->stage()});
    }
    for (QDockWidget* dock : std::span(docks_).subspan(Trajectory)) {
        if (isOnShow(dock->widget()) && dock != docks_[Findings]) {
            all.push_back({Kind::Picture, tr("Picture of the panel “%1”").arg(dock->windowTitle()),
                           dock->objectName().chopped(4), dock->widget()});
        }
    }
    all.push_back({Kind::Picture, tr("Picture of the whole workbench"), "window", this});
    return all;
}

void Workbench::contextMenuEvent(QContextMenuEvent* event) {
    const QPointer<QWidget> clicked = childAt(event->pos());
    const QDockWidget* dock = dockOf(clicked);
    auto* menu = new QMenu(this);
    menu->setAttribute(Qt::WA_DeleteOnClose);
    if (dock == nullptr && !images_->isAncestorOf(clicked)) {
        menu->addActions(panelActions());
        menu->popup(event->globalPos());
        return;
    }
    QWidget* view = dock != nullptr ? dock->widget() : images_->stage();
    if (dock == nullptr) {
        menu->addActions(images_->toolbar()->actions());
        menu->addAction(tr("Limits, colours and overlay…"), this, [this] { raisePanel(Display); });
        menu->addSeparator();
        menu->addActions(results_->actions());
        menu->addSeparator();
    }
    menu->addAction(beforeMaximising_.isEmpty() ? tr("Maximise\tF11") : tr("Bring the others back\tF11"), this,
                    [this, clicked] { toggleMaximised(clicked); });
    menu->addAction(tr("Copy as a picture"), this,
                    [view] { QApplication::clipboard()->setImage(view->grab().toImage()); });
    const QWidget* exported = qobject_cast<Plot*>(clicked) != nullptr || qobject_cast<PlaneCanvas*>(clicked) != nullptr
                                  ? clicked.data()
                                  : view;
    menu->addAction(tr("Export…"), this,
                    [this, dock, exported] { emit exportRequested(dock != nullptr ? exported : nullptr); });
    menu->popup(event->globalPos());
}

} // namespace volute::ui
