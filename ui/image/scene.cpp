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

QString describe(const std::optional<Agreement>& agreement, const QString& against) {
    if (!agreement) {
        return {};
    }
    const Similarity& found = agreement->similarity;
    const QString figures = found.nrmse == 0 ? QObject::tr("identical")
                                             : QObject::tr("PSNR %1 dB, SSIM %2, NRMSE %3")
                                                   .arg(found.psnr, 0, 'f', 1)
                                                   .arg(found.ssim, 0, 'f', 3)
                                                   .arg(found.nrmse, 0, 'g', 2);
    return against + ": " + figures + (agreement->scale == 1 ? QString() : QObject::tr(", after scaling")) +
           (agreement->sharedPart > 0.99
                ? QString()
                : QObject::tr(", in the %1% that both cover").arg(qRound(100 * agreement->sharedPart)));
}

bool isReference(const Pane& pane) { return pane.result && !pane.result->reference.empty(); }

/// A file does not say what it holds, and is taken at the user's word.
bool areComparable(const Pane& pane, const Pane& other) {
    return pane.picture && other.picture && !pane.placed.isElsewhere && !other.placed.isElsewhere &&
           (pane.picture->image.unit == other.picture->image.unit || isReference(pane) || isReference(other));
}

/// The signal of two files has no common unit.
bool scalesDiffer(const Pane& pane, const Pane& other) {
    const bool haveOneInput =
        pane.result && other.result ? pane.result->outcome->input == other.result->outcome->input : !isReference(other);
    return !haveOneInput && pane.picture->image.unit.empty() && other.picture->image.unit.empty();
}

class RegionRemoval final : public QUndoCommand {
public:
    RegionRemoval(Scene& scene, ViewState& view, std::size_t index)
        : scene_(scene), regions_(view.regions), region_(regions_[index]) {}

    void redo() override {
        std::erase_if(regions_, [this](const Region& other) {
            return other.name == region_.name && other.colour == region_.colour;
        });
        scene_.restyle();
    }
    void undo() override {
        regions_.push_back(region_);
        scene_.restyle();
    }

private:
    Scene& scene_;
    std::vector<Region>& regions_;
    Region region_;
};

} // namespace

QString nameOfPlane(const Placed& placed, std::size_t planeIndex) {
    const QStringList names =
        placed.pose() ? QStringList{QObject::tr("Axial"), QObject::tr("Coronal"), QObject::tr("Sagittal")}
                      : QStringList{QObject::tr("x–y plane"), QObject::tr("x–z plane"), QObject::tr("y–z plane")};
    return names.at(static_cast<qsizetype>(planeIndex));
}

