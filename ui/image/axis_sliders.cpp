#include "ui/image/axis_sliders.hpp"

#include "ui/widgets/controls.hpp"
#include "ui/widgets/theme.hpp"

#include <QSlider>

namespace volute::ui {
namespace {

constexpr std::array speeds{0.1, 0.25, 0.5, 1.0, 2.0, 5.0, 20.0};
constexpr double untimedFramesPerSecond = 8;

} // namespace

QString titleOf(AxisKind kind) {
    const QString name = asText(nameOf(kind));
    return name.left(1).toUpper() + name.mid(1);
}

std::optional<double> secondsAlong(const Axis& axis) {
    const bool isTimed =
        axis.unit == "s" && axis.coordinates.size() > 1 && axis.coordinates.back() > axis.coordinates.front();
    return isTimed ? std::optional((axis.coordinates.back() - axis.coordinates.front()) /
                                   static_cast<double>(axis.size - 1))
                   : std::nullopt;
}

AxisSliders::AxisSliders(Scene& scene, QWidget* parent)
    : QWidget(parent), scene_(scene), play_(toolButton("play", tr("Play"), Qt::Key_Space)),
      speed_(comboBox("speed", tr("The speed of the film"), QStringList(speeds.size(), {}))) {
    QHBoxLayout* inSpace = row({});
    QVBoxLayout* rows = column({}, 0);
    rows->setSpacing(0);
    rows->addLayout(inSpace);
    for (std::size_t axis = 0; axis < space_.size(); ++axis) {
        space_[axis] = makeRow(QString("xyz"[axis]), [this, axis](std::size_t index) {
            Extent voxel = scene_.crosshair();
            voxel[axis] = index;
            scene_.moveCrosshair(voxel);
        });
        inSpace->addWidget(space_[axis].whole);
    }
    for (std::size_t axis = 0; axis < others_.size(); ++axis) {
        const auto kind = static_cast<AxisKind>(axis);
        others_[axis] = makeRow(titleOf(kind), [this, kind](std::size_t index) {
            // Another axis may be moved while the film runs, and does not take its place.
            const std::optional<AxisKind> played = play_->isChecked() ? scene_.timeAxis() : std::nullopt;
            scene_.moveAlong(kind, index);
            if (played && played != kind) {
                scene_.moveAlong(*played, scene_.indexOn(*played));
            }
            restartClock();
        });
        others_[axis].whole->findChild<QLabel*>()->setMinimumWidth(
            fontMetrics().horizontalAdvance(titleOf(AxisKind::Breathing)));
        rows->addWidget(others_[axis].whole);
    }
    QHBoxLayout* layout = row({play_, speed_});
    layout->insertLayout(0, rows, 1);
    setLayout(layout);
    play_->setCheckable(true);
    speed_->setCurrentIndex(3);
    speed_->setMinimumWidth(fontMetrics().horizontalAdvance(tr("0.25 × true speed")) + 30);
    cine_.setInterval(5);
    cine_.setTimerType(Qt::PreciseTimer);
    connect(play_, &QToolButton::toggled, this, [this](bool playing) {
        play_->setIcon(icon(playing ? "pause" : "play"));
        restartClock();
        playing ? cine_.start() : cine_.stop();
    });
    connect(speed_, &QComboBox::currentIndexChanged, this, &AxisSliders::restartClock);
    connect(&cine_, &QTimer::timeout, this, &AxisSliders::advance);
    connect(&scene, &Scene::changed, this, &AxisSliders::showScene);
    showScene();
}

AxisSliders::Row AxisSliders::makeRow(const QString& name, const std::function<void(std::size_t)>& moved) {
    const Row made{new QWidget, new QSlider(Qt::Horizontal), new QLabel};
    made.slider->setObjectName(name);
    made.slider->setPageStep(1);
    made.value->setObjectName(name + "Value");
    made.whole->setLayout(row({new QLabel(name), made.slider, made.value}));
    connect(made.slider, &QSlider::valueChanged, this, [moved](int index) { moved(static_cast<std::size_t>(index)); });
    return made;
}

void AxisSliders::showRow(const Row& row, std::size_t index, std::size_t size, const QString& coordinate) {
    row.whole->setVisible(size > 1);
    const QSignalBlocker blocker(row.slider);
    row.slider->setRange(0, static_cast<int>(size) - 1);
    row.slider->setValue(static_cast<int>(index));
    const auto line = [size](std::size_t at, const QString& after) {
        return tr("%1 of 0–%2").arg(at).arg(size - 1) + (after.isEmpty() ? after : ", " + after);
    };
    row.value->setText(line(index, coordinate));
    // So that the slider does not change its length under the mouse.
    row.value->setFixedWidth(
        row.value->fontMetrics().horizontalAdvance(line(size, coordinate.isEmpty() ? "" : "-000.0 mm")) + 4);
}

void AxisSliders::showScene() {
    const Placed& placed = scene_.lead().placed;
    const Arrangement arrangement = scene_.arrangement();
    for (std::size_t axis = 0; axis < space_.size(); ++axis) {
        const bool isStepped =
            scene_.isVolume() &&
            (arrangement == Arrangement::ThreePlanes ||
             (arrangement < Arrangement::ThreePlanes && normalAxes(placed)[scene_.lead().planeIndex] == axis));
        const std::size_t index = isStepped ? scene_.crosshair()[axis] : 0;
        const bool hasRoom = isStepped && placed.image->geometry.voxelMm && arrangement != Arrangement::ThreePlanes;
        const double mm = fromCentre(index, placed.size[axis]) * length(placed.grid.steps[axis]);
        showRow(space_[axis], index, isStepped ? placed.size[axis] : 1,
                hasRoom ? tr("%1 mm").arg(shortNumber(mm)) : QString());
    }
    for (std::size_t row = 0; row < others_.size(); ++row) {
        const Axis axis = scene_.axes().named(static_cast<AxisKind>(row));
        const std::size_t index = scene_.indexOn(axis.kind);
        QString coordinate =
            index < axis.coordinates.size() ? asText(text("{} {}", axis.coordinates[index], axis.unit)) : QString();
        if (axis.kind == AxisKind::Breathing) {
            coordinate = QStringList{tr("exhaled"), tr("between"), tr("inhaled")}.at((index > 0 ? 1 : 0) +
                                                                                     (index + 1 == axis.size ? 1 : 0));
        }
        showRow(others_[row], index, axis.size, coordinate);
    }
    const std::optional<AxisKind> played = scene_.timeAxis();
    play_->setVisible(played.has_value());
    speed_->setVisible(played.has_value());
    play_->setChecked(play_->isChecked() && played);
    const bool isTimed = played && secondsAlong(scene_.axes().named(*played));
    for (int index = 0; const double speed : speeds) {
        const QString timed = speed == 1 ? tr("True speed") : tr("%1 × true speed").arg(speed);
        speed_->setItemText(index++, isTimed ? timed : tr("%1 a second").arg(speed * untimedFramesPerSecond));
    }
}

double AxisSliders::framesPerSecond() const {
    const std::optional<double> seconds =
        secondsAlong(scene_.axes().named(scene_.timeAxis().value_or(AxisKind::Frame)));
    return speeds.at(static_cast<std::size_t>(speed_->currentIndex())) *
           (seconds ? 1 / *seconds : untimedFramesPerSecond);
}

void AxisSliders::stop() { play_->setChecked(false); }

void AxisSliders::restartClock() {
    startIndex_ = scene_.indexOn(scene_.timeAxis().value_or(AxisKind::Frame));
    clock_.start();
}

// By the clock, so that a slow display skips images and keeps the speed.
void AxisSliders::advance() {
    const AxisKind kind = scene_.timeAxis().value_or(AxisKind::Frame);
    const auto passed = static_cast<std::size_t>(static_cast<double>(clock_.elapsed()) / 1000 * framesPerSecond());
    if (const std::size_t index = (startIndex_ + passed) % scene_.axes().sizeOf(kind); index != scene_.indexOn(kind)) {
        scene_.moveAlong(kind, index);
    }
}

} // namespace volute::ui
