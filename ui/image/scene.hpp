#pragma once

#include "ui/image/comparer.hpp"
#include "ui/model/workspace.hpp"

#include <QTimer>

namespace volute::ui {

/// "Axial", or "x–y plane" without a pose.
QString nameOfPlane(const Placed& placed, std::size_t planeIndex);

/// Works out what the image views show, from the workspace and the view state of its scan.
class Scene : public QObject {
    Q_OBJECT

public:
    explicit Scene(Workspace& workspace, QObject* parent = nullptr);

    [[nodiscard]] Workspace& workspace() const { return workspace_; }
    [[nodiscard]] Document& document() const { return workspace_.document(); }
    /// Call `update` or `restyle` after changing it.
    [[nodiscard]] ViewState& view() const { return scan_->view; }
    /// At least one. The first is the lead: the image of the present options, in whose space the others lie.
    [[nodiscard]] const std::vector<Pane>& panes() const { return panes_; }
    [[nodiscard]] const Pane& lead() const { return panes_.front(); }
    /// The one that was last clicked, which typed limits apply to.
    [[nodiscard]] const Pane& active() const { return panes_[std::min(active_, panes_.size() - 1)]; }
    void setActive(std::size_t pane);
    [[nodiscard]] bool isVolume() const { return lead().picture && dimensionsOf(lead().placed.size) == 3; }
    [[nodiscard]] bool compares() const { return compares_; }
    /// Whether something that belongs in the panes is still being made.
    [[nodiscard]] bool isWaiting() const;
    /// The view state's, as far as the images allow it.
    [[nodiscard]] Arrangement arrangement() const;

    /// Those beyond x, y and z that any image on show has.
    [[nodiscard]] const Axes& axes() const { return axes_; }
    [[nodiscard]] std::size_t indexOn(AxisKind kind) const;

    void moveAlong(AxisKind kind, std::size_t index);
    /// The one that is played and plotted: the last that was moved among time, echoes and the body's states.
    [[nodiscard]] std::optional<AxisKind> timeAxis() const;
    /// A pane's image at each of its own places along that axis, with the axis. Empty if it has none.
    [[nodiscard]] std::pair<Axis, std::vector<Placed>> seriesOf(const Pane& pane) const;
    /// "heart 3 at 0.16 s", for each of the axes of a pane that has a picture.
    [[nodiscard]] QStringList placesOf(const Pane& pane) const;
    /// In the lead's voxels.
    [[nodiscard]] Extent crosshair() const;
    void moveCrosshair(const Extent& voxel);

    /// The one that was last drawn or clicked.
    std::optional<std::size_t> chosenRegion;

    /// After a change to what is shown.
    void update();
    /// After one to how it is shown, or to the regions.
    void restyle() { emit restyled(); }

signals:
    void changed();
    void restyled();

private:
    struct Fetched {
        Shown picture;
        QString whyNot;
        std::optional<std::size_t> image;
        bool isAwaited = false;
    };
    /// Starts on one that is not there yet.
    const Fetched& fetch(Source source);
    [[nodiscard]] Pane leadPane();
    [[nodiscard]] Axes axesOf(const Picture& picture) const;
    void gatherAxes(const Shown& leading, const std::vector<Workspace::ResultPointer>& others);
    /// The nearest to the sliders.
    [[nodiscard]] std::size_t volumeIn(const Picture& picture) const;
    /// Adds its places to its title.
    void sayWhere(Pane& pane) const;
    void cutPane(Pane& pane, const Cut& cut, const QString& scale) const;
    [[nodiscard]] Pane paneBeside(const Workspace::ResultPointer& result);
    void addComparisons(const std::vector<Workspace::ResultPointer>& others);
    void addOverlay(const std::vector<Workspace::ResultPointer>& results);

    Workspace& workspace_;
    std::shared_ptr<OpenScan> scan_;
    std::vector<Pane> panes_{1};
    std::size_t active_ = 0;
    Axes axes_;
    std::optional<AxisKind> moved_;
    bool compares_ = false;
    LiveIterate live_;
    std::map<Source, Fetched> fetched_;
    Comparer comparer_;
    QTimer flicker_;
    std::size_t flicks_ = 0;
};

} // namespace volute::ui
