#pragma once

#include "core/data/image.hpp"
#include "ui/widgets/vtk_widget.hpp"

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

    /// As a maximum-intensity projection, or else shaded.
    void setVolume(const CoarseVolume& volume, bool maximumIntensity);

private:
    void resetView();

    Point extent_{};
};

} // namespace volute::ui
