#pragma once

#include "ui/image/plane_canvas.hpp"
#include "ui/model/document.hpp"
#include "ui/widgets/lazy_panel.hpp"

class QLabel;

namespace volute::ui {

class Plot;

/// The point-spread function of the image on show, with gridding's weights: its central plane, its profiles and its
/// width.
class SpreadPanel : public LazyPanel {
    Q_OBJECT

public:
    explicit SpreadPanel(Document& document, QWidget* parent = nullptr);

private:
    struct Spread;

    void refresh() override;
    void showSpread(const Spread& spread);

    Document& document_;
    PlaneCanvas* canvas_;
    Plot* profiles_;
    QLabel* width_;
    Contrast contrast_{0, 1, ColourMap::Grey, true};
    /// What was last asked for: the scan, the image, and the weights.
    std::tuple<const PreparedScan*, std::size_t, std::string> asked_;
    bool awaits_ = false;
};

} // namespace volute::ui
