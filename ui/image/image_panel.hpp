#pragma once

#include "ui/image/scene.hpp"

class QGridLayout;
class QLabel;

namespace volute::ui {

class AxisSliders;
class CoilMosaic;
class ImageToolbar;
class VolumeView;

/// The scene's panes on canvases, or its volume, or its coils, with their controls.
class ImagePanel : public QWidget {
    Q_OBJECT

public:
    explicit ImagePanel(Scene& scene, QWidget* parent = nullptr);

    /// Puts the crosshair on it.
    void showVoxel(const Extent& voxel);
    /// The canvases without their controls, for a picture.
    [[nodiscard]] QWidget* stage() const { return stage_; }
    [[nodiscard]] ImageToolbar* toolbar() const { return toolbar_; }
    [[nodiscard]] AxisSliders* sliders() const { return sliders_; }
    /// What the stage shows, with the volume up to date and without buttons.
    [[nodiscard]] QImage frame();

protected:
    bool eventFilter(QObject* watched, QEvent* event) override;

private:
    struct Slot {
        PlaneCanvas* canvas;
        /// For a result beside the image.
        QWidget* buttons;
    };

    void addSlot();
    void addSlots();

    void step(const Pane& pane, int steps);
    /// The panes in the order in which they are laid out.
    [[nodiscard]] std::vector<std::size_t> shownPanes() const;
    void arrange();
    void showScene();
    void showMarks();
    void showVolume(bool atOnce);
    void showCaption();

    Scene& scene_;
    ImageToolbar* toolbar_;
    QWidget* stage_;
    QGridLayout* grid_;
    /// One for each pane, and perhaps more.
    std::vector<Slot> slots_;
    VolumeView* volume_;
    CoilMosaic* mosaic_;
    AxisSliders* sliders_;
    QLabel* caption_;
    /// What the grid holds, and in how many columns.
    std::pair<std::vector<QWidget*>, int> arranged_;
    std::tuple<std::weak_ptr<const Picture>, std::size_t, bool> rendered_;
    bool rendering_ = false;
    /// The pane under the cursor, and where in it.
    std::optional<std::pair<std::size_t, QPointF>> hovered_;
    bool marksVoxel_ = false;
};

} // namespace volute::ui
