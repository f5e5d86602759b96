#pragma once

#include "core/analysis/overview.hpp"
#include "ui/model/trajectory_sketch.hpp"
#include "ui/widgets/vtk_widget.hpp"

class vtkActor;
class vtkProp;

namespace volute::ui {

/// A sketch inside the ±π box, with kx to the right and ky downwards.
class TrajectoryView : public VtkWidget {
public:
    explicit TrajectoryView(QWidget* parent = nullptr);
    ~TrajectoryView() override;

    /// Null clears the view. The sketch must stay until the next call.
    void setSketch(const TrajectorySketch* sketch);
    /// From 0 to 1 for each of the sketch's positions, NaN for grey; empty for one colour.
    void setShades(const std::vector<float>& shades);
    void setMarkers(Offence offence, std::vector<std::size_t> positions);
    /// Draws the run [begin, end) on top, and perhaps one of its samples.
    void highlight(std::size_t begin, std::size_t end, std::optional<std::size_t> sample);
    /// In the place of the lines; null brings them back.
    void setNyquistMap(const NyquistMap* map);
    /// What the ticks read for a point's coordinates.
    void setUnit(const QString& name, const Point& scale);
    void resetView();
    /// Resets the view unless this position is in it.
    void bringIntoView(std::size_t position);

    [[nodiscard]] Projection projection() const;
    /// The drawn position nearest to a place in the widget, markers first.
    [[nodiscard]] std::optional<std::size_t> positionNear(const QPointF& place) const;

    static QColor colourOf(Offence offence);
    /// For a distance in cells from the nearest sample.
    static QColor colourOfGap(double distance);

protected:
    /// The axes' ticks and names.
    void decorate(QPainter& painter) override;

private:
    enum Layer : std::uint8_t { Map, Behind, Lines, Box, Run, Sample, Markers };
    static constexpr std::size_t layerCount = std::size_t{Markers} + Offences;

    void replace(std::size_t layer, const vtkSmartPointer<vtkProp>& prop);
    /// Lines through places, or with a point size their points.
    [[nodiscard]] vtkSmartPointer<vtkActor> shapes(std::size_t layer, const std::vector<Point>& places,
                                                   const std::vector<std::size_t>& lineStart, const QColor& colour,
                                                   float pointSize = 0) const;
    [[nodiscard]] std::vector<Point> placesOf(const std::vector<std::size_t>& positions) const;

    const TrajectorySketch* sketch_ = nullptr;
    QString unit_;
    Point unitScale_{1, 1, 1};
    std::pair<bool, double> framed_;
    std::array<vtkSmartPointer<vtkProp>, layerCount> layers_;
    std::array<std::vector<std::size_t>, Offences> markers_;
};

} // namespace volute::ui
