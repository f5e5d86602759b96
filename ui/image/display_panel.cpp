#include "ui/image/display_panel.hpp"

#include "ui/model/sources.hpp"
#include "ui/widgets/controls.hpp"
#include "ui/widgets/plot.hpp"
#include "ui/widgets/theme.hpp"

#include <QCheckBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QSlider>

namespace volute::ui {
namespace {

/// Empty bins are drawn a little under 1.
std::vector<QPointF> histogramOf(const Plane& plane) {
    constexpr std::size_t bins = 80;
    RegionStatistics all;
    std::ranges::for_each(plane.values, [&](float value) { all.add(value); });
    const double width = (all.most - all.least) / bins;
    std::vector<QPointF> points;
    for (std::size_t bin = 0; bin < bins && width > 0; ++bin) {
        points.emplace_back(all.least + (static_cast<double>(bin) + 0.5) * width, 0);
    }
    for (std::size_t pixel = 0; pixel < plane.values.size() && width > 0; ++pixel) {
        if (std::isfinite(plane.values[pixel]) && plane.covers(pixel)) {
            points[std::min(static_cast<std::size_t>((plane.values[pixel] - all.least) / width), bins - 1)].ry() += 1;
        }
    }
    return points;
}

} // namespace

DisplayPanel::DisplayPanel(Scene& scene, QWidget* parent)
    : LazyPanel(parent), scene_(scene), form_(new QFormLayout(this)),
      histogram_(new Plot("histogram", tr("value"), tr("Pixels in this plane"), Plot::Scale::Logarithmic)),
      overlay_(comboBox("overlay", tr("What is laid over the image. It is clear at and below its lower limit."), {})),
      overlayOpacity_(makeOpacity("overlayOpacity", &ViewState::overlayOpacity)),
      volumeOpacity_(makeOpacity("volumeOpacity", &ViewState::volumeOpacity)) {
    controls_ = {makeControls(false), makeControls(true)};
    histogram_->setFixedHeight(150);
    histogram_->setSizePolicy(QSizePolicy::Expanding, QSizePolicy::Fixed);
    histogram_->setToolTip(tr("Drag the two lines to set the limits."));
    overlay_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    form_->setContentsMargins(6, 4, 6, 4);
    form_->addRow(histogram_);
    form_->addRow(controls_[0].whole);
    form_->addRow(tr("Volume's opacity"), volumeOpacity_);
    form_->addRow(tr("Overlay"), overlay_);
    form_->addRow(controls_[1].whole);
    form_->addRow(tr("Its opacity"), overlayOpacity_);
    connect(histogram_, &Plot::guideMoved, this,
            [this](std::size_t guide, double to) { setLimit(false, guide == 1, to); });
    connect(overlay_, &QComboBox::activated, this, &DisplayPanel::chooseOverlay);
    connect(&scene, &Scene::changed, this, &LazyPanel::invalidate);
    connect(&scene, &Scene::restyled, this, &LazyPanel::invalidate);
}

DisplayPanel::Controls DisplayPanel::makeControls(bool ofOverlay) {
    const auto name = [ofOverlay](const char* part) { return QByteArray(ofOverlay ? "overlay-" : "") + part; };
    const Controls made{numberField(name("low"), tr("The value at the low end of the colours"),
                                    [this, ofOverlay](double value) { setLimit(ofOverlay, false, value); }),
                        numberField(name("high"), tr("The value at the high end of the colours"),
                                    [this, ofOverlay](double value) { setLimit(ofOverlay, true, value); }),
                        comboBox(name("colourMap"), tr("The colour map"),
                                 {tr("Grey"), tr("Viridis"), tr("Hot"), tr("Signed"), tr("Cyclic")}),
                        new QCheckBox(tr("Log scale")), new QWidget};
    made.logarithmic->setObjectName(name("logScale"));
    QPushButton* automatic = pushButton(name("autoLimits"), tr("Auto"), tr("Let the limits follow the image"));
    automatic->setFixedWidth(fontMetrics().horizontalAdvance(automatic->text()) + 16);
    QVBoxLayout* layout = column({}, 0);
    layout->addLayout(row({new QLabel(tr("From")), made.low, new QLabel(tr("to")), made.high, automatic}));
    layout->addLayout(row({made.map, made.logarithmic}));
    made.whole->setLayout(layout);
    made.whole->setSizePolicy(QSizePolicy::Preferred, QSizePolicy::Fixed);
    const auto edit = [this, ofOverlay](const std::function<void(Contrast&)>& change) {
        if (const Layer* edited = layer(ofOverlay)) {
            change(*edited->contrast);
            // Images of one kind are coloured alike, even if each has its own limits.
            for (const Pane& pane : ofOverlay ? std::span<const Pane>() : scene_.panes()) {
                if (pane.layer.contrast != nullptr && pane.layer.unit == edited->unit &&
                    pane.isDifference == scene_.active().isDifference) {
                    change(*pane.layer.contrast);
                }
            }
            scene_.update();
        }
    };
    connect(automatic, &QPushButton::clicked, this,
            [edit] { edit([](Contrast& contrast) { contrast.fixed = false; }); });
    connect(made.map, &QComboBox::currentIndexChanged, this,
            [edit](int map) { edit([map](Contrast& contrast) { contrast.map = static_cast<ColourMap>(map); }); });
    connect(made.logarithmic, &QCheckBox::clicked, this,
            [edit](bool on) { edit([on](Contrast& contrast) { contrast.logarithmic = on; }); });
    return made;
}

QSlider* DisplayPanel::makeOpacity(const char* name, double ViewState::* field) {
    auto* slider = new QSlider(Qt::Horizontal);
    slider->setObjectName(name);
    slider->setRange(0, 100);
    connect(slider, &QSlider::valueChanged, this, [this, field](int percent) {
        scene_.view().*field = percent / 100.0;
        scene_.restyle();
    });
    return slider;
}

const Layer* DisplayPanel::layer(bool ofOverlay) const {
    if (ofOverlay) {
        const std::optional<Layer>& overlay = scene_.lead().overlay;
        return overlay ? &*overlay : nullptr;
    }
    return scene_.active().layer.contrast != nullptr ? &scene_.active().layer : nullptr;
}

void DisplayPanel::setLimit(bool ofOverlay, bool isHigh, double value) {
    if (const Layer* edited = layer(ofOverlay)) {
        Contrast& contrast = *edited->contrast;
        const double width = std::max(contrast.high - contrast.low, 1e-6 * std::abs(value));
        (isHigh ? contrast.high : contrast.low) = value;
        if (contrast.high <= contrast.low) {
            (isHigh ? contrast.low : contrast.high) = isHigh ? value - width : value + width;
        }
        contrast.fixed = true;
        scene_.restyle();
    }
}

void DisplayPanel::listOverlays() {
    QStringList names{tr("none")};
    overlays_ = {{Source::Image, {}}};
    qsizetype chosen = 0;
    const auto& outcome = scene_.document().outcome();
    for (const Source source : outcome ? sourcesOf(*outcome) : std::vector<Source>()) {
        if (source >= Source::Snr) {
            chosen = source == scene_.view().overlay ? names.size() : chosen;
            names << labelOf(source);
            overlays_.push_back({source, {}});
        }
    }
    for (const Workspace::ResultPointer& result : scene_.workspace().results()) {
        if (result != scene_.lead().result || result->overlaid) {
            chosen = result->overlaid ? names.size() : chosen;
            names << scene_.workspace().titleOf(*result);
            overlays_.emplace_back(Source::Image, result);
        }
    }
    if (overlay_->property("names") != names) {
        overlay_->setProperty("names", names);
        overlay_->clear();
        overlay_->addItems(names);
    }
    overlay_->setCurrentIndex(static_cast<int>(chosen));
}

void DisplayPanel::chooseOverlay(int index) {
    const auto& [source, chosen] = overlays_.at(static_cast<std::size_t>(index));
    scene_.view().overlay = source;
    for (const Workspace::ResultPointer& result : scene_.workspace().results()) {
        result->overlaid = result == chosen.lock();
    }
    scene_.workspace().resultsEdited();
}

void DisplayPanel::refresh() {
    for (const bool ofOverlay : {false, true}) {
        const Controls& controls = controls_[ofOverlay ? 1 : 0];
        const Layer* shown = layer(ofOverlay);
        controls.whole->setEnabled(shown != nullptr);
        if (shown != nullptr) {
            showNumber(controls.low, shown->contrast->shownLow());
            showNumber(controls.high, shown->contrast->high);
            showChoice(controls.map, static_cast<int>(shown->contrast->map));
            controls.logarithmic->setChecked(shown->contrast->logarithmic);
        }
    }
    if (const Layer* shown = layer(false)) {
        histogram_->setTitles(shown->unit.isEmpty() ? tr("value") : shown->unit, histogram_->title());
        histogram_->setCurves({{histogramOf(shown->plane), colours::accent}},
                              {{shown->contrast->shownLow(), Qt::Vertical, colours::warning, true},
                               {shown->contrast->high, Qt::Vertical, colours::warning, true}});
    } else {
        histogram_->setCurves({});
    }
    listOverlays();
    for (const auto& [slider, value] :
         {std::pair(overlayOpacity_, scene_.view().overlayOpacity), {volumeOpacity_, scene_.view().volumeOpacity}}) {
        const QSignalBlocker blocker(slider);
        slider->setValue(qRound(100 * value));
    }
    form_->setRowVisible(controls_[1].whole, layer(true) != nullptr);
    form_->setRowVisible(overlayOpacity_, layer(true) != nullptr);
    form_->setRowVisible(volumeOpacity_, scene_.arrangement() == Arrangement::Volume);
}

} // namespace volute::ui
