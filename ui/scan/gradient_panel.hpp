#pragma once

#include "core/analysis/waveforms.hpp"
#include "ui/model/document.hpp"
#include "ui/widgets/lazy_panel.hpp"

class QLabel;
class QLineEdit;

namespace volute::ui {

class Plot;

/// The selected readout's gradient and slew against the user's limits, and the most of each in any readout.
class GradientPanel : public LazyPanel {
    Q_OBJECT

public:
    explicit GradientPanel(Document& document, QWidget* parent = nullptr);

private:
    /// The gradient, or its slew.
    struct Quantity {
        /// Of its limit among the window's settings.
        const char* key;
        QString unit;
        double limit;
        Plot* plot = nullptr;
        QLabel* peak = nullptr;
    };

    struct Peaks {
        std::array<GradientPeak, 2> sampled;
        /// If a Pulseq file tells what is played between the readouts. Its runs are blocks.
        std::optional<std::array<GradientPeak, 2>> whole;

        static Peaks of(const Trajectory& trajectory, const GradientScale& scale,
                        const std::vector<std::string>& inputs);
    };

    void refresh() override;
    void showQuantity(std::size_t index, const std::vector<Point>& values, double dwellSeconds);

    Document& document_;
    std::array<Quantity, 2> quantities_;
    /// The scan that the peaks were asked for.
    std::weak_ptr<const PreparedScan> measured_;
    std::optional<Peaks> peaks_;
};

} // namespace volute::ui
