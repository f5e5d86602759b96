#pragma once

#include "core/analysis/plane.hpp"
#include "ui/widgets/colour_map.hpp"
#include "ui/widgets/vtk_widget.hpp"

class vtkVolumeProperty;

namespace volute::ui {

/// A volume's magnitudes as bytes, at a size that software rendering can turn. Each is the largest in its box.
struct CoarseVolume {
    Extent size{};
    Point spacing{};
    std::vector<std::uint8_t> levels;

    static CoarseVolume of(const Image& image, std::size_t volume, double white);
};

class VolumeView : public VtkWidget {
public:
    explicit VolumeView(QWidget* parent = nullptr);
    ~VolumeView() override;

    /// As a maximum-intensity projection, or else shaded. `placed` gives its orientation.
    void setVolume(const CoarseVolume& volume, const Placed& placed, bool maximumIntensity);
    /// The contrast's limits are parts of the white that the volume was made with. The opacity is from 0 to 1.
    void setLook(const Contrast& contrast, double opacity);

protected:
    /// The orientation marker.
    void decorate(QPainter& painter) override;

private:
    void resetView();

    vtkSmartPointer<vtkVolumeProperty> look_;
    std::pair<Contrast, double> lookOf_;
    bool maximumIntensity_ = false;
    bool isInPatient_ = false;
    Point extent_{};
};

} // namespace volute::ui
