#pragma once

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

    /// Whether the source is made on demand, for one image, with coils in the place of echoes.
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
    enum Axis : std::uint8_t { X, Y, Z, Slice, Echo, Frame, Coil, Axes };

    explicit AxisSliders(QWidget* parent = nullptr);

    /// A slider keeps its place if its length stays.
    void setAxis(Axis axis, std::size_t length, bool visible);
    [[nodiscard]] std::size_t at(Axis axis) const;
    void moveTo(Axis axis, std::size_t index);
    void step(Axis axis, int steps);

signals:
    void moved(volute::ui::AxisSliders::Axis axis);

private:
    struct Row {
        QLabel* name;
        QSlider* slider;
        QLabel* value;
    };

    std::array<Row, Axes> rows_{};
    QToolButton* play_;
    QTimer cine_;
};

} // namespace volute::ui
