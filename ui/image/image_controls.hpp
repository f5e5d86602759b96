#pragma once

#include "core/data/axes.hpp"
#include "ui/image/plane_canvas.hpp"

#include <QTimer>

class QComboBox;
class QGridLayout;
class QLabel;
class QSlider;
class QToolButton;

namespace volute::ui {

/// The choices above an image: what is shown, how, and what the mouse does.
class ImageToolbar : public QWidget {
    Q_OBJECT

public:
    enum class Source : std::uint8_t { Image, CoilImages, CoilMaps, PointSpread, Support };
    enum class Arrangement : std::uint8_t { PlaneXy, PlaneXz, PlaneYz, ThreePlanes, MaximumIntensity, Volume };

    explicit ImageToolbar(QWidget* parent = nullptr);

    [[nodiscard]] Source source() const;
    [[nodiscard]] ShownPart part() const;
    [[nodiscard]] Arrangement arrangement() const;
    /// The pinned result that the image is compared with, if any.
    [[nodiscard]] std::optional<std::size_t> pin() const;
    [[nodiscard]] bool showsDifference() const;

    /// Whether the source is made on demand, for one image, with an axis of coils.
    [[nodiscard]] bool showsDerived() const { return source() != Source::Image && source() != Source::Support; }

    void setSource(Source source);
    void offerVolumeViews(bool offered);
    /// And compares with it.
    void addPin(const QString& name);

signals:
    void sourceChanged();
    void partChanged();
    void arrangementChanged();
    void toolChosen(volute::ui::Tool tool);
    void pinRequested();
    void pinRemoved(std::size_t index);

private:
    QComboBox* source_;
    QComboBox* part_;
    QComboBox* arrangement_;
    QWidget* comparison_;
    QComboBox* pins_;
    QComboBox* mode_;
};

/// A slider for each axis of an image that is longer than 1, and cine for its frames.
class AxisSliders : public QWidget {
    Q_OBJECT

public:
    /// The sliders are numbered x, y, z and then by kind of axis.
    static constexpr std::size_t of(AxisKind kind) { return 3 + static_cast<std::size_t>(kind); }

    explicit AxisSliders(QWidget* parent = nullptr);

    /// A slider keeps its place if its length stays.
    void setLength(std::size_t axis, std::size_t length, bool visible);
    /// With its coordinates, or hidden if the list does not have it.
    void setAxis(AxisKind kind, const Axes& axes);
    [[nodiscard]] std::size_t at(std::size_t axis) const;
    /// The one nearest to the sliders.
    [[nodiscard]] std::size_t volumeIn(const Axes& axes) const;
    void moveTo(std::size_t axis, std::size_t index);
    void step(std::size_t axis, int steps);

signals:
    void moved(std::size_t axis);

private:
    struct Row {
        QLabel* name;
        QSlider* slider;
        QLabel* value;
        Axis axis;
    };

    void showValue(std::size_t axis);
    /// The fastest axis of time.
    [[nodiscard]] std::size_t playedAxis() const;

    std::array<Row, 3 + enumNames<AxisKind>.size()> rows_{};
    QToolButton* play_;
    QTimer cine_;
};

} // namespace volute::ui
