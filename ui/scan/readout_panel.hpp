#pragma once

#include "ui/model/document.hpp"
#include "ui/widgets/lazy_panel.hpp"

class QLabel;
class QPushButton;

namespace volute::ui {

class Plot;

/// The selected readout: its path through k-space, how far that was corrected, and each coil's signal.
class ReadoutPanel : public LazyPanel {
    Q_OBJECT

public:
    explicit ReadoutPanel(Document& document, QWidget* parent = nullptr);

private:
    void refresh() override;
    void showPath(std::size_t run, std::optional<double> marked);
    void showSignal(const Array<Complex>& values, std::size_t run, std::optional<double> marked);

    Document& document_;
    QLabel* name_;
    QPushButton* leaveOut_;
    Plot* path_;
    Plot* shift_;
    Plot* signal_;
    /// While samples are read, and whether the selection has changed since.
    bool reading_ = false;
    bool movedOn_ = false;
};

} // namespace volute::ui
