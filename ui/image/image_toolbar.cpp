#include "ui/image/image_toolbar.hpp"

#include "ui/image/regions.hpp"
#include "ui/model/sources.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QActionGroup>
#include <QStandardItemModel>

namespace volute::ui {

ImageToolbar::ImageToolbar(Scene& scene, QWidget* parent)
    : QWidget(parent), scene_(scene), tools_(new QActionGroup(this)),
      smooth_(new QAction(tr("Blend the pixels"), this)), remove_(new QAction(tr("Remove the chosen region"), this)),
      comparison_(comboBox("comparison", tr("How to compare"),
                           {tr("Side by side"), tr("Difference"), tr("Flicker"), tr("Wipe")})),
      arrangement_(comboBox("arrangement", tr("How to show the volume. Results that are compared show one plane."),
                            {{}, {}, {}, tr("Three planes"), tr("Maximum"), tr("Volume")})),
      source_(comboBox("source", tr("What to show"), {})),
      part_(comboBox("part", tr("Which part of the complex values"),
                     {tr("Magnitude"), tr("Phase"), tr("Real"), tr("Imaginary")})) {
    QHBoxLayout* layout = row({});
    layout->setSpacing(2);
    setLayout(layout);
    const std::array<std::tuple<const char*, QString, Qt::Key>, 5> kinds{
        {{"window", tr("Window and level"), Qt::Key_W},
         {"pan", tr("Pan"), Qt::Key_M},
         {"region", tr("Measure a rectangle"), Qt::Key_R},
         {"ellipse", tr("Measure an ellipse"), Qt::Key_E},
         {"line", tr("Profile and x–t view along a line"), Qt::Key_L}}};
    for (const auto& [name, title, key] : kinds) {
        tools_->addAction(addTool(name, title, key))->setCheckable(true);
    }
    tools_->actions().front()->setChecked(true);
    layout->addSpacing(8);
    connect(addTool("rotate", tr("Rotate clockwise"), Qt::Key_T), &QAction::triggered, this,
            [this] { turn(1, false); });
    connect(addTool("flip", tr("Flip left and right"), Qt::Key_F), &QAction::triggered, this,
            [this] { turn(0, true); });
    auto* upright = new QAction(tr("Undo rotating and flipping"), this);
    connect(upright, &QAction::triggered, this, [this] {
        scene_.view().viewpoints = {};
        scene_.update();
    });
    auto* reset = new QAction(tr("Reset zoom and contrast"), this);
    reset->setShortcut(Qt::Key_0);
    connect(reset, &QAction::triggered, this, &ImageToolbar::resetView);
    smooth_->setCheckable(true);
    smooth_->setShortcut(Qt::Key_I);
    connect(smooth_, &QAction::triggered, this, [this](bool on) {
        scene_.view().smooth = on;
        scene_.update();
    });
    remove_->setShortcut(QKeySequence::Delete);
    connect(remove_, &QAction::triggered, this, [this] { removeChosenRegion(scene_); });
    connect(&scene, &Scene::restyled, this, [this] { remove_->setEnabled(scene_.chosenRegion.has_value()); });
    addActions({upright, reset, smooth_, remove_});
    layout->addSpacing(8);
    connect(addTool("beat", tr("Gate by the heartbeat or the breathing"), Qt::Key_G), &QAction::triggered, this,
            &ImageToolbar::gatingRequested);
    layout->addStretch();
    source_->setSizeAdjustPolicy(QComboBox::AdjustToContents);
    for (QComboBox* box : {comparison_, arrangement_, source_, part_}) {
        layout->addWidget(box);
    }

    connect(tools_, &QActionGroup::triggered, this, [this] { emit toolChosen(tool()); });
    const auto follow = [this](QComboBox* box, const std::function<void(ViewState&, int)>& set) {
        connect(box, &QComboBox::currentIndexChanged, this, [this, set](int index) {
            set(scene_.view(), index);
            scene_.update();
        });
    };
    follow(comparison_, [](ViewState& view, int index) { view.comparison = static_cast<Comparison>(index); });
    follow(arrangement_, [](ViewState& view, int index) { view.arrangement = static_cast<Arrangement>(index); });
    follow(source_, [this](ViewState& view, int index) { view.source = offered_.at(static_cast<std::size_t>(index)); });
    follow(part_, [](ViewState& view, int index) { view.part = static_cast<ShownPart>(index); });
    connect(&scene, &Scene::changed, this, &ImageToolbar::showScene);
    showScene();
}

QAction* ImageToolbar::addTool(const char* name, const QString& title, const QKeySequence& keys) {
    auto* action = new QAction(icon(name), title, this);
    action->setShortcut(keys);
    action->setToolTip(QString("%1 (%2)").arg(title, keys.toString()));
    addAction(action);
    QToolButton* button = toolButton(name, {});
    button->setDefaultAction(action);
    layout()->addWidget(button);
    return action;
}

Tool ImageToolbar::tool() const { return static_cast<Tool>(tools_->actions().indexOf(tools_->checkedAction())); }

void ImageToolbar::turn(int quarters, bool mirrors) {
    Viewpoint& viewpoint = scene_.view().viewpoints[scene_.active().planeIndex];
    // The mirror comes after the turns, and so reverses them.
    viewpoint.quarterTurns = (viewpoint.quarterTurns + (viewpoint.mirrored ? 4 - quarters : quarters)) % 4;
    viewpoint.mirrored = viewpoint.mirrored != mirrors;
    const QPointF offset = viewpoint.offset;
    viewpoint.offset = mirrors ? QPointF(-offset.x(), offset.y()) : QPointF(-offset.y(), offset.x());
    scene_.update();
}

void ImageToolbar::resetView() {
    ViewState& view = scene_.view();
    std::ranges::for_each(view.contrasts, [](auto& entry) { entry.second.fixed = false; });
    std::ranges::for_each(view.viewpoints,
                          [](Viewpoint& one) { one = {.quarterTurns = one.quarterTurns, .mirrored = one.mirrored}; });
    scene_.update();
}

void ImageToolbar::showScene() {
    const ViewState& view = scene_.view();
    const auto& outcome = scene_.document().outcome();
    std::vector<Source> offered = outcome ? sourcesOf(*outcome) : std::vector{Source::Image};
    offered.insert(offered.end(), std::ranges::count(offered, view.source) == 0 ? 1 : 0, view.source);
    if (std::exchange(offered_, offered) != offered) {
        const QSignalBlocker blocker(source_);
        source_->clear();
        std::ranges::for_each(offered, [this](Source source) { source_->addItem(labelOf(source)); });
    }
    showChoice(source_, static_cast<int>(std::ranges::find(offered, view.source) - offered.begin()));
    smooth_->setChecked(view.smooth);
    remove_->setEnabled(scene_.chosenRegion.has_value());
    showChoice(part_, static_cast<int>(view.part));
    showChoice(comparison_, static_cast<int>(view.comparison));
    showChoice(arrangement_, static_cast<int>(scene_.arrangement()));
    comparison_->setVisible(scene_.compares());
    arrangement_->setVisible(scene_.isVolume());
    for (int index = 0; index < 3 && scene_.isVolume(); ++index) {
        arrangement_->setItemText(index, nameOfPlane(scene_.lead().placed, static_cast<std::size_t>(index)));
        qobject_cast<QStandardItemModel*>(arrangement_->model())->item(3 + index)->setEnabled(!scene_.compares());
    }
}

} // namespace volute::ui
