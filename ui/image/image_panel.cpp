#include "ui/image/image_panel.hpp"

#include "ui/image/axis_sliders.hpp"
#include "ui/image/coil_mosaic.hpp"
#include "ui/image/image_toolbar.hpp"
#include "ui/image/regions.hpp"
#include "ui/image/volume_view.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QEvent>
#include <QGridLayout>
#include <QPushButton>

#include <numeric>

namespace volute::ui {
namespace {

QPointF inCut(const Cut& cut, const Point& place) {
    const auto [across, down] = cut.project(place);
    return {across, down};
}

Point inSpace(const Cut& cut, const QPointF& at) { return cut.placeOf({at.x(), at.y()}); }

/// Nothing outside its image.
std::optional<QString> valueIn(const Layer& layer, const QPointF& at) {
    const std::optional<std::size_t> pixel = layer.plane.pixelAt({at.x(), at.y()});
    return pixel ? std::optional((shortNumber(layer.plane.values[*pixel]) + " " + layer.unit).trimmed()) : std::nullopt;
}

QString hintFor(Tool tool) {
    const QString shape = QObject::tr("Drag: draw a region, or move one. Ctrl+drag: draw inside one. Delete: remove.");
    return QStringList{QObject::tr("Drag: window and level."), QObject::tr("Drag: pan."), shape, shape,
                       QObject::tr("Drag: draw a line. Click: remove it.")}
               .at(static_cast<qsizetype>(tool)) +
           QObject::tr(" Wheel: zoom. Ctrl+wheel: slices. Double-click: reset.");
}

} // namespace

ImagePanel::ImagePanel(Scene& scene, QWidget* parent)
    : QWidget(parent), scene_(scene), toolbar_(new ImageToolbar(scene)), stage_(new QWidget),
      grid_(new QGridLayout(stage_)), volume_(new VolumeView(stage_)), mosaic_(new CoilMosaic(scene, stage_)),
      sliders_(new AxisSliders(scene)), caption_(new QLabel) {
    grid_->setContentsMargins(0, 0, 0, 0);
    grid_->setSpacing(2);
    stage_->setObjectName("stage");
    stage_->installEventFilter(this);
    volume_->hide();
    mosaic_->hide();
    caption_->setObjectName("imageCaption");
    caption_->setTextFormat(Qt::PlainText);
    caption_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    QVBoxLayout* layout = column({toolbar_, stage_, sliders_, caption_}, 2);
    layout->setSpacing(2);
    layout->setStretch(1, 1);
    setLayout(layout);

    connect(toolbar_, &ImageToolbar::toolChosen, this, &ImagePanel::showMarks);
    connect(&scene, &Scene::changed, this, &ImagePanel::showScene);
    connect(&scene, &Scene::restyled, this, &ImagePanel::showMarks);
    connect(&scene.document(), &Document::recipeChanged, this, [this] { marksVoxel_ = false; });
    showScene();
}

void ImagePanel::addSlot() {
    const std::size_t index = slots_.size();
    const QString suffix = index == 0 ? QString() : QString::number(index);
    auto* canvas = new PlaneCanvas("imageCanvas" + suffix, stage_);
    QPushButton* use = pushButton(qPrintable("use" + suffix), tr("Use"), tr("Go on with the options of this result"));
    use->setFixedWidth(use->fontMetrics().horizontalAdvance(use->text()) + 16);
    QToolButton* hide = toolButton("cancel", tr("Take this result out of the comparison"));
    hide->setObjectName("hide" + suffix);
    auto* buttons = new QWidget;
    buttons->setLayout(row({use, hide}));
    QVBoxLayout* corner = column({buttons});
    corner->setContentsMargins(0, 0, 70, 0);
    buttons->setFixedHeight(19);
    hide->setIconSize({12, 12});
    corner->setAlignment(buttons, Qt::AlignTop | Qt::AlignRight);
    canvas->setLayout(corner);
    canvas->hide();
    slots_.push_back({canvas, buttons});

    const auto pane = [this, index]() -> const Pane& {
        return scene_.panes()[std::min(index, scene_.panes().size() - 1)];
    };
    connect(use, &QPushButton::clicked, this,
            [this, pane] { scene_.workspace().use(Workspace::ResultPointer(pane().result)); });
    connect(hide, &QToolButton::clicked, this, [this, pane] {
        pane().result->compared = false;
        scene_.workspace().resultsEdited();
    });
    connect(canvas, &PlaneCanvas::pressed, this, [this, index](std::optional<std::size_t> shape) {
        scene_.chosenRegion = shape;
        scene_.setActive(index);
        scene_.restyle();
    });
    connect(canvas, &PlaneCanvas::viewChanged, &scene_, &Scene::restyle);
    connect(canvas, &PlaneCanvas::resetRequested, toolbar_, &ImageToolbar::resetView);
    connect(canvas, &PlaneCanvas::hovered, this, [this, index](std::optional<QPointF> at) {
        hovered_ = at ? std::optional(std::pair(index, *at)) : std::nullopt;
        showCaption();
    });
    connect(canvas, &PlaneCanvas::clicked, this, [this, pane](const QPointF& at) {
        if (toolbar_->tool() == Tool::Line) {
            std::erase_if(scene_.view().regions,
                          [](const Region& region) { return region.shape == Region::Shape::Line; });
        } else {
            scene_.view().crosshair = inSpace(pane().cut, at);
        }
        scene_.update();
    });
    connect(canvas, &PlaneCanvas::stepped, this, [this, pane](int steps) { step(pane(), steps); });
    connect(canvas, &PlaneCanvas::shapeDrawn, this, [this, pane](const QLineF& corners, bool isNew) {
        if (isNew || scene_.view().regions.empty()) {
            addRegion(scene_, static_cast<Region::Shape>(static_cast<int>(toolbar_->tool()) -
                                                         static_cast<int>(Tool::Rectangle)));
        }
        Region& region = scene_.view().regions.back();
        region.from = inSpace(pane().cut, corners.p1());
        region.to = inSpace(pane().cut, corners.p2());
        region.normal = pane().cut.normal();
    });
    connect(canvas, &PlaneCanvas::shapeMoved, this, [this, pane](std::size_t id, const QPointF& by) {
        Region& region = scene_.view().regions.at(id);
        const Point shift = by.x() * pane().cut.across + by.y() * pane().cut.down;
        region.from = region.from + shift;
        region.to = region.to + shift;
    });
}

void ImagePanel::step(const Pane& pane, int steps) {
    const auto stepped = [steps](std::size_t index) {
        return steps > 0 ? index + 1 : std::max<std::size_t>(index, 1) - 1;
    };
    if (scene_.isVolume()) {
        const std::size_t normal = normalAxes(scene_.lead().placed)[pane.planeIndex];
        Extent voxel = scene_.crosshair();
        voxel[normal] = stepped(voxel[normal]);
        scene_.moveCrosshair(voxel);
    } else if (!scene_.axes().empty()) {
        const AxisKind kind = scene_.axes().front().kind;
        scene_.moveAlong(kind, stepped(scene_.indexOn(kind)));
    }
}

void ImagePanel::showVoxel(const Extent& voxel) {
    marksVoxel_ = true;
    scene_.view().source = Source::Image;
    scene_.view().viewpoints = {};
    scene_.update();
    scene_.moveCrosshair(voxel);
}

QImage ImagePanel::frame() {
    showVolume(true);
    std::ranges::for_each(slots_, [](const Slot& slot) { slot.buttons->hide(); });
    const QImage drawn = stage_->grab().toImage();
    showScene();
    return drawn;
}

bool ImagePanel::eventFilter(QObject* watched, QEvent* event) {
    if (event->type() == QEvent::Resize) {
        arrange();
    }
    return QWidget::eventFilter(watched, event);
}

std::vector<std::size_t> ImagePanel::shownPanes() const {
    const std::vector<Pane>& panes = scene_.panes();
    if (scene_.compares() && scene_.view().comparison == Comparison::Flicker) {
        return {static_cast<std::size_t>(&scene_.active() - panes.data())};
    }
    std::vector<std::size_t> order(panes.front().wiped ? 1 : panes.size());
    std::iota(order.begin(), order.end(), 0);
    // A sweep is in the order of its lambdas.
    if (std::ranges::all_of(panes, [](const Pane& pane) {
            return pane.result && (pane.result->swept || !pane.result->reference.empty());
        })) {
        std::ranges::stable_sort(order, {}, [&](std::size_t index) {
            const Result& result = *panes[index].result;
            const bool isSolved =
                result.picture() && result.outcome->report.solver && !result.outcome->report.solver->lambdas.empty();
            return isSolved ? std::ranges::max(result.outcome->report.solver->lambdas)
                            : result.recipe.lambda.value_or(qInf());
        });
    }
    return order;
}

void ImagePanel::addSlots() {
    while (slots_.size() < scene_.panes().size()) {
        addSlot();
    }
}

void ImagePanel::arrange() {
    addSlots(); // a new slider may resize the stage before this panel has heard of the new panes
    std::vector<QWidget*> views;
    if (scene_.view().source == Source::CoilMosaic && mosaic_->count() > 0) {
        views = {mosaic_};
    } else if (scene_.arrangement() <= Arrangement::ThreePlanes) {
        std::ranges::transform(shownPanes(), std::back_inserter(views),
                               [this](std::size_t index) { return slots_[index].canvas; });
    }
    if (scene_.arrangement() >= Arrangement::ThreePlanes && std::ranges::count(views, mosaic_) == 0) {
        views.push_back(volume_);
    }
    const auto count = static_cast<int>(views.size());
    const QSizeF shape = scene_.compares() && !slots_[0].canvas->contents().frame.isEmpty()
                             ? slots_[0].canvas->contents().frame.size()
                             : QSizeF(1, 1);
    const auto heightWith = [&](int columns) {
        const int rows = (count + columns - 1) / columns;
        return shape.scaled(1.0 * stage_->width() / columns, 1.0 * stage_->height() / rows, Qt::KeepAspectRatio)
            .height();
    };
    // A fuller grid is worth a slightly smaller image.
    int columns = 1;
    for (int more = 2; more <= count; ++more) {
        columns = heightWith(more) > (count % more == 0 ? 1 : 1.15) * heightWith(columns) ? more : columns;
    }
    if (arranged_ == std::pair(views, columns)) {
        return;
    }
    for (QWidget* old : std::exchange(arranged_, {views, columns}).first) {
        grid_->removeWidget(old);
        old->setVisible(std::ranges::count(views, old) > 0);
    }
    for (int index = 0; index < std::max({count, grid_->columnCount(), grid_->rowCount()}); ++index) {
        grid_->setColumnStretch(index, index < columns ? 1 : 0);
        grid_->setRowStretch(index, index * columns < count ? 1 : 0);
    }
    for (int index = 0; QWidget * view : views) {
        view->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Ignored);
        grid_->addWidget(view, index / columns, index % columns);
        view->show();
        ++index;
    }
}

