#pragma once

#include "ui/model/document.hpp"
#include "ui/widgets/lazy_panel.hpp"

#include <QTimer>

class QCheckBox;
class QComboBox;
class QLabel;
class QSlider;
class QSpinBox;

namespace volute::ui {

class TrajectoryView;

/// The trajectory before or after normalisation, coloured as the user chooses, with a slider through its readouts.
class TrajectoryPanel : public LazyPanel {
    Q_OBJECT

public:
    explicit TrajectoryPanel(Document& document, QWidget* parent = nullptr);

private:
    enum class Colouring : std::uint8_t { Plain, Readout, Time, Weight, Signal, Nyquist };

    enum class Version : std::uint8_t { Normalised, Stored, WithNominal };

    [[nodiscard]] const TrajectorySketch& sketch() const { return *sketch_; }
    [[nodiscard]] Version version() const;
    /// Those in the range, and perhaps in the image on show.
    [[nodiscard]] std::vector<std::size_t> chosenRuns(const PreparedScan& prepared) const;
    void fitControls();
    void refresh() override;
    void showSketch(const std::shared_ptr<const Inspection>& inspection,
                    std::shared_ptr<const TrajectorySketch> sketch);
    void showUnit();
    void showColours();
    /// The density weights, or else the signal.
    void showValues(bool weights);
    /// On a logarithmic scale over the top four decades.
    void shadeBy(const Array<float>& values, const QString& meaning);
    void showNyquist();
    void showMarkers();
    void showSelection();
    void setLegend(const QString& colouring);

    Document& document_;
    /// Of what is drawn. Both or neither are null.
    std::shared_ptr<const Inspection> inspection_;
    std::shared_ptr<const TrajectorySketch> sketch_;
    bool sketching_ = false;
    bool sketchesAgain_ = false;
    TrajectoryView* view_;
    QComboBox* stage_;
    QComboBox* colouring_;
    QComboBox* unit_;
    QSpinBox* first_;
    QSpinBox* last_;
    QCheckBox* thisImage_;
    QSlider* runs_;
    QLabel* runName_;
    QLabel* legend_;
    QTimer settled_;
    /// Count what was asked of the worker, so that a late answer is known.
    unsigned colourings_ = 0;
    unsigned thinnings_ = 0;
};

} // namespace volute::ui
