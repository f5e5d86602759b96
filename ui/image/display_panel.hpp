#pragma once

#include "ui/image/scene.hpp"
#include "ui/widgets/lazy_panel.hpp"

class QCheckBox;
class QComboBox;
class QFormLayout;
class QLineEdit;
class QSlider;

namespace volute::ui {

class Plot;

/// How values become colours: the histogram, limits and map of the image that was last clicked, and its overlay's.
class DisplayPanel : public LazyPanel {
    Q_OBJECT

public:
    explicit DisplayPanel(Scene& scene, QWidget* parent = nullptr);

private:
    struct Controls {
        QLineEdit* low;
        QLineEdit* high;
        QComboBox* map;
        QCheckBox* logarithmic;
        QWidget* whole;
    };

    void refresh() override;
    Controls makeControls(bool ofOverlay);
    QSlider* makeOpacity(const char* name, double ViewState::* field);
    /// Null if there is none.
    [[nodiscard]] const Layer* layer(bool ofOverlay) const;
    /// One that passes the other takes it along.
    void setLimit(bool ofOverlay, bool isHigh, double value);
    void listOverlays();
    void chooseOverlay(int index);

    Scene& scene_;
    QFormLayout* form_;
    Plot* histogram_;
    std::array<Controls, 2> controls_{};
    QComboBox* overlay_;
    QSlider* overlayOpacity_;
    QSlider* volumeOpacity_;
    std::vector<std::pair<Source, std::weak_ptr<Result>>> overlays_;
};

} // namespace volute::ui