void ImagePanel::showScene() {
    const std::vector<Pane>& panes = scene_.panes();
    addSlots();
    // Compared images are drawn at one scale, which holds them all.
    QRectF whole;
    for (const Pane& pane : panes) {
        whole |=
            scene_.compares() ? extentOf(pane.layer.plane) | extentOf(pane.wiped.value_or(Layer()).plane) : QRectF();
    }
    for (std::size_t index = 0; index < slots_.size(); ++index) {
        const Pane none;
        const Pane& pane = index < panes.size() ? panes[index] : none;
        QWidget& buttons = *slots_[index].buttons;
        buttons.setVisible(scene_.compares() && pane.result && (index > 0 || pane.result->swept) &&
                           scene_.view().comparison != Comparison::Flicker);
        buttons.findChild<QPushButton*>()->setVisible(pane.result && pane.result->reference.empty());
        buttons.findChild<QToolButton*>()->setVisible(index > 0);
        PlaneCanvas& canvas = *slots_[index].canvas;
        canvas.setContents({pane.layer, pane.wiped, pane.overlay,
                            scene_.compares() ? std::optional(pane.footer) : std::nullopt, whole, false,
                            length(pane.placed.grid.steps[0]), &scene_.view().viewpoints[pane.planeIndex],
                            buttons.isHidden() ? 0 : buttons.sizeHint().width(), scene_.view().smooth});
        // A narrow canvas cuts its lines short.
        const bool isCut = std::max(fontMetrics().horizontalAdvance(pane.layer.title) + 130,
                                    fontMetrics().horizontalAdvance(pane.footer) + 34) > canvas.width();
        canvas.setToolTip(
            isCut ? "<p>" + (pane.layer.title + "\n" + pane.footer).trimmed().toHtmlEscaped().replace('\n', "<br>")
                  : QString());
    }
    arrange();
    showVolume(false);
    showMarks();
}

