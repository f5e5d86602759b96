#pragma once

#include "ui/image/scene.hpp"

#include <QElapsedTimer>

class QComboBox;
class QLabel;
class QSlider;
class QToolButton;

namespace volute::ui {

/// "Heart", and so on.
QString titleOf(AxisKind kind);
/// From one image to the next, as the scan took them. Nothing if the axis has no times.
std::optional<double> secondsAlong(const Axis& axis);

/// A slider for each axis of the scene, and cine along its axis of time.
class AxisSliders : public QWidget {
    Q_OBJECT

public:
    explicit AxisSliders(Scene& scene, QWidget* parent = nullptr);

    /// At the chosen speed.
    [[nodiscard]] double framesPerSecond() const;
    void stop();

private:
    struct Row {
        QWidget* whole;
        QSlider* slider;
        QLabel* value;
    };

    Row makeRow(const QString& name, const std::function<void(std::size_t)>& moved);
    static void showRow(const Row& row, std::size_t index, std::size_t size, const QString& coordinate);
    void showScene();
    /// The film goes on from the image on show.
    void restartClock();
    void advance();

    Scene& scene_;
    std::array<Row, 3> space_{};
    std::array<Row, enumNames<AxisKind>.size()> others_{};
    QToolButton* play_;
    QComboBox* speed_;
    QTimer cine_;
    QElapsedTimer clock_;
    std::size_t startIndex_ = 0;
};

} // namespace volute::ui
