#pragma once

#include "ui/image/plane_canvas.hpp"
#include "ui/model/document.hpp"
#include "ui/widgets/lazy_panel.hpp"

class QComboBox;
class QSpinBox;

namespace volute::ui {

/// One coil's raw samples as a picture, with a row for each readout. A long scan shows the page that has the selection.
class SamplesPanel : public LazyPanel {
    Q_OBJECT

public:
    explicit SamplesPanel(Document& document, QWidget* parent = nullptr);

private:
    static constexpr std::size_t pageRuns = 1000;

    void refresh() override;
    void showPage();

    Document& document_;
    QSpinBox* coil_;
    QComboBox* part_;
    PlaneCanvas* canvas_;
    Contrast contrast_;
    /// The first run and the coil of what was last asked for.
    std::optional<std::pair<std::size_t, std::size_t>> asked_;
    bool awaits_ = false;
    Shown page_;
    std::size_t firstRun_ = 0;
};

} // namespace volute::ui