void ImagePanel::showMarks() {
    const ViewState& view = scene_.view();
    for (std::size_t index = 0; index < scene_.panes().size(); ++index) {
        const Cut& cut = scene_.panes()[index].cut;
        std::vector<PlaneCanvas::Shape> shapes;
        for (std::size_t id = 0; id < view.regions.size(); ++id) {
            if (const Region& region = view.regions[id]; region.liesIn(cut)) {
                shapes.push_back(
                    {region.shape,
                     {inCut(cut, region.from), inCut(cut, region.to)},
                     region.shape == Region::Shape::Line ? colours::selection : seriesColour(region.colour),
                     region.name,
                     id,
                     id == scene_.chosenRegion});
            }
        }
        const bool marks = marksVoxel_ || scene_.arrangement() == Arrangement::ThreePlanes;
        slots_[index].canvas->setMarks(std::move(shapes), marks ? std::optional(inCut(cut, cut.through)) : std::nullopt,
                                       view.overlayOpacity);
        slots_[index].canvas->setTool(toolbar_->tool());
    }
    if (const Pane& lead = scene_.lead(); !volume_->isHidden() && lead.picture) {
        Contrast contrast = view.part == ShownPart::Magnitude && lead.layer.contrast != nullptr
                                ? *lead.layer.contrast
                                : Contrast{0, lead.picture->white};
        contrast.low /= lead.picture->white;
        contrast.high /= lead.picture->white;
        volume_->setLook(contrast, view.volumeOpacity);
    }
    showCaption();
}

