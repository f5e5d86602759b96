#include "ui/image/scene.hpp"

#include "ui/model/sources.hpp"
#include "ui/widgets/theme.hpp"

#include <numeric>

namespace volute::ui {
namespace {

Contrast firstContrast(ShownPart part, const Picture& picture) {
    if (part == ShownPart::Phase) {
        return {-pi, pi, ColourMap::Cyclic};
    }
    if (picture.image.isMap() ? picture.isSigned : part != ShownPart::Magnitude) {
        return {-picture.white, picture.white, ColourMap::Signed};
    }
    return {0, picture.white, picture.image.unit.empty() ? ColourMap::Grey : ColourMap::Viridis};
}

/// The index on `own` that matches one on another axis of its kind: by their coordinates, or by their place in a cycle.
std::size_t matchingIndex(const Axis& own, const Axis& other, std::size_t index) {
    if (own.size != other.size && !own.coordinates.empty() && !other.coordinates.empty()) {
        const auto gap = [&](double coordinate) { return std::abs(coordinate - other.coordinates[index]); };
        return static_cast<std::size_t>(std::ranges::min_element(own.coordinates, {}, gap) - own.coordinates.begin());
    }
    return isTimeLike(own.kind) && own.kind != AxisKind::Echo ? (2 * index + 1) * own.size / (2 * other.size)
                                                              : std::min(index, own.size - 1);
}

QString solverLine(const Outcome& outcome) {
    const auto& solver = outcome.report.solver;
    if (!solver || solver->lambdas.empty()) {
        return {};
    }
    const QString lambda =
        outcome.recipe.lambda ? QString() : QString("λ %1, ").arg(std::ranges::max(solver->lambdas), 0, 'g', 2);
    return "\n" + lambda + QObject::tr("residual %1").arg(solver->residual, 0, 'g', 3);
}

} // namespace

QString nameOfPlane(const Placed& placed, std::size_t planeIndex) {
    const QStringList names =
        placed.pose() ? QStringList{QObject::tr("Axial"), QObject::tr("Coronal"), QObject::tr("Sagittal")}
                      : QStringList{QObject::tr("x–y plane"), QObject::tr("x–z plane"), QObject::tr("y–z plane")};
    return names.at(static_cast<qsizetype>(planeIndex));
}

Scene::Scene(Workspace& workspace, QObject* parent)
    : QObject(parent), workspace_(workspace), scan_(document().scan()), comparer_(document()) {
    connect(&comparer_, &Comparer::learned, this, &Scene::update);
    connect(&workspace, &Workspace::changed, this, [this] {
        // The last iterate stays until the next job has one, so that dragging lambda shows no flashes.
        live_ = document().isBusy() && scan_ == document().scan() ? live_ : LiveIterate{};
        update();
    });
    connect(&document().worker(), &Worker::dropped, this, [this] { fetched_.clear(); });
    connect(&document().worker(), &Worker::iterated, this, [this](const LiveIterate& iterate) {
        if (iterate.picture) {
            live_ = iterate;
            update();
        }
    });
    flicker_.setInterval(500);
    connect(&flicker_, &QTimer::timeout, this, [this] {
        ++flicks_;
        update();
    });
}

void Scene::setActive(std::size_t pane) {
    if (std::exchange(active_, pane) != pane) {
        emit restyled();
    }
}

bool Scene::isWaiting() const {
    return comparer_.isWaiting() ||
           std::ranges::any_of(fetched_, [](const auto& entry) { return entry.second.isAwaited; });
}

Arrangement Scene::arrangement() const {
    const Arrangement wanted = view().arrangement;
    return !isVolume() || (compares_ && wanted >= Arrangement::ThreePlanes) ? Arrangement::Axial : wanted;
}

std::size_t Scene::indexOn(AxisKind kind) const {
    const std::size_t size = axes_.sizeOf(kind);
    const auto found = view().indices.find(kind);
    if (found == view().indices.end()) {
        return kind == AxisKind::Slice ? size / 2 : 0;
    }
    return std::min(found->second, size - 1);
}

void Scene::moveAlong(AxisKind kind, std::size_t index) {
    view().indices[kind] = std::min(index, axes_.sizeOf(kind) - 1);
    moved_ = isTimeLike(kind) ? kind : moved_;
    update();
}

QStringList Scene::placesOf(const Pane& pane) const {
    const Axes own = axesOf(*pane.picture);
    QStringList places;
    for (const Axis& axis : own.arranged()) {
        const std::size_t index = own.along(axis.kind, pane.placed.volume);
        // A stack that is cut as a volume is in no one slice.
        if (axis.kind != AxisKind::Slice || pane.placed.size == pane.picture->image.matrix) {
            places << asText(
                text("{} {}", nameOf(axis.kind), index) +
                (index < axis.coordinates.size() ? text(" at {} {}", axis.coordinates[index], axis.unit) : ""));
        }
    }
    return places;
}

void Scene::sayWhere(Pane& pane) const {
    if (const QStringList places = placesOf(pane); !places.empty()) {
        pane.layer.title.insert(pane.layer.title.section('\n', 0, 0).size(), "\n" + places.join(", "));
    }
}

std::optional<AxisKind> Scene::timeAxis() const {
    for (const AxisKind kind :
         {moved_.value_or(AxisKind::Heart), AxisKind::Heart, AxisKind::Frame, AxisKind::Breathing, AxisKind::Echo}) {
        if (axes_.sizeOf(kind) > 1) {
            return kind;
        }
    }
    return std::nullopt;
}

std::pair<Axis, std::vector<Placed>> Scene::seriesOf(const Pane& pane) const {
    const AxisKind kind = timeAxis().value_or(AxisKind::Frame);
    const Axes own = axesOf(*pane.picture);
    const Axis axis = own.named(kind);
    std::size_t stride = 1;
    std::for_each(own.begin(), std::ranges::find(own, kind, &Axis::kind),
                  [&](const Axis& faster) { stride *= faster.size; });
    std::vector<Placed> series(axis.size > 1 ? axis.size : 0, pane.placed);
    for (std::size_t index = 0; index < series.size(); ++index) {
        series[index].volume = pane.placed.volume - stride * own.along(kind, pane.placed.volume) + stride * index;
    }
    return {axis, series};
}

Extent Scene::crosshair() const {
    const Placed& placed = lead().placed;
    const Point voxel = placed.voxelAt(view().crosshair.value_or(placed.centre()));
    Extent nearest{};
    for (std::size_t axis = 0; axis < 3; ++axis) {
        nearest[axis] = static_cast<std::size_t>(
            std::fmin(std::fmax(std::round(voxel[axis]), 0), static_cast<double>(placed.size[axis] - 1)));
    }
    return nearest;
}

void Scene::moveCrosshair(const Extent& voxel) {
    if (lead().picture) {
        view().crosshair = lead().placed.grid.poseAt(voxel).position;
        update();
    }
}

const Scene::Fetched& Scene::fetch(Source source) {
    const std::shared_ptr<const Outcome> outcome = document().outcome();
    Fetched& fetched = fetched_[source];
    if (!document().hasImage()) {
        return fetched;
    }
    const std::size_t image = isPerImage(source) ? volumeIn(*outcome->picture) : 0;
    if (const auto beside = outcome->beside.find(source); beside != outcome->beside.end()) {
        fetched.picture = beside->second;
    } else if (fetched.image != image && !std::exchange(fetched.isAwaited, true)) {
        const auto make = [source, image, outcome](Session& session, Observer& observer) -> Fetched {
            try {
                return {Picture::of(makeSource(source, image, *outcome, session, observer)), {}, image};
            } catch (const Error& error) {
                return {nullptr, asSentence(error), image};
            }
        };
        document().worker().ask(this, make, [this, source](const Fetched& made) {
            fetched_[source] = made;
            update();
        });
    }
    return fetched;
}

Pane Scene::leadPane() {
    const std::shared_ptr<const Outcome>& outcome = document().outcome();
    if (document().isCurrent() && std::ranges::count(sourcesOf(*outcome), view().source) == 0) {
        view().source = Source::Image;
    }
    Pane pane;
    QString& title = pane.layer.title;
    if (view().source != Source::Image) {
        const Fetched& fetched = fetch(view().source == Source::CoilMosaic ? Source::CoilImages : view().source);
        pane.picture = fetched.picture;
        title = fetched.picture ? labelOf(view().source) : fetched.whyNot;
    } else if (live_.picture) {
        pane.picture = live_.picture;
        title = live_.image > 0 ? tr("Image %1, iteration %2").arg(live_.image).arg(live_.iteration)
                                : tr("Iteration %1").arg(live_.iteration);
    } else if (outcome && outcome->picture) {
        pane.picture = outcome->picture;
        pane.result = scan_->holderOf(outcome);
        title = pane.result && document().isCurrent() ? scan_->nameOf(*pane.result) + solverLine(*outcome)
                                                      : tr("Earlier options");
    } else if (outcome && !document().isBusy()) {
        pane.picture = outcome->failed;
        title = outcome->failed ? tr("Not a result: the bad values, on the last good image") : tr("No image");
    }
    if (title.isEmpty()) {
        title = document().isBusy() || document().hasImage() ? tr("Working…") : tr("No image");
    }
    return pane;
}

// A file counts as frames what the job has as heart phases or echoes.
Axes Scene::axesOf(const Picture& picture) const {
    Axes own = picture.image.axes.expanded();
    if (!picture.image.method.empty() || own.size() != 1 || own.front().kind != AxisKind::Frame) {
        return own;
    }
    Axes timed = axes_.arranged({AxisKind::Heart, AxisKind::Breathing, AxisKind::Frame});
    std::erase_if(timed, [](const Axis& axis) { return !isTimeLike(axis.kind); });
    // Formats differ in whether echoes or frames run faster.
    if (timed.volumes() == own.volumes() && (timed.size() == 1 || timed.sizeOf(AxisKind::Echo) == 1)) {
        return timed;
    }
    const auto match = std::ranges::find(timed, own.volumes(), &Axis::size);
    return match != timed.end() && timed.sizeOf(AxisKind::Frame) == 1 ? Axes{*match} : own;
}

// They follow the result, so that they do not jump while one slice of it is solved.
void Scene::gatherAxes(const Shown& leading, const std::vector<Workspace::ResultPointer>& others) {
    std::vector<Shown> pictures{document().outcome() ? document().outcome()->picture : nullptr};
    pictures.push_back(pictures.front() && leading == live_.picture ? nullptr : leading);
    std::ranges::transform(others, std::back_inserter(pictures), &Result::picture);
    std::erase(pictures, nullptr);
    axes_.clear();
    for (const Shown& picture : pictures) {
        for (const Axis& axis : axesOf(*picture)) {
            // The slices of the others follow from where the lead's lies.
            const bool follows = axis.kind == AxisKind::Slice && picture != pictures.front();
            const bool isMosaic = axis.kind == AxisKind::Coil && view().source == Source::CoilMosaic;
            if (axis.size > 1 && axes_.sizeOf(axis.kind) == 1 && !follows && !isMosaic) {
                axes_.push_back(axis);
            }
        }
    }
}

std::size_t Scene::volumeIn(const Picture& picture) const {
    const Axes own = axesOf(picture);
    return std::accumulate(own.rbegin(), own.rend(), std::size_t{0}, [this](std::size_t slower, const Axis& axis) {
        return slower * axis.size + matchingIndex(axis, axes_.named(axis.kind), indexOn(axis.kind));
    });
}

/// Images with the same `scale` and quantity share a contrast; an empty one is that of the scan on show.
void Scene::cutPane(Pane& pane, const Cut& cut, const QString& scale) const {
    const Image& image = pane.picture->image;
    pane.cut = cut;
    pane.part = image.isMap() && view().part == ShownPart::Magnitude ? ShownPart::Real : view().part;
    if ((pane.part == ShownPart::Phase || pane.part == ShownPart::Imaginary) && !pane.picture->hasPhase) {
        const bool isGridded =
            pane.result && pane.result->reference.empty() && !pane.result->outcome->report.recipe.method->iterates();
        pane.layer.title = pane.layer.title.section('\n', 0, 0) + "\n";
        pane.layer.title += isGridded ? tr("Gridding adds the coils' squares, which leaves no phase. Choose another "
                                           "method, or look at the coil images.")
                                      : tr("These values are real, and have no phase.");
        return;
    }
    pane.layer.plane = planeOf(pane.placed, cut, pane.part);
    pane.layer.title += pane.layer.plane.values.empty() ? tr("\nThis plane does not pass through it.") : QString();
    pane.layer.unit = pane.part == ShownPart::Phase ? tr("rad") : asText(image.unit);
    Contrast first = firstContrast(pane.part, *pane.picture);
    if (view().source == Source::PointSpread && pane.part == ShownPart::Magnitude) {
        first = {0, 1, ColourMap::Grey, true};
    }
    if (const Contrast* leads = lead().layer.contrast;
        leads != nullptr && lead().layer.unit == pane.layer.unit && first.map != ColourMap::Signed) {
        first.map = leads->map;
        first.logarithmic = leads->logarithmic;
    }
    const bool sharesLeads = &pane != &lead() && scale.isEmpty() && lead().layer.contrast != nullptr &&
                             image.quantity == lead().picture->image.quantity;
    pane.layer.contrast = sharesLeads
                              ? lead().layer.contrast
                              : &view().contrastFor(QStringList{scale, asText(nameOf(view().source)),
                                                                asText(image.quantity), asText(nameOf(pane.part))}
                                                        .join('/'),
                                                    first);
}

Pane Scene::paneBeside(const Workspace::ResultPointer& result) {
    Pane pane{.layer = {.title = workspace_.titleOf(*result)},
              .picture = result->picture(),
              .planeIndex = lead().planeIndex,
              .result = result};
    if (!pane.picture) {
        const std::optional<Error> error = result->outcome ? result->outcome->report.error : std::nullopt;
        pane.layer.title += "\n" + (error ? asSentence(*error) : tr("Working…"));
        return pane;
    }
    const Outcome& outcome = *result->outcome;
    const Image& image = pane.picture->image;
    const std::size_t warnings = result->warnings;
    pane.layer.title +=
        (warnings > 0 ? "\n⚠ " + asText(counted(warnings, "warning")) : QString()) + solverLine(outcome);
    pane.placed = placeBeside(image, volumeIn(*pane.picture), lead().placed);
    sayWhere(pane);
    const bool isOtherFile = outcome.input != document().input();
    const bool hasOwnScale =
        image.unit.empty() && (isOtherFile || std::abs(std::log2(pane.picture->white / lead().picture->white)) > 3);
    cutPane(pane, lead().cut, hasOwnScale ? workspace_.titleOf(*result) : QString());
    return pane;
}

void Scene::addComparisons(const std::vector<Workspace::ResultPointer>& others) {
    std::ranges::for_each(others,
                          [this](const Workspace::ResultPointer& result) { panes_.push_back(paneBeside(result)); });
    comparer_.score(panes_);
    if (view().comparison == Comparison::Difference) {
        comparer_.subtract(panes_, view());
    } else if (view().comparison == Comparison::Wipe && !panes_[1].layer.plane.values.empty() &&
               !panes_[1].placed.isElsewhere) {
        panes_.front().wiped = panes_[1].layer;
        panes_.front().footer = lead().footer.isEmpty() ? panes_[1].footer : lead().footer;
    } else if (view().comparison == Comparison::Flicker) {
        active_ = flicks_ % panes_.size();
    }
}

void Scene::addOverlay(const std::vector<Workspace::ResultPointer>& results) {
    const auto result = std::ranges::find_if(results, &Result::overlaid);
    const bool isOffered =
        document().hasImage() && std::ranges::count(sourcesOf(*document().outcome()), view().overlay) > 0;
    Shown picture = result != results.end() ? (*result)->picture() : nullptr;
    if (!picture && isOffered && view().overlay != Source::Image) {
        picture = fetch(view().overlay).picture;
    }
    if (!picture) {
        return;
    }
    const ShownPart part = picture->image.isMap() ? ShownPart::Real : ShownPart::Magnitude;
    Contrast first = firstContrast(part, *picture);
    first.map = first.map == ColourMap::Grey ? ColourMap::Hot : first.map;
    const Placed placed = placeBeside(picture->image, volumeIn(*picture), lead().placed);
    const QString title = result != results.end() ? workspace_.titleOf(**result) : labelOf(view().overlay);
    for (Pane& pane : std::span(panes_).first(compares_ ? 1 : panes_.size())) {
        pane.overlay = {planeOf(placed, pane.cut, part),
                        &view().contrastFor("overlay/" + asText(picture->image.quantity), first),
                        asText(picture->image.unit), title};
    }
}

void Scene::update() {
    if (std::exchange(scan_, document().scan()) != document().scan()) {
        chosenRegion.reset();
    }
    panes_ = {leadPane()};
    const std::vector<Workspace::ResultPointer> results = workspace_.results();
    std::vector<Workspace::ResultPointer> others;
    std::ranges::copy_if(results, std::back_inserter(others), [this](const Workspace::ResultPointer& result) {
        return result->compared && result != lead().result && lead().picture && view().source == Source::Image;
    });
    compares_ = !others.empty();
    gatherAxes(lead().picture, others);
    if (lead().picture) {
        panes_.front().placed = placeAlone(lead().picture->image, volumeIn(*lead().picture));
        sayWhere(panes_.front());
        const Pane blank = lead();
        const bool threePlanes = arrangement() == Arrangement::ThreePlanes;
        panes_.resize(threePlanes ? 3 : 1, blank);
        for (std::size_t index = 0; index < panes_.size(); ++index) {
            Pane& pane = panes_[index];
            pane.planeIndex =
                arrangement() < Arrangement::ThreePlanes ? static_cast<std::size_t>(arrangement()) : index;
            pane.layer.title = index == 0 ? pane.layer.title : nameOfPlane(blank.placed, index);
            const std::size_t normal = isVolume() ? normalAxes(blank.placed)[pane.planeIndex] : 2;
            const Viewpoint& viewpoint = view().viewpoints[pane.planeIndex];
            cutPane(pane,
                    cutAcross(blank.placed, normal, blank.placed.grid.poseAt(crosshair()).position)
                        .turned(viewpoint.quarterTurns, viewpoint.mirrored),
                    {});
        }
        if (compares_) {
            addComparisons(others);
        }
        addOverlay(results);
    }
    comparer_.forgetAllBut(panes_);
    if (const bool flickers = compares_ && view().comparison == Comparison::Flicker; flickers != flicker_.isActive()) {
        flickers ? flicker_.start() : flicker_.stop();
    }
    if (document().hasImage()) {
        document().setShownImage(volumeIn(*document().outcome()->picture));
    }
    emit changed();
}

} // namespace volute::ui
