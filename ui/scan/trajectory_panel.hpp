#pragma once

#include "ui/model/document.hpp"

#include <QTimer>
#include <QWidget>

class QComboBox;
class QLabel;
class QSlider;

namespace volute::ui {

class TrajectoryView;

/// The trajectory before or after normalisation, coloured as the user chooses, with a slider through its readouts.
class TrajectoryPanel : public QWidget {
    Q_OBJECT

public:
    explicit TrajectoryPanel(Document& document, QWidget* parent = nullptr);

    [[nodiscard]] QWidget* canvas() const;

private:
    enum class Colouring : std::uint8_t { Plain, Readout, Time, Weight, Signal, Nyquist };

    [[nodiscard]] const TrajectorySketch& sketch() const;
    void showSketch();
    void showColours();
    /// On a logarithmic scale over the top four decades.
    void shadeBy(const Array<float>& values, const QString& meaning);
    void showNyquist();
    void showMarkers();
    void showSelection();
    void setLegend(const QString& colouring);

    Document& document_;
    std::shared_ptr<const Inspection> inspection_;
    TrajectoryView* view_;
    QComboBox* stage_;
    QComboBox* colouring_;
    QSlider* runs_;
    QLabel* runName_;
    QLabel* legend_;
    QTimer settled_;
    /// Count what was asked of the worker, so that a late answer is known.
    unsigned colourings_ = 0;
    unsigned thinnings_ = 0;
};

} // namespace volute::ui
