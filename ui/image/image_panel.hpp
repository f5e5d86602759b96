#pragma once

#include "ui/image/image_controls.hpp"
#include "ui/model/document.hpp"

namespace volute::ui {

class Plot;
class VolumeView;

/// The result, its iterates and what can be derived from it, in planes or as a volume, alone or beside a pinned one.
class ImagePanel : public QWidget {
    Q_OBJECT

public:
    explicit ImagePanel(Document& document, QWidget* parent = nullptr);

    /// Puts the crosshair on it.
    void showVoxel(const Extent& voxel);
    /// Or the image again, if that is on show.
    void showSupport();
    /// Reconstructs with the default wavelet method, and sets that beside the result.
    void pinWavelet();
    /// The canvases without their controls, for a picture.
    [[nodiscard]] QWidget* canvases() const { return stage_; }

private:
    using Shown = std::shared_ptr<const Picture>;
    struct Pin {
        Shown picture;
        QString name;
    };

    void connectCanvas(std::size_t index);
    void connectDocument();
    void resetView();
    void derive();
    void pin(const Outcome& outcome);
    void compare();

    /// Null if there is nothing to show.
    [[nodiscard]] Shown shown() const;
    [[nodiscard]] QString title() const;
    [[nodiscard]] std::size_t imageIndex() const;
    [[nodiscard]] Plane planeFrom(const Image& image, std::size_t plane) const;
    void fitSliders();
    void refresh();
    void showPlanes(const Picture& picture);
    void showComparison(const Picture& picture, const Pin& pinned, std::size_t plane);
    void showVolume(const Shown& picture, bool maximumIntensity);
    void measure();
    void describePixel(std::size_t canvas, std::optional<QPoint> pixel);

    Document& document_;
    ImageToolbar* toolbar_;
    QWidget* stage_;
    std::array<PlaneCanvas*, 3> canvases_{};
    /// Which of the orthogonal planes each shows.
    std::array<std::size_t, 3> planes_{};
    VolumeView* volume_;
    AxisSliders* sliders_;
    Plot* profile_;
    QLabel* figures_;
    QLabel* caption_;

    LiveIterate live_;
    Shown derived_;
    std::vector<Pin> pins_;
    std::size_t pinsMade_ = 0;
    QString similarity_;
    /// Counts what was asked of the worker, so that a late answer is known.
    unsigned comparisons_ = 0;
    unsigned derivations_ = 0;
    std::tuple<std::weak_ptr<const Picture>, std::size_t, bool> rendered_;
    Contrast contrast_;
    Contrast differenceContrast_;
    std::array<Viewpoint, 3> viewpoints_;
    Tool tool_ = Tool::Window;
    bool marksVoxel_ = false;
};

} // namespace volute::ui
