#pragma once

#include "ui/image/plane_canvas.hpp"
#include "ui/model/open_scan.hpp"

namespace volute::ui {

/// One plane of one image, as a canvas shows it.
struct Pane {
    /// Without a plane, its title says why.
    Layer layer;
    QString footer;
    Shown picture;
    Placed placed;
    ShownPart part = ShownPart::Magnitude;
    Cut cut;
    /// Which of the three planes it is.
    std::size_t planeIndex = 0;
    /// Null for an iterate, and for what is derived.
    std::shared_ptr<Result> result;
    bool isDifference = false;
    std::optional<Layer> wiped;
    std::optional<Layer> overlay;
};

} // namespace volute::ui
