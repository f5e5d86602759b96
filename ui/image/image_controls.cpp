#include "ui/image/image_controls.hpp"

#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QButtonGroup>
#include <QGridLayout>
#include <QLabel>
#include <QSlider>
#include <numeric>

namespace volute::ui {

ImageToolbar::ImageToolbar(QWidget* parent)
    : QWidget(parent),
      source_(comboBox("source", tr("What to show"),
                       {tr("Image"), tr("Coil images"), tr("Coil maps"), tr("Point spread"), tr("Network mask")})),
      part_(comboBox("part", tr("Which part of the complex values"),
                     {tr("Magnitude"), tr("Phase"), tr("Real"), tr("Imaginary")})),
      arrangement_(comboBox(
          "arrangement", tr("How to show the volume"),
          {tr("x–y plane"), tr("x–z plane"), tr("y–z plane"), tr("Three planes"), tr("Maximum"), tr("Volume")})),
      comparison_(new QWidget), pins_(comboBox("pins", tr("A pinned result"), {tr("nothing")})),
      mode_(comboBox("comparison", tr("How to compare"), {tr("side by side"), tr("as a difference")})) {
    auto* top = row({});
    auto* tools = new QButtonGroup(this);
    const std::array<std::tuple<const char*, QString, Qt::Key>, 4> kinds{
        {{"window", tr("Window and level: drag across and down"), Qt::Key_W},
         {"pan", tr("Pan; also the middle button or Shift"), Qt::Key_M},
         {"region", tr("Region statistics: drag a box, click to remove it"), Qt::Key_R},
         {"line", tr("Line profile: drag a line, click to remove it"), Qt::Key_L}}};
    for (const auto& [name, tip, key] : kinds) {
        QToolButton* button = toolButton(name, tip, key);
        button->setCheckable(true);
        button->setChecked(tools->buttons().empty());
        tools->addButton(button, static_cast<int>(tools->buttons().size()));
        top->addWidget(button);
    }
    QToolButton* pin = toolButton("pin", tr("Pin this result, to compare others with it"), Qt::Key_P);
    top->addWidget(pin);
    top->addStretch();
    for (QComboBox* box : {arrangement_, source_, part_}) {
        top->addWidget(box);
    }
    QToolButton* unpin = toolButton("cancel", tr("Forget this pinned result"));
    unpin->setObjectName("unpin");
    pins_->setSizePolicy(QSizePolicy::Ignored, QSizePolicy::Fixed);
    QHBoxLayout* bottom = row({new QLabel(tr("Compare with")), pins_, mode_, unpin});
    bottom->setStretch(1, 1);
    comparison_->setLayout(bottom);
    comparison_->hide();
    arrangement_->setCurrentIndex(static_cast<int>(Arrangement::ThreePlanes));
    auto* layout = column({comparison_}, 0);
    layout->insertLayout(0, top);
    setLayout(layout);

    connect(tools, &QButtonGroup::idClicked, this, [this](int id) { emit toolChosen(static_cast<Tool>(id)); });
    connect(pin, &QToolButton::clicked, this, &ImageToolbar::pinRequested);
    connect(source_, &QComboBox::currentIndexChanged, this, &ImageToolbar::sourceChanged);
    connect(part_, &QComboBox::currentIndexChanged, this, &ImageToolbar::partChanged);
    for (QComboBox* box : {arrangement_, pins_, mode_}) {
        connect(box, &QComboBox::currentIndexChanged, this, &ImageToolbar::arrangementChanged);
    }
    connect(unpin, &QToolButton::clicked, this, [this] {
        if (const std::optional<std::size_t> index = this->pin()) {
            pins_->setCurrentIndex(0);
            pins_->removeItem(static_cast<int>(*index) + 1);
            comparison_->setVisible(pins_->count() > 1);
            emit pinRemoved(*index);
        }
    });
}

ImageToolbar::Source ImageToolbar::source() const { return static_cast<Source>(source_->currentIndex()); }

ShownPart ImageToolbar::part() const { return static_cast<ShownPart>(part_->currentIndex()); }

ImageToolbar::Arrangement ImageToolbar::arrangement() const {
    return static_cast<Arrangement>(arrangement_->currentIndex());
}

std::optional<std::size_t> ImageToolbar::pin() const {
    return pins_->currentIndex() > 0 && source() == Source::Image
               ? std::optional<std::size_t>(pins_->currentIndex() - 1)
               : std::nullopt;
}

bool ImageToolbar::showsDifference() const { return mode_->currentIndex() == 1; }

void ImageToolbar::setSource(Source source) { source_->setCurrentIndex(static_cast<int>(source)); }

void ImageToolbar::offerVolumeViews(bool offered) { arrangement_->setVisible(offered); }

void ImageToolbar::addPin(const QString& name) {
    pins_->addItem(name);
    pins_->setCurrentIndex(pins_->count() - 1);
    comparison_->show();
}

AxisSliders::AxisSliders(QWidget* parent)
    : QWidget(parent), play_(toolButton("play", tr("Play the frames"), Qt::Key_Space)) {

    auto* grid = new QGridLayout(this);
    grid->setContentsMargins(2, 0, 2, 0);
    grid->setVerticalSpacing(0);
    for (std::size_t axis = 0; axis < rows_.size(); ++axis) {
        QString name = axis < 3 ? QString("xyz"[axis]) : QString(enumNames<AxisKind>.at(axis - 3));
        name[0] = axis < 3 ? name[0] : name[0].toUpper();
        const auto index = static_cast<int>(axis);
        const Row& row = rows_[axis] = {new QLabel(name), new QSlider(Qt::Horizontal), new QLabel("0")};
        row.slider->setObjectName(name);
        row.slider->setRange(0, 0);

        grid->addWidget(row.name, index, 0);
        grid->addWidget(row.slider, index, 1);
        grid->addWidget(row.value, index, 2);
        connect(row.slider, &QSlider::valueChanged, this, [this, axis] {
            showValue(axis);
            emit moved(axis);
        });
    }
    grid->addWidget(play_, of(AxisKind::Frame), 3, static_cast<int>(rows_.size() - of(AxisKind::Frame)), 1,
                    Qt::AlignTop);
    play_->setCheckable(true);
    cine_.setInterval(80);
    connect(play_, &QToolButton::toggled, this, [this](bool playing) {
        play_->setIcon(icon(playing ? "pause" : "play"));
        playing ? cine_.start() : cine_.stop();
    });
    connect(&cine_, &QTimer::timeout, this, [this] {
        QSlider& frames = *rows_[playedAxis()].slider;
        frames.setValue((frames.value() + 1) % (frames.maximum() + 1));
    });
}

void AxisSliders::showValue(std::size_t axis) {
    const auto& [name, slider, value, along] = rows_[axis];
    const std::size_t index = at(axis);
    value->setText(asText(index < along.coordinates.size()
                              ? text("{} ({} {})", index, along.coordinates[index], along.unit)
                              : toText(index)));
    // So that the slider does not change its length under the mouse.
    value->setMinimumWidth(
        value->fontMetrics().horizontalAdvance(along.coordinates.empty() ? "0000" : "000 (-000.00 mm)"));
}

void AxisSliders::setAxis(AxisKind kind, const Axes& axes) {
    rows_[of(kind)].axis = axes.named(kind);
    setLength(of(kind), axes.sizeOf(kind), true);
}

std::size_t AxisSliders::volumeIn(const Axes& axes) const {
    const Axes all = axes.expanded();
    return std::accumulate(all.rbegin(), all.rend(), std::size_t{0}, [this](std::size_t slower, const Axis& axis) {
        return slower * axis.size + std::min(at(of(axis.kind)), axis.size - 1);
    });
}

void AxisSliders::setLength(std::size_t axis, std::size_t length, bool visible) {
    const auto& [name, slider, value, along] = rows_[axis];
    if (const int last = static_cast<int>(length) - 1; last != slider->maximum()) {
        const QSignalBlocker blocker(slider);
        slider->setRange(0, last);
        slider->setValue(axis <= of(AxisKind::Slice) ? (last + 1) / 2 : 0);
    }
    showValue(axis);
    for (QWidget* part : std::array<QWidget*, 3>{name, slider, value}) {
        part->setVisible(visible && length > 1);
    }
    const bool plays = !rows_[playedAxis()].slider->isHidden();
    play_->setVisible(plays);
    play_->setChecked(play_->isChecked() && plays);
}

std::size_t AxisSliders::playedAxis() const {
    for (const AxisKind kind : {AxisKind::Heart, AxisKind::Breathing}) {
        if (rows_[of(kind)].slider->maximum() > 0) {
            return of(kind);
        }
    }
    return of(AxisKind::Frame);
}

std::size_t AxisSliders::at(std::size_t axis) const { return static_cast<std::size_t>(rows_[axis].slider->value()); }

void AxisSliders::moveTo(std::size_t axis, std::size_t index) { rows_[axis].slider->setValue(static_cast<int>(index)); }

void AxisSliders::step(std::size_t axis, int steps) {
    rows_[axis].slider->setValue(rows_[axis].slider->value() + steps);
}

} // namespace volute::ui
