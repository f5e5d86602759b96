#include "ui/image/image_panel.hpp"

#include "core/analysis/metrics.hpp"
#include "core/base/observer.hpp"
#include "ui/image/volume_view.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QGridLayout>

namespace volute::ui {
namespace {

using Source = ImageToolbar::Source;
using Arrangement = ImageToolbar::Arrangement;

QString number(double value) { return QString::number(value, 'g', 4); }

Contrast firstContrast(ShownPart part, double white) {
    const double high = part == ShownPart::Phase ? pi : white;
    return part == ShownPart::Magnitude ? Contrast{0, white} : Contrast{-high, high, true};
}

QString titleOf(const Report& report) {
    return asText(report.recipe.method->name) +
           (report.recipe.lambda ? QObject::tr(", λ %1").arg(*report.recipe.lambda) : QString()) +
           (report.solver ? QObject::tr(", residual %1").arg(report.solver->residual, 0, 'g', 3) : QString());
}

/// Of the magnitudes, with the pinned image as the reference.
QString similarityOf(const Image& pinned, const Image& image) {
    if (pinned.matrix != image.matrix || pinned.volumes() != image.volumes()) {
        return QObject::tr("The two differ in size, so there are no metrics and no difference.");
    }
    const auto magnitudes = [](const Image& source) {
        return mapped<Array<double>>(source.values, [](Complex value) { return std::sqrt(squaredMagnitude(value)); });
    };
    std::vector<std::size_t> shape{image.matrix[0], image.matrix[1], image.matrix[2], image.volumes()};
    std::erase(shape, 1);
    const Similarity found = compareImages(magnitudes(pinned), magnitudes(image), shape);
    return pinned.values == image.values ? QObject::tr("The two are identical. Change an option to see what it does.")
                                         : QObject::tr("Against the pinned one: NRMSE %1, PSNR %2 dB, SSIM %3")
                                               .arg(number(found.nrmse), number(found.psnr), number(found.ssim));
}

} // namespace

ImagePanel::ImagePanel(Document& document, QWidget* parent)
    : QWidget(parent), document_(document), toolbar_(new ImageToolbar), stage_(new QWidget), volume_(new VolumeView),
      sliders_(new AxisSliders), profile_(new Plot({}, tr("Profile"))), figures_(richLabel("imageFigures")),
      caption_(new QLabel) {
    auto* grid = new QGridLayout(stage_);
    grid->setContentsMargins(0, 0, 0, 0);
    grid->setSpacing(2);
    for (std::size_t index = 0; index < canvases_.size(); ++index) {
        canvases_[index] = new PlaneCanvas;
        canvases_[index]->setObjectName(index == 0 ? "imageCanvas" : QString("imageCanvas%1").arg(index));
        grid->addWidget(canvases_[index], static_cast<int>(index / 2), static_cast<int>(index % 2));
        connectCanvas(index);
    }
    grid->addWidget(volume_, 1, 1);
    profile_->setObjectName("profile");
    profile_->setPlaceholder(tr("Drag a line. A click removes it."));
    profile_->setFixedHeight(110);
    caption_->setObjectName("imageCaption");
    caption_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    QVBoxLayout* layout = column({toolbar_, stage_, profile_, sliders_, figures_, caption_});
    layout->setStretch(1, 1);
    setLayout(layout);

    connect(toolbar_, &ImageToolbar::sourceChanged, this, [this] {
        contrast_.fixed = false;
        derive();
    });
    connect(toolbar_, &ImageToolbar::partChanged, this, [this] {
        contrast_.fixed = differenceContrast_.fixed = false;
        refresh();
    });
    connect(toolbar_, &ImageToolbar::arrangementChanged, this, &ImagePanel::compare);
    connect(toolbar_, &ImageToolbar::pinRequested, this, [this] {
        if (document_.outcome()) {
            pin(*document_.outcome());
        }
    });
    connect(toolbar_, &ImageToolbar::pinRemoved, this,
            [this](std::size_t index) { pins_.erase(pins_.begin() + static_cast<std::ptrdiff_t>(index)); });
    connect(toolbar_, &ImageToolbar::toolChosen, this, [this](Tool tool) {
        std::ranges::for_each(canvases_, [tool](PlaneCanvas* canvas) { canvas->setTool(tool); });
        tool_ = tool;
        measure();
    });
    connect(sliders_, &AxisSliders::moved, this, [this](std::size_t axis) {
        const bool choosesImage = axis >= AxisSliders::of(AxisKind::Slice) && axis != AxisSliders::of(AxisKind::Coil);
        choosesImage && toolbar_->showsDerived() ? derive() : refresh();
    });
    connectDocument();
    refresh();
    describePixel(0, std::nullopt);
}

void ImagePanel::connectCanvas(std::size_t index) {
    const PlaneCanvas* canvas = canvases_[index];
    connect(canvas, &PlaneCanvas::viewChanged, this, &ImagePanel::measure);
    connect(canvas, &PlaneCanvas::resetRequested, this, &ImagePanel::resetView);
    connect(canvas, &PlaneCanvas::hovered, this,
            [this, index](std::optional<QPoint> pixel) { describePixel(index, pixel); });
    connect(canvas, &PlaneCanvas::clicked, this, [this, index](const QPoint& pixel) {
        const PlaneAxes& axes = orthogonalPlanes[planes_[index]];
        sliders_->moveTo(axes.across, static_cast<std::size_t>(pixel.x()));
        sliders_->moveTo(axes.down, static_cast<std::size_t>(pixel.y()));
    });
    connect(canvas, &PlaneCanvas::stepped, this, [this, index](int steps) {
        const bool isVolume = shown() && dimensionsOf(shown()->image.matrix) == 3;
        sliders_->step(isVolume ? orthogonalPlanes[planes_[index]].normal : AxisSliders::of(AxisKind::Slice), steps);
    });
}

void ImagePanel::connectDocument() {
    connect(&document_, &Document::opened, this, [this] {
        live_ = {};
        derived_.reset();
        viewpoints_ = {};
        toolbar_->setSource(Source::Image);
        resetView();
    });
    connect(&document_.worker(), &Worker::iterated, this, [this](const LiveIterate& iterate) {
        if (iterate.picture) {
            live_ = iterate;
            refresh();
        }
    });
    connect(&document_, &Document::busyChanged, this, [this] {
        live_ = document_.isBusy() ? live_ : LiveIterate{};
        if (!document_.isBusy() || !shown()) {
            refresh();
        }
    });
    connect(&document_, &Document::outcomeChanged, this, [this] {
        live_ = {};
        marksVoxel_ = false;
        derived_.reset();
        derive();
        compare();
    });
}

void ImagePanel::resetView() {
    contrast_.fixed = differenceContrast_.fixed = marksVoxel_ = false;
    std::ranges::for_each(viewpoints_, [](Viewpoint& view) { view = {.region = view.region, .line = view.line}; });
    refresh();
}

void ImagePanel::showVoxel(const Extent& voxel) {
    toolbar_->setSource(Source::Image);
    marksVoxel_ = true;
    for (std::size_t axis = 0; axis < 3; ++axis) {
        sliders_->moveTo(axis, voxel[axis]);
    }
    refresh();
}

void ImagePanel::derive() {
    const unsigned request = ++derivations_;
    if (toolbar_->showsDerived() && document_.isCurrent() && document_.outcome()->picture) {
        const auto kind = static_cast<Derived>(static_cast<int>(toolbar_->source()) - 1);
        const bool lacking = kind == Derived::CoilMaps && !document_.recipe().method->iterates();
        derived_ = lacking ? nullptr : derived_;
        if (!lacking) {
            document_.worker().ask(
                this,
                [kind, image = imageIndex()](Session& session, Observer& observer) {
                    return Picture::of(session.derive(kind, image, observer));
                },
                [this, request](Shown picture) {
                    if (request == derivations_) {
                        derived_ = std::move(picture);
                        refresh();
                    }
                });
        }
    } else {
        derived_.reset();
    }
    refresh();
}

void ImagePanel::pin(const Outcome& outcome) {
    if (outcome.picture) {
        pins_.push_back({outcome.picture, QString("%1: %2").arg(++pinsMade_).arg(titleOf(outcome.report))});
        toolbar_->setSource(Source::Image);
        toolbar_->addPin(pins_.back().name);
    }
}

void ImagePanel::showSupport() {
    toolbar_->setSource(toolbar_->source() == Source::Support ? Source::Image : Source::Support);
}

void ImagePanel::pinWavelet() {
    Recipe recipe = document_.recipe();
    recipe.method = &waveletMethod;
    recipe.lambda.reset();
    recipe.iterations.reset();
    document_.worker().ask(
        this,
        [recipe, input = document_.input()](Session& session, Observer& observer) {
            // Its iterates are not the document's.
            PartObserver aside(observer, 0, 1);
            Outcome outcome;
            outcome.picture = Picture::of(session.reconstruct(input, recipe, outcome.report, aside));
            return outcome;
        },
        [this](const Outcome& outcome) { pin(outcome); });
}

void ImagePanel::compare() {
    const unsigned request = ++comparisons_;
    similarity_.clear();
    if (const auto index = toolbar_->pin(); index && document_.outcome() && document_.outcome()->picture) {
        document_.worker().aside(
            this,
            [pinned = pins_.at(*index).picture, current = document_.outcome()->picture] {
                return similarityOf(pinned->image, current->image);
            },
            [this, request](const QString& figures) {
                similarity_ = request == comparisons_ ? figures : similarity_;
                measure();
            });
    }
    refresh();
}

ImagePanel::Shown ImagePanel::shown() const {
    const auto& outcome = document_.outcome();
    if (toolbar_->showsDerived()) {
        return derived_;
    }
    if (toolbar_->source() == Source::Support) {
        return outcome ? outcome->support : nullptr;
    }
    if (live_.picture || !outcome) {
        return live_.picture;
    }
    return outcome->picture ? outcome->picture : outcome->failed;
}

QString ImagePanel::title() const {
    const auto& outcome = document_.outcome();
    if (!shown()) {
        if (toolbar_->source() == Source::CoilMaps && !document_.recipe().method->iterates()) {
            return tr("Gridding uses no coil maps. Choose an iterative method.");
        }
        if (toolbar_->source() == Source::Support && !document_.isBusy()) {
            return tr("Only the learned method has a mask.");
        }
        return document_.isBusy() || (outcome && outcome->picture) ? tr("Working…") : tr("No image");
    }
    if (shown() == live_.picture) {
        return live_.image > 0 ? tr("Image %1, iteration %2").arg(live_.image).arg(live_.iteration)
                               : tr("Iteration %1").arg(live_.iteration);
    }
    if (shown() == outcome->failed) {
        return tr("Not a result: the bad values, on the last good image");
    }
    if (!document_.isCurrent()) {
        return tr("Earlier options");
    }
    return toolbar_->source() == Source::Image ? titleOf(outcome->report) : QString();
}

std::size_t ImagePanel::imageIndex() const { return sliders_->volumeIn(document_.outcome()->picture->image.axes); }

Plane ImagePanel::planeFrom(const Image& image, std::size_t plane) const {
    const PlaneAxes& axes = orthogonalPlanes[plane];
    const std::size_t position = std::min(sliders_->at(axes.normal), image.matrix[axes.normal] - 1);
    return planeOf(image, sliders_->volumeIn(image.axes), axes, position, toolbar_->part());
}

/// They follow the result, so that they do not jump while one slice of it is solved.
void ImagePanel::fitSliders() {
    const Image none;
    const auto& outcome = document_.outcome();
    const Image& displayed = shown() ? shown()->image : none;
    const Image& whole = outcome && outcome->picture ? outcome->picture->image : displayed;
    const Extent& matrix = derived_ ? displayed.matrix : whole.matrix;
    const bool isVolume = dimensionsOf(matrix) == 3;
    const auto plane = static_cast<std::size_t>(toolbar_->arrangement());
    const std::size_t stepped = plane < orthogonalPlanes.size() ? orthogonalPlanes[plane].normal : 2;
    toolbar_->offerVolumeViews(isVolume);
    for (std::size_t axis = 0; axis < 3; ++axis) {
        sliders_->setLength(axis, matrix[axis],
                            isVolume && axis == stepped && toolbar_->arrangement() <= Arrangement::ThreePlanes);
    }
    for (std::size_t index = 0; index < enumNames<AxisKind>.size(); ++index) {
        if (const auto kind = static_cast<AxisKind>(index); kind != AxisKind::Coil) {
            sliders_->setAxis(kind, whole.axes.expanded());
        } else if (derived_ || !toolbar_->showsDerived()) {
            sliders_->setAxis(kind, displayed.axes);
        }
    }
}

void ImagePanel::refresh() {
    fitSliders();
    const Shown picture = shown();
    const bool isVolume = picture && dimensionsOf(picture->image.matrix) == 3;
    const Arrangement arrangement = isVolume ? toolbar_->arrangement() : Arrangement::PlaneXy;
    const std::size_t plane = arrangement < Arrangement::ThreePlanes ? static_cast<std::size_t>(arrangement) : 0;
    const std::optional<std::size_t> pinned = picture ? toolbar_->pin() : std::nullopt;
    const bool rendered = !pinned && arrangement >= Arrangement::ThreePlanes;
    const bool threePlanes = rendered && arrangement == Arrangement::ThreePlanes;
    canvases_[0]->setVisible(!rendered || threePlanes);
    canvases_[1]->setVisible(pinned || threePlanes);
    canvases_[2]->setVisible(threePlanes);
    volume_->setVisible(rendered);
    planes_ = threePlanes ? std::array<std::size_t, 3>{0, 1, 2} : std::array{plane, plane, plane};
    if (!picture) {
        canvases_[0]->setPlane({}, title());
    } else {
        contrast_ = contrast_.fixed ? contrast_ : firstContrast(toolbar_->part(), picture->white);
        showPlanes(*picture);
        if (pinned) {
            showComparison(*picture, pins_.at(*pinned), plane);
        }
        if (rendered) {
            showVolume(picture, arrangement != Arrangement::Volume);
        }
    }
    measure();
}

void ImagePanel::showPlanes(const Picture& picture) {
    const bool threePlanes = planes_[0] != planes_[1];
    for (std::size_t index = 0; index < (threePlanes ? 3 : 1); ++index) {
        const PlaneAxes& axes = orthogonalPlanes[planes_[index]];
        const auto at = [this](std::size_t axis) { return static_cast<int>(sliders_->at(axis)); };
        canvases_[index]->link(contrast_, viewpoints_[planes_[index]]);
        canvases_[index]->setPlane(planeFrom(picture.image, planes_[index]),
                                   index == 0 ? title()
                                              : QString("%1 = %2").arg(QChar("xyz"[axes.normal])).arg(at(axes.normal)));
        canvases_[index]->setCrosshair(
            threePlanes || marksVoxel_ ? std::optional(QPoint(at(axes.across), at(axes.down))) : std::nullopt);
    }
}

void ImagePanel::showComparison(const Picture& picture, const Pin& pinned, std::size_t plane) {
    Plane other = planeFrom(pinned.picture->image, plane);
    const bool subtracts = toolbar_->showsDifference() && pinned.picture->image.matrix == picture.image.matrix;
    if (subtracts) {
        double largest = 0;
        for (std::size_t i = 0; i < other.values.size(); ++i) {
            const double difference = double{canvases_[0]->plane().values[i]} - other.values[i];
            other.values[i] = static_cast<float>(
                toolbar_->part() == ShownPart::Phase ? std::remainder(difference, 2 * pi) : difference);
            largest = std::isfinite(other.values[i]) ? std::max<double>(largest, std::abs(other.values[i])) : largest;
        }
        differenceContrast_ =
            differenceContrast_.fixed ? differenceContrast_ : firstContrast(ShownPart::Real, largest > 0 ? largest : 1);
    }
    canvases_[1]->link(subtracts ? differenceContrast_ : contrast_, viewpoints_[plane]);
    canvases_[1]->setPlane(std::move(other), subtracts ? tr("Minus %1").arg(pinned.name) : pinned.name);
    canvases_[1]->setCrosshair(std::nullopt);
}

void ImagePanel::showVolume(const Shown& picture, bool maximumIntensity) {
    const std::size_t volume = sliders_->volumeIn(picture->image.axes);
    if (std::get<0>(rendered_).lock() == picture && std::get<1>(rendered_) == volume &&
        std::get<2>(rendered_) == maximumIntensity) {
        return;
    }
    rendered_ = {picture, volume, maximumIntensity};
    document_.worker().aside(
        this, [picture, volume] { return CoarseVolume::of(picture->image, volume, picture->white); },
        [this, maximumIntensity](const CoarseVolume& coarse) { volume_->setVolume(coarse, maximumIntensity); });
}

void ImagePanel::measure() {
    QStringList lines;
    std::vector<Plot::Curve> curves;
    for (std::size_t index = 0; index < canvases_.size(); ++index) {
        PlaneCanvas& canvas = *canvases_[index];
        canvas.update();
        const Viewpoint& viewpoint = viewpoints_[planes_[index]];
        if (canvas.isHidden() || canvas.plane().values.empty()) {
            continue;
        }
        if (viewpoint.region) {
            const RegionStatistics region = measureRegion(canvas.plane(), canvas.inPixels(*viewpoint.region));
            lines << legendEntry(seriesColour(index), "■", tr("%1 pixels:").arg(region.pixels)) +
                         tr("mean %1, deviation %2, from %3 to %4")
                             .arg(number(region.mean), number(region.deviation), number(region.least),
                                  number(region.most)) +
                         (region.notFinite > 0 ? tr("; %1 more are not finite").arg(region.notFinite) : QString());
        }
        if (viewpoint.line) {
            Plot::Curve& curve = curves.emplace_back(Plot::Curve{.colour = seriesColour(index)});
            for (const auto& [distance, value] : profileAlong(canvas.plane(), canvas.inPixels(*viewpoint.line))) {
                curve.points.emplace_back(distance, value);
            }
            profile_->setTitles(canvas.plane().hasSize ? tr("mm") : tr("pixels"), tr("Profile"));
        }
    }
    if (!similarity_.isEmpty() && toolbar_->pin()) {
        lines << similarity_;
    }
    // Room is made when a tool is chosen, so that the image does not move under the first drag.
    if (tool_ == Tool::Region && !viewpoints_[planes_[0]].region) {
        lines.prepend(tr("Drag a rectangle. A click removes it."));
    }
    figures_->setText(lines.join("<br>"));
    figures_->setVisible(!lines.empty());
    profile_->setVisible(!curves.empty() || tool_ == Tool::Line);
    profile_->setCurves(std::move(curves));
}

void ImagePanel::describePixel(std::size_t canvas, std::optional<QPoint> pixel) {
    caption_->setEnabled(pixel.has_value());
    if (!pixel) {
        caption_->setText(tr("Drag: window and level. Wheel: zoom. Ctrl+wheel: slices. Double-click: reset."));
        return;
    }
    const PlaneAxes& axes = orthogonalPlanes[planes_[canvas]];
    Extent voxel{};
    voxel[axes.across] = static_cast<std::size_t>(pixel->x());
    voxel[axes.down] = static_cast<std::size_t>(pixel->y());
    voxel[axes.normal] = sliders_->at(axes.normal);
    const float value = canvases_[canvas]->plane().at(voxel[axes.across], voxel[axes.down]);
    caption_->setText(
        tr("Voxel (%1): %2")
            .arg(asText(join(std::span(voxel).first(shown() ? dimensionsOf(shown()->image.matrix) : 2), ", ")),
                 std::isnan(value) ? tr("NaN")
                                   : (number(value) + " " + asText(shown() ? shown()->image.unit : "")).trimmed()));
}

} // namespace volute::ui
