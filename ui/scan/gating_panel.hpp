#pragma once

#include "ui/model/document.hpp"
#include "ui/widgets/lazy_panel.hpp"

class QCheckBox;
class QSpinBox;

namespace volute::ui {

class Plot;

/// The heartbeat and the breathing of the slice on show, with their bins, whose edges can be dragged.
class GatingPanel : public LazyPanel {
    Q_OBJECT

public:
    explicit GatingPanel(Document& document, QWidget* parent = nullptr);

private:
    void refresh() override;
    void edit(const std::function<void(GatingChoice&)>& change);
    void showHeart(const PreparedScan& prepared, const GatingSignal& signal, const std::vector<std::size_t>& readouts);
    void showBreathing(const PreparedScan& prepared, const GatingSignal& signal,
                       const std::vector<std::size_t>& readouts);
    void moveHeartEdge(std::size_t edge, double phase);
    void moveBreathingEdge(std::size_t edge, double depth);

    Document& document_;
    QSpinBox* heartBins_;
    QSpinBox* breathingBins_;
    QCheckBox* soft_;
    QCheckBox* invert_;
    Plot* heart_;
    Plot* breathing_;
    /// Of the readouts that are plotted, rising.
    std::vector<double> depths_;
};

} // namespace volute::ui