Scene::Scene(Workspace& workspace, QObject* parent) : QObject(parent), workspace_(workspace), scan_(document().scan()) {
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
    return awaitsAgreement_ || std::ranges::any_of(fetched_, [](const auto& entry) { return entry.second.isAwaited; });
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

QString Scene::placeOn(AxisKind kind) const {
    const Axis axis = axes_.named(kind);
    const std::size_t index = indexOn(kind);
    return asText(text("{} {}", nameOf(kind), index) +
                  (index < axis.coordinates.size() ? text(" at {} {}", axis.coordinates[index], axis.unit) : ""));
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
        pane.result = scan_->resultOf(outcome->recipe);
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
    const auto fits = [&](const Axis& axis) { return isTimeLike(axis.kind) && axis.size == own.front().size; };
    if (own.size() == 1 && own.front().kind == AxisKind::Frame && axes_.sizeOf(AxisKind::Frame) == 1) {
        const auto match = std::ranges::find_if(axes_, fits);
        own.front() = match != axes_.end() ? *match : own.front();
    }
    return own;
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

Contrast& Scene::contrastFor(const QString& key, const Contrast& first) {
    Contrast& contrast = view().contrasts.try_emplace(key, first).first->second;
    if (!contrast.fixed) {
        contrast.low = first.low;
        contrast.high = first.high;
    }
    return contrast;
}

/// Images with the same `scale` and quantity share a contrast; an empty one is that of the scan on show.
void Scene::cutPane(Pane& pane, const Cut& cut, const QString& scale) {
    const Image& image = pane.picture->image;
    pane.cut = cut;
    pane.part = image.isMap() && view().part == ShownPart::Magnitude ? ShownPart::Real : view().part;
    if ((pane.part == ShownPart::Phase || pane.part == ShownPart::Imaginary) && !pane.picture->hasPhase) {
        const bool isGridded =
            pane.result && pane.result->reference.empty() && !pane.result->outcome->report.recipe.method->iterates();
        pane.layer.title = isGridded ? tr("Gridding adds the coils' squares, which leaves no phase. Choose another "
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
    const bool sharesLeads = &pane != &lead() && scale.isEmpty() && lead().layer.contrast != nullptr &&
                             image.quantity == lead().picture->image.quantity;
    pane.layer.contrast = sharesLeads ? lead().layer.contrast
                                      : &contrastFor(QStringList{scale, asText(nameOf(view().source)),
                                                                 asText(image.quantity), asText(nameOf(pane.part))}
                                                         .join('/'),
                                                     first);
}

std::optional<Agreement> Scene::agreementOf(const Pane& pane, const Pane& other) {
    if (!areComparable(pane, other)) {
        return std::nullopt;
    }
    const AgreementKey key{pane.picture, other.picture, pane.placed.volume, other.placed.volume};
    if (const auto known = agreements_.find(key); known != agreements_.end()) {
        return known->second;
    }
    if (document().hasImage() && !std::exchange(awaitsAgreement_, true)) {
        document().worker().aside(
            this,
            [key, own = pane.placed, yardstick = other.placed, fitsScale = scalesDiffer(pane, other)] {
                return volute::agreementOf(own, yardstick, fitsScale);
            },
            [this, key](const std::optional<Agreement>& agreement) {
                awaitsAgreement_ = false;
                agreements_[key] = agreement;
                update();
            });
    }
    return std::nullopt;
}

void Scene::subtractFromLead(Pane& pane, double scale) {
    const Plane& own = lead().layer.plane;
    Plane& plane = pane.layer.plane = resampledOnto(own, pane.placed, pane.cut, pane.part);
    for (std::size_t pixel = 0; pixel < plane.values.size(); ++pixel) {
        const double other = plane.values[pixel];
        const double difference = pane.part == ShownPart::Phase ? std::remainder(own.values[pixel] - other, 2 * pi)
                                                                : own.values[pixel] - scale * other;
        plane.values[pixel] = plane.covers(pixel) ? static_cast<float>(difference) : 0;
    }
    pane.isDifference = true;
    pane.layer.title = tr("The present one minus %1").arg(pane.layer.title.section('\n', 0, 0));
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
    const bool isOtherFile = outcome.input != document().input();
    const bool hasOwnScale =
        image.unit.empty() && (isOtherFile || std::abs(std::log2(pane.picture->white / lead().picture->white)) > 3);
    cutPane(pane, lead().cut, hasOwnScale ? workspace_.titleOf(*result) : QString());
    return pane;
}

void Scene::score() {
    const auto reference = std::ranges::find_if(
        panes_, [this](const Pane& pane) { return isReference(pane) && areComparable(lead(), pane); });
    for (Pane& pane : panes_) {
        const bool hasReference = reference != panes_.end() && &pane != &*reference;
        if (pane.placed.isElsewhere) {
            pane.footer = tr("It lies elsewhere in the patient, and is shown by its centre.");
        } else if (pane.picture && !areComparable(lead(), pane) && &pane != &lead()) {
            pane.footer = tr("Another quantity, so there is no score and no difference.");
        } else if (hasReference) {
            pane.footer = describe(agreementOf(pane, *reference), tr("To the reference"));
        } else if (reference != panes_.end()) {
            const double scale = agreementOf(lead(), pane).value_or(Agreement()).scale;
            pane.footer =
                scale == 1 ? tr("The reference") : tr("The reference, times %1 for the scores").arg(shortNumber(scale));
        } else if (&pane != &lead()) {
            pane.footer = describe(agreementOf(lead(), pane), tr("To the present one"));
        }
        if (pane.picture && lead().placed.pose().has_value() != pane.placed.pose().has_value()) {
            pane.footer += tr("\nOne of the two has no orientation, so x is laid on x.");
        }
    }
}

void Scene::subtractAll() {
    double largest = 0;
    for (Pane& pane : std::span(panes_).subspan(1)) {
        if (!areComparable(lead(), pane) || pane.layer.plane.values.empty() || lead().layer.plane.values.empty()) {
            continue;
        }
        if (const std::optional<Agreement> agreement =
                scalesDiffer(lead(), pane) ? agreementOf(lead(), pane) : Agreement()) {
            subtractFromLead(pane, agreement->scale);
            std::ranges::for_each(pane.layer.plane.values, [&](float value) {
                largest = std::isfinite(value) ? std::max<double>(largest, std::abs(value)) : largest;
            });
        }
    }
    largest = largest > 0 ? largest : 1;
    for (Pane& pane : panes_) {
        if (pane.isDifference) {
            pane.layer.contrast =
                &contrastFor("difference/" + asText(nameOf(pane.part)), {-largest, largest, ColourMap::Signed});
        }
    }
}

void Scene::addComparisons(const std::vector<Workspace::ResultPointer>& others) {
    std::ranges::for_each(others,
                          [this](const Workspace::ResultPointer& result) { panes_.push_back(paneBeside(result)); });
    score();
    if (view().comparison == Comparison::Difference) {
        subtractAll();
    } else if (view().comparison == Comparison::Wipe && !panes_[1].layer.plane.values.empty()) {
        panes_.front().wiped = panes_[1].layer;
        panes_.front().footer = lead().footer.isEmpty() ? panes_[1].footer : lead().footer;
    } else if (view().comparison == Comparison::Flicker) {
        active_ = flicks_ % panes_.size();
    }
}

void Scene::removeChosenRegion() {
    if (const std::optional<std::size_t> index = std::exchange(chosenRegion, std::nullopt);
        index && *index < view().regions.size()) {
        scan_->history.push(new RegionRemoval(*this, view(), *index));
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
                        &contrastFor("overlay/" + asText(picture->image.quantity), first), asText(picture->image.unit),
                        title};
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
        if (const std::optional<AxisKind> kind = timeAxis(); kind && lead().picture != live_.picture) {
            panes_.front().layer.title.insert(lead().layer.title.section('\n', 0, 0).size(), "\n" + placeOn(*kind));
        }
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
    std::erase_if(agreements_, [&](const auto& entry) {
        return std::ranges::count(panes_, std::get<0>(entry.first), &Pane::picture) == 0 ||
               std::ranges::count(panes_, std::get<1>(entry.first), &Pane::picture) == 0;
    });
    if (const bool flickers = compares_ && view().comparison == Comparison::Flicker; flickers != flicker_.isActive()) {
        flickers ? flicker_.start() : flicker_.stop();
    }
    if (document().hasImage()) {
        document().setShownImage(volumeIn(*document().outcome()->picture));
    }
    emit changed();
}

} // namespace volute::ui