void ImagePanel::showVolume(bool atOnce) {
    const Pane& lead = scene_.lead();
    const bool maximumIntensity = scene_.arrangement() != Arrangement::Volume;
    const auto& [picture, volume, wasMaximum] = rendered_;
    const bool isRendered =
        picture.lock() == lead.picture && volume == lead.placed.volume && wasMaximum == maximumIntensity;
    if (volume_->isHidden() || (!atOnce && (isRendered || rendering_))) {
        return;
    }
    rendered_ = {lead.picture, lead.placed.volume, maximumIntensity};
    const auto make = [held = lead.picture, index = lead.placed.volume] {
        return CoarseVolume::of(held->image, index, held->white);
    };
    const auto use = [this, held = lead.picture, placed = lead.placed, maximumIntensity](const CoarseVolume& coarse) {
        volume_->setVolume(coarse, placed, maximumIntensity);
        showMarks();
    };
    if (atOnce) {
        use(make());
        return;
    }
    rendering_ = true;
    scene_.document().worker().aside(this, make, [this, use](const CoarseVolume& coarse) {
        rendering_ = false;
        use(coarse);
        showVolume(false);
    });
}

void ImagePanel::showCaption() {
    const std::vector<Pane>& panes = scene_.panes();
    const auto [index, at] = hovered_.value_or(std::pair(panes.size(), QPointF()));
    const std::optional<std::size_t> pixel =
        index < panes.size() ? panes[index].layer.plane.pixelAt({at.x(), at.y()}) : std::nullopt;
    caption_->setEnabled(pixel.has_value());
    if (!pixel) {
        const QString usual =
            scene_.arrangement() > Arrangement::ThreePlanes ? volume_->toolTip() : hintFor(toolbar_->tool());
        caption_->setText(scene_.view().source == Source::CoilMosaic
                              ? tr("Click a coil to leave it out, or to take it back. Each has its own scale, and its "
                                   "share of the signal's energy.")
                              : usual);
        return;
    }
    const Pane& pane = panes[index];
    QStringList values;
    for (const Pane& other : scene_.compares() ? std::span(panes) : std::span(&pane, 1)) {
        const QString name = fontMetrics().elidedText(other.layer.title.section('\n', 0, 0), Qt::ElideRight, 130);
        values << valueIn(other.layer, at).value_or("–") + (scene_.compares() ? tr(" in %1").arg(name) : QString());
        if (other.overlay) {
            values << tr("%1 in the overlay").arg(valueIn(*other.overlay, at).value_or("–"));
        }
    }
    const Extent voxel = placeIn(pane.placed.size, pane.layer.plane.voxels[*pixel]);
    const Point place = pane.placed.grid.poseAt(voxel).position;
    const QString where =
        pane.placed.pose() && pane.layer.plane.hasSize && !pane.placed.isElsewhere
            ? tr("   at L %1, P %2, H %3 mm").arg(place[0], 0, 'f', 1).arg(place[1], 0, 'f', 1).arg(place[2], 0, 'f', 1)
            : QString();
    caption_->setText(
        tr("Voxel (%1): %2")
            .arg(asText(join(std::span(voxel).first(dimensionsOf(pane.placed.size)), ", ")), values.join(" | ")) +
        where);
}

} // namespace volute::ui
